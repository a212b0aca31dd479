// Past encounters, and the download.

import { $, distance, duration, element, nameOf } from "./common.js";

const form = $("span");
const when = (start) => (start ? `${start.slice(0, 19).replace("T", " ")} UTC` : "no GNSS time");

async function get(path) {
  const answer = await fetch(path), body = await answer.json();
  $("log-note").textContent = answer.ok ? "" : body.error;
  return answer.ok ? body : [];
}

function card(track) {
  const image = Object.assign(element("img"), { loading: "lazy", alt: "", src: `/api/log/pictures/${track.run_id}/${track.track_id}` });
  const nearest = track.nearest_m === null ? "no range" : `nearest ${distance(track.nearest_m)}`;
  const lines = [when(track.start), `${duration(track.duration_s)}, ${nearest}`, track.alarmed ? "Raised an alarm" : ""];
  const words = element("div", "", element("b", "", nameOf(track)), ...lines.map((line) => element("small", "", line)));
  return element("li", track.alarmed ? "alarm" : "", element("div", "photo", image), words);
}

async function listEncounters(skip) {
  const query = new URLSearchParams([...new FormData(form), ["skip", skip]]);
  const tracks = await get(`/api/log/encounters?${query}`);
  $("encounters")[skip ? "append" : "replaceChildren"](...tracks.map(card));
  $("older").hidden = tracks.length < 48;
  if (!skip && !tracks.length) $("log-note").textContent ||= "No encounters in this span.";
}

export async function openLogbook() {
  const runs = (await get("/api/log/runs")).reverse();
  const title = (run) => `${when(run.start)}, ${duration(run.duration_s)}${run.simulated ? ", simulated" : ""}`;
  form.elements.run.replaceChildren(new Option("All", ""), ...runs.map((run) => new Option(title(run), run.run_id)));
  await listEncounters(0);
}

form.addEventListener("change", () => listEncounters(0));
$("older").addEventListener("click", () => listEncounters($("encounters").children.length));
form.addEventListener("submit", (event) => {
  // As a link that downloads, so that the page and its alarms stay up whatever the answer.
  event.preventDefault();
  Object.assign(element("a"), { href: `${form.action}?${new URLSearchParams(new FormData(form))}`, download: "" }).click();
});
