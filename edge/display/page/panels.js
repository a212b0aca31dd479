// The parts of the page that are text: own ship, alarms, targets, coverage and health.

import { $, SYMBOLS, bearingOf, capitalised, degrees, distance, duration, interval, element, nameOf, post, reconcile, relativeBearing } from "./common.js";

const MOST_LISTED = 60, PICTURE_MS = 5000;
const SOURCES = { camera: "Camera only", ais: "AIS only", fused: "Camera and AIS" };
const TONES = { seeing: "", ok: "", degraded: "warn", blind: "bad", failed: "bad" };

function showOwn({ own, utc, simulated, profile, audible }) {
  $("heading").textContent = own.heading_deg ? `${degrees(own.heading_deg.value)}T` : "–";
  $("course").textContent = own.course_deg ? degrees(own.course_deg.value) : "–";
  $("speed").textContent = own.speed_kn ? `${own.speed_kn.value.toFixed(1)} kn` : "–";
  $("clock").textContent = utc === null ? "–" : new Date(1000 * utc).toISOString().slice(11, 19);
  $("simulated").hidden = !simulated;
  $("silent").hidden = audible;
  if (document.activeElement !== $("profile")) $("profile").value = profile;
  $("profile").className = profile === "open_water" ? "" : "warn";
}

function showAlarms({ alarms }) {
  const make = ({ id }) => {
    const button = element("button", "", "Acknowledge");
    button.addEventListener("click", () => post("/api/acknowledge", { alarm_id: id }));
    return element("li", "", element("span"), button);
  };
  // One line for each target, as one acknowledgement covers all of its alarms.
  const lines = alarms.filter((alarm, place) => alarm.target_id === null || alarms.findIndex((other) => other.target_id === alarm.target_id) === place);
  $("more").textContent = lines.length > 2 ? `${lines.length} alarms` : "";
  reconcile($("alarms"), lines, (alarm) => alarm.id, make, (row, alarm) => {
    row.className = `${alarm.level} ${alarm.acknowledged ? "acknowledged" : ""}`;
    row.firstChild.textContent = alarm.text;
  });
}

function figures(target) {
  const ranged = target.range_m !== null, contact = target.tcpa_s === null && target.time_to_contact_s !== null;
  const source = target.range_source === "ais" ? "by AIS" : interval(target.range_low_m, target.range_high_m);
  const old = target.source === "ais" && target.age_s > 30 ? `, ${duration(target.age_s)} old` : "";
  return [
    [`${SYMBOLS[target.source]} ${nameOf(target)}`, SOURCES[target.source] + old],
    [bearingOf(target), target.true_bearing_deg === null ? "relative" : relativeBearing(target) || "true"],
    [distance(target.range_m), ranged ? source : "bearing only"],
    [target.cpa_m === null ? "?" : distance(target.cpa_m), target.cpa_m === null ? "CPA unknown" : "CPA"],
    contact ? [duration(target.time_to_contact_s), "closing"] : [duration(target.tcpa_s), "TCPA"],
    [target.speed_kn === null ? "–" : `${target.speed_kn.toFixed(0)} kn`, target.course_deg === null ? "speed" : `course ${degrees(target.course_deg)}`],
  ];
}

async function refreshPicture(image, trackId) {
  image.dataset.askedAt = Date.now();
  const answer = await fetch(`/api/pictures/${trackId}`);
  if (!answer.ok) return;
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(await answer.blob());
  image.onload = () => URL.revokeObjectURL(image.src);
}

function showTargets({ targets, omitted_targets: omitted, coverage }) {
  const cell = () => element("div", "", element("b"), element("small"));
  const make = () => element("li", "", element("div", "photo", element("img")), ...Array.from({ length: 6 }, cell));
  reconcile($("targets"), targets.slice(0, MOST_LISTED), (target) => target.id, make, (row, target) => {
    row.className = target.danger;
    figures(target).forEach((texts, column) => texts.forEach((text, line) => { row.children[column + 1].children[line].textContent = text; }));
    row.children[1].firstChild.className = target.source;
    const image = row.querySelector("img");
    if (target.track_id !== null && Date.now() - (image.dataset.askedAt ?? 0) > PICTURE_MS) refreshPicture(image, target.track_id).catch(() => {});
  });
  const more = Math.max(0, targets.length - MOST_LISTED) + omitted;
  const nothing = coverage.state === "blind" ? "The camera is blind, and AIS shows nothing." : "Nothing found in the watched sector, or on AIS.";
  $("empty").textContent = targets.length === 0 ? nothing : more ? `and ${more} more` : "";
}

function showCoverage({ coverage }) {
  const cause = coverage.cause ? `: ${coverage.cause.replace("_", " ")}` : "";
  Object.assign($("coverage"), { className: `badge ${TONES[coverage.state]}`, textContent: (coverage.state + cause).toUpperCase() });
  const caveats = coverage.state === "blind" ? [] : [
    !coverage.calibrated && "NOT CALIBRATED",
    !coverage.ranging && "NO CAMERA RANGE",
    coverage.steady_bearing === "unavailable" && "NO STEADY-BEARING ALARM",
  ];
  $("caveats").replaceChildren(...caveats.filter(Boolean).map((text) => element("span", "badge warn", text)));
}

function showHealth({ health }) {
  const make = () => element("tr", "", element("td"), element("td", "", element("span")), element("td"));
  reconcile($("health"), health, (part) => part.name, make, ({ cells }, { name, state, detail }) => {
    [cells[0].textContent, cells[2].textContent] = [capitalised(name.replace(":", ": ")), detail];
    Object.assign(cells[1].firstChild, { className: `badge ${TONES[state]}`, textContent: state.toUpperCase() });
  });
  document.querySelector('[data-view="system"]').className = health.some((part) => part.state === "failed") ? "bad" : "";
}

export function showPanels(snapshot) {
  [showOwn, showAlarms, showTargets, showCoverage, showHealth].forEach((show) => show(snapshot));
}
