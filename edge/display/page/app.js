// Joins the stream to the panels, and says so when it stops.

import { $, keepOpen, post } from "./common.js";
import { openLogbook } from "./logbook.js";
import { showPanels } from "./panels.js";
import { showPlot } from "./plot.js";
import { sound, soundIsOn } from "./sound.js";
import { showVideo } from "./video.js";

const STALE_MS = 1400;
let freshAt = -Infinity, leastDelay = Infinity, run, toldOfSound;

const tell = keepOpen("/api/stream", 3000, {
  opened: () => { [toldOfSound, leastDelay] = [undefined, Infinity]; },
  heard(text) {
    const snapshot = JSON.parse(text), now = performance.now();
    // A snapshot that sat in a slow link is as stale as one that never came.
    const delay = now - 1000 * snapshot.time_s;
    leastDelay = snapshot.run_id === run ? Math.min(leastDelay + 0.2, delay) : delay;
    [run, freshAt] = [snapshot.run_id, now - (delay - leastDelay)];
    [showPanels, showPlot, showVideo].forEach((show) => show(snapshot));
    const loudest = snapshot.alarms.find((alarm) => !alarm.acknowledged);
    if (loudest) sound(loudest.level);
    if (toldOfSound !== soundIsOn()) tell((toldOfSound = soundIsOn()) ? "sound on" : "sound off");
  },
});

setInterval(() => {
  $("stale").hidden = performance.now() - freshAt < STALE_MS;
  if (!$("stale").hidden) sound("warning");
}, 100);

// If the token has been changed, only the login page can help.
setInterval(() => {
  if (!$("stale").hidden) fetch("/api/schema").then(({ status }) => status === 401 && location.reload(), () => {});
}, 5000);

function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
  $("theme").textContent = theme === "night" ? "Day" : "Night";
}
setTheme(localStorage.theme ?? "day");
$("theme").addEventListener("click", () => setTheme(localStorage.theme === "night" ? "day" : "night"));
$("test").addEventListener("click", () => post("/api/alarm-test"));
$("profile").addEventListener("change", ({ target }) => {
  post("/api/profile", { profile: target.value });
  target.blur();
});

const tabs = [...document.querySelectorAll("[data-view]")];
for (const chosen of tabs) {
  chosen.addEventListener("click", () => {
    for (const tab of tabs) [$(tab.dataset.view).hidden, tab.ariaPressed] = [tab !== chosen, String(tab === chosen)];
    if (chosen.dataset.view === "logbook") openLogbook();
  });
}
