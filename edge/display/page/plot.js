// The radar-style plot.

import { $, MILE_M, colour, colourOf, distance, nameOf, stroke, surface } from "./common.js";

const RANGES_M = [100, 250, 500, 1000, MILE_M, 3 * MILE_M, 6 * MILE_M, 12 * MILE_M, 24 * MILE_M];
const VECTOR_S = 60, MOST_NAMES = 12, RADIANS = Math.PI / 180;
let zoom = 4, northUp = false, snapshot;

function symbol(pen, source, [x, y], course, style) {
  const shapes = { ais: [[0, -10], [6, 7], [-6, 7]], fused: [[0, -9], [7, 0], [0, 9], [-7, 0]] };
  pen.save();
  pen.translate(x, y);
  pen.rotate(source === "ais" ? course * RADIANS : 0);
  pen.beginPath();
  if (source === "camera") pen.arc(0, 0, 6, 0, 7);
  else shapes[source].forEach((point) => pen.lineTo(...point));
  pen.closePath();
  Object.assign(pen, { fillStyle: style, strokeStyle: style, lineWidth: 2 });
  if (source === "ais") pen.stroke(); else pen.fill();
  pen.restore();
}

function drawDial(pen, radius, at, [trueTurn, relativeTurn], centre) {
  const wedge = (from, to) => {
    pen.beginPath();
    pen.moveTo(...centre);
    pen.arc(...centre, radius, (from - 90) * RADIANS, (to - 90) * RADIANS);
  };
  pen.save();
  wedge(0, 360);
  pen.clip();
  Object.assign(pen, { fillStyle: colour("back") }).fill();
  for (let x = -2 * radius; x < 2 * radius; x += 9) {
    stroke(pen, colour("line"), 0.6, [[centre[0] + x, centre[1] + radius], [centre[0] + x + 2 * radius, centre[1] - radius]]);
  }
  for (const { from_deg: from, to_deg: to, state } of relativeTurn === null ? [] : snapshot.coverage.sectors) {
    if (state !== "seeing" && state !== "degraded") continue;
    wedge(from + relativeTurn, from + relativeTurn + ((to - from + 360) % 360));
    Object.assign(pen, { fillStyle: colour("water"), globalAlpha: state === "seeing" ? 1 : 0.5 }).fill();
  }
  pen.restore();
  Object.assign(pen, { fillStyle: colour("dim"), textAlign: "center", textBaseline: "middle" });
  for (const share of [0.25, 0.5, 0.75, 1]) {
    pen.beginPath();
    pen.arc(...centre, radius * share, 0, 7);
    Object.assign(pen, { strokeStyle: colour(share === 1 ? "dim" : "line"), lineWidth: 1.2 }).stroke();
    if (share % 0.5 === 0) pen.fillText(distance(RANGES_M[zoom] * share), centre[0], centre[1] + radius * share - 9);
  }
  for (let bearing = 0; bearing < 360; bearing += 10) {
    const angle = bearing + (trueTurn ?? 0), major = bearing % 30 === 0;
    stroke(pen, colour("dim"), 1, [at(angle, radius), at(angle, radius + (major ? 7 : 4))]);
    if (major) pen.fillText(bearing === 0 && trueTurn !== null ? "N" : String(bearing).padStart(3, "0"), ...at(angle, radius + 17));
  }
}

function draw() {
  const [pen, width, height] = surface($("plot"));
  const centre = [width / 2, height / 2 - 4], radius = Math.min(width / 2 - 32, height / 2 - 44);
  if (!snapshot || radius < 20) return;
  const { own, targets } = snapshot, heading = own.heading_deg?.value ?? null, scale = radius / RANGES_M[zoom];
  // With no heading, true and relative bearings cannot share a plot.
  const trueTurn = northUp ? 0 : heading === null ? null : -heading, relativeTurn = northUp ? heading : 0;
  const at = (angle, reach, [x, y] = centre) => [x + reach * Math.sin(angle * RADIANS), y - reach * Math.cos(angle * RADIANS)];
  const vector = (from, course, knots, style) =>
    stroke(pen, style, 1.5, [from, at(course + trueTurn, (knots * MILE_M * VECTOR_S * scale) / 3600, from)]);
  pen.font = "11px system-ui, sans-serif";
  drawDial(pen, radius, at, [trueTurn, relativeTurn], centre);
  if (relativeTurn !== null) stroke(pen, colour("dim"), 1, [centre, at(relativeTurn, radius)]);
  if (trueTurn !== null && own.course_deg) vector(centre, own.course_deg.value, own.speed_kn.value, colour("text"));
  symbol(pen, "ais", centre, relativeTurn ?? 0, colour("text"));
  pen.font = "600 11px system-ui, sans-serif";
  let unplotted = 0;
  const named = [];
  for (const target of targets) {
    const relative = relativeTurn === null || target.relative_bearing_deg === null ? null : target.relative_bearing_deg + relativeTurn;
    const angle = relative ?? (trueTurn === null || target.true_bearing_deg === null ? null : target.true_bearing_deg + trueTurn);
    const style = colourOf(target), beyond = target.range_m > RANGES_M[zoom];
    if (angle === null || (beyond && target.danger !== "alarm")) { unplotted += 1; continue; }
    const place = at(angle, target.range_m === null || beyond ? radius : target.range_m * scale);
    if (target.range_m === null) {
      stroke(pen, style, target.danger === "alarm" ? 3 : 1.5, [centre, place], [5, 5]);
    } else {
      const ends = [target.range_low_m, target.range_high_m].map((metres) => at(angle, Math.min(metres * scale, radius)));
      if (target.source === "camera") stroke(pen, style, 2, ends);
      if (trueTurn !== null && target.course_deg !== null && !beyond) vector(place, target.course_deg, target.speed_kn, style);
      symbol(pen, target.source, place, (target.course_deg ?? 0) + (trueTurn ?? 0), style);
    }
    const right = place[0] < centre[0] + 0.6 * radius, y = place[1] + (target.range_m === null ? 12 : 0);
    if (named.length < MOST_NAMES && !named.some(([u, v]) => Math.abs(u - place[0]) < 80 && Math.abs(v - y) < 12)) {
      named.push([place[0], y]);
      Object.assign(pen, { fillStyle: style, textAlign: right ? "left" : "right" }).fillText(nameOf(target), place[0] + (right ? 11 : -11), y);
    }
  }
  Object.assign(pen, { fillStyle: colour("dim"), textAlign: "left" }).fillText("1 min true vectors", 10, height - 46);
  const note = unplotted ? `${unplotted} not plotted${heading === null ? ": no heading" : ""}` : "";
  Object.assign(pen, { textAlign: "right" }).fillText(note, width - 10, height - 46);
}

function step(by) {
  zoom = Math.min(Math.max(zoom + by, 0), RANGES_M.length - 1);
  draw();
}
$("nearer").addEventListener("click", () => step(-1));
$("farther").addEventListener("click", () => step(1));
$("orientation").addEventListener("click", () => {
  northUp = !northUp;
  $("orientation").textContent = northUp ? "North up" : "Head up";
  draw();
});

export function showPlot(newest) {
  snapshot = newest;
  draw();
}
