// The live picture. Boxes arrive with their frame; names and ranges come from the snapshot.

import { $, SYMBOLS, bearingOf, colour, colourOf, distance, keepOpen, nameOf, post, stroke, surface } from "./common.js";

const STALE_MS = 1500, TAP_BOX_PX = 44;
const canvas = $("video");
let snapshot, shown, shownAt = -Infinity, asked = false;

function label(pen, taken, lines, x, top, style, width) {
  const wide = Math.max(...lines.map((line) => pen.measureText(line).width)) + 10, high = 15 * lines.length + 4;
  const left = Math.min(Math.max(x - wide / 2, 0), width - wide);
  let y = top - high - 10;
  while (taken.some(([l, t, w, h]) => left < l + w && l < left + wide && y < t + h && t < y + high)) y -= 8;
  if (y < 0 || top - y > 150) return;
  taken.push([left - 2, y - 2, wide + 4, high + 4]);
  stroke(pen, style, 1, [[x, top], [x, y + high]]);
  pen.fillStyle = "#000b";
  pen.fillRect(left, y, wide, high);
  pen.fillStyle = style;
  lines.forEach((line, row) => pen.fillText(line, left + 5, y + 14 + 15 * row));
}

function drawAim(pen, { width, height, line, true_horizon: sure }, at) {
  stroke(pen, colour("text"), 1, [at(0, height / 2), at(width, height / 2)], [6, 6]);
  stroke(pen, colour("text"), 1, [at(width / 2, 0), at(width / 2, height)], [6, 6]);
  if (line) stroke(pen, colour(sure ? "ais" : "warn"), 2, [at(0, line[0]), at(width, line[0] + line[1] * width)]);
  const tilt = line && `${(Math.atan(line[1]) * 180 / Math.PI).toFixed(1)}°`;
  const words = line ? `${sure ? "Horizon" : "Shoreline, or no clear horizon"}, tilted ${tilt}` : "No horizon found";
  label(pen, [], [words], ...at(width / 2, height), colour("text"), canvas.clientWidth);
}

function layout({ width, height }) {
  const scale = Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
  return [(canvas.clientWidth - width * scale) / 2, (canvas.clientHeight - height * scale) / 2, scale];
}

function draw() {
  const [pen, width] = surface(canvas), [left, top, scale] = layout(shown);
  const at = (x, y) => [left + x * scale, top + y * scale];
  const area = [left, top, shown.width * scale, shown.height * scale];
  pen.drawImage(shown.image, ...area);
  if (document.documentElement.dataset.theme === "night") {
    Object.assign(pen, { globalCompositeOperation: "multiply", fillStyle: "#800000" }).fillRect(...area);
    pen.globalCompositeOperation = "source-over";
  }
  pen.font = "600 12px system-ui, sans-serif";
  const boxes = new Map(shown.ids.map((id, row) => [id, shown.boxes[row]])), taken = [];
  const outline = ([l, t, r, b], style, weight) => {
    const corners = [[l, t], [r, t], [r, b], [l, b], [l, t]].map(([x, y]) => at(x + (x === l ? -2 : 2) / scale, y + (y === t ? -2 : 2) / scale));
    stroke(pen, "#000a", weight + 2, corners);
    stroke(pen, style, weight, corners);
  };
  for (const target of snapshot?.targets ?? []) {
    const box = boxes.get(target.track_id), style = colourOf(target), title = `${SYMBOLS[target.source]} ${nameOf(target)}`;
    const figures = `${bearingOf(target)}  ${target.range_m === null ? "no range" : distance(target.range_m)}`;
    if (box) {
      outline(box, style, target.danger === "alarm" ? 3 : 1.5);
      label(pen, taken, [title, figures], ...at((box[0] + box[2]) / 2, box[1]), style, width);
      boxes.delete(target.track_id);
    } else if (target.expected_px) {
      const [x, y] = target.expected_px, [u, v] = at(x, shown.line ? shown.line[0] + shown.line[1] * x : y);
      stroke(pen, style, 2, [[u, v + 6], [u + 7, v + 18], [u - 7, v + 18], [u, v + 6]]);
      label(pen, taken, [title, `not seen  ${distance(target.range_m)}`], u, v, style, width);
    }
  }
  boxes.forEach((box) => outline(box, colour("camera"), 1.5));
  if ($("aim").ariaPressed === "true") drawAim(pen, shown, at);
}

const send = keepOpen("/api/video", 6000, {
  opened: () => { asked = false; ask(); },
  async heard(data) {
    asked = false;
    ask();
    const length = new DataView(data).getUint32(0);
    const header = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, length)));
    const image = await createImageBitmap(new Blob([new Uint8Array(data, 4 + length)], { type: "image/jpeg" }));
    shown?.image.close();
    [shown, shownAt] = [{ ...header, image }, performance.now()];
    draw();
    $("no-video").hidden = true;
    canvas.dispatchEvent(new CustomEvent("frame", { detail: header }));
  },
});

// The board encodes video only while some page asks for it.
function ask() {
  if (!asked && !document.hidden && !$("watch").hidden) asked = send("next") !== false;
}

setInterval(() => {
  ask();
  if (performance.now() - shownAt > STALE_MS) $("no-video").hidden = false;
}, 200);

canvas.addEventListener("click", ({ offsetX, offsetY }) => {
  if (!shown) return;
  const [left, top, scale] = layout(shown), reach = TAP_BOX_PX / 2;
  const across = (x) => Math.min(Math.max((x - left) / scale / shown.width, 0), 1);
  const down = (y) => Math.min(Math.max((y - top) / scale / shown.height, 0), 1);
  const box = [across(offsetX - reach), down(offsetY - reach * 0.7), across(offsetX + reach), down(offsetY + reach * 0.7)];
  post("/api/lock", { box, frame: shown.frame });
});
$("aim").addEventListener("click", () => { $("aim").ariaPressed = String($("aim").ariaPressed !== "true"); });

export function showVideo(newest) { snapshot = newest; }
