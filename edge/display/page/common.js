// Words, numbers and elements that the panels share. Text goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);
export const MILE_M = 1852;
export const SYMBOLS = { camera: "●", ais: "△", fused: "◆" };

export function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Elements are kept from one snapshot to the next, or a button would vanish under a finger.
export function reconcile(parent, items, keyOf, make, update) {
  const before = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  items.forEach((item, place) => {
    const key = String(keyOf(item));
    const child = before.get(key) ?? make(item);
    before.delete(key);
    child.dataset.key = key;
    update(child, item);
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
  before.forEach((child) => child.remove());
}

export const post = (path, body = {}) => fetch(path, { method: "POST", body: JSON.stringify(body) });
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const colourOf = (target) => colour(target.danger === "alarm" ? "danger" : target.source);
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1).replaceAll("_", " ");
export const degrees = (value) => `${String(Math.round(value + 360) % 360).padStart(3, "0")}°`;

export function distance(metres) {
  if (metres === null) return "–";
  return metres < 1000 ? `${Number(metres.toPrecision(2))} m` : `${(metres / MILE_M).toFixed(metres < 18000 ? 1 : 0)} NM`;
}

export function interval(lowMetres, highMetres) {
  const low = highMetres < 1000 ? Number(lowMetres?.toPrecision(2)) : (lowMetres / MILE_M).toFixed(1);
  return `${low}–${distance(highMetres)}`;
}

export function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds < 0) return "past";
  return seconds < 100 ? `${Math.round(seconds)} s` : seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export function nameOf(target) {
  return target.name ?? (target.mmsi ? `MMSI ${target.mmsi}` : `${capitalised(target.kind)} ${target.id ?? target.track_id}`);
}

export function relativeBearing({ relative_bearing_deg: bearing }) {
  return bearing === null ? "" : `${Math.abs(bearing).toFixed(0)}° ${bearing < 0 ? "port" : "stbd"}`;
}

export const bearingOf = (target) =>
  target.true_bearing_deg === null ? relativeBearing(target) || "–" : `${degrees(target.true_bearing_deg)}T`;

// Gives a cleared context that draws in CSS pixels, and the canvas's size in them.
export function surface(canvas) {
  const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
  const size = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return [pen, width, height];
}

export function stroke(pen, style, width, points, dashes = []) {
  pen.beginPath();
  points.forEach((point) => pen.lineTo(...point));
  Object.assign(pen, { strokeStyle: style, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

// A WebSocket that comes back, also when the link has died without a word.
export function keepOpen(path, quietMs, { opened, heard }) {
  let socket, heardAt;
  function open() {
    if (socket) Object.assign(socket, { onopen: null, onmessage: null }).close();
    socket = new WebSocket(`${location.origin.replace("http", "ws")}${path}`);
    heardAt = performance.now();
    Object.assign(socket, {
      binaryType: "arraybuffer",
      onopen: opened,
      onmessage: ({ data }) => { heardAt = performance.now(); heard(data); },
    });
  }
  open();
  setInterval(() => {
    if (socket.readyState > WebSocket.OPEN || performance.now() - heardAt > quietMs) open();
  }, 700);
  return (text) => socket.readyState === WebSocket.OPEN && socket.send(text);
}
