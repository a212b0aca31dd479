// The alarm's sound. A browser allows none until the page has been touched.

import { $ } from "./common.js";

const TUNES = { danger: [1320, 990, 1320, 990], warning: [740, 740] };
let audio, quietUntil = 0;

export const soundIsOn = () => audio?.state === "running";

export function sound(level) {
  if (!soundIsOn() || audio.currentTime < quietUntil) return;
  TUNES[level].forEach((frequency, beat) => {
    const tone = new OscillatorNode(audio, { frequency, type: "square" }), start = audio.currentTime + 0.22 * beat;
    tone.connect(new GainNode(audio, { gain: 0.35 })).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.16);
  });
  quietUntil = audio.currentTime + (level === "danger" ? 1.2 : 3);
}

document.addEventListener("click", () => {
  audio ??= new AudioContext();
  audio.onstatechange = () => Object.assign($("sound"), soundIsOn() ? { className: "", textContent: "Sound on" } : { className: "warn", textContent: "Sound off" });
  audio.resume().then(audio.onstatechange);
});
