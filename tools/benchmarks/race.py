"""`masthead track` beside what a user would put together from our detector and `trackers`.

`python -m tools.benchmarks.race PLAN` times the contenders, in a process whose environment may
hold the kernels to AVX2.
"""

import functools
import hashlib
import json
import multiprocessing
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from edge.capture.recordings import open_recording
from edge.config.detector import Detector as DetectorSettings
from edge.config.model_facts import DEFAULT_MODEL
from edge.config.settings import Config
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Pixels
from edge.inference.found import without_doubles
from edge.inference.models import Model, open_model
from edge.outputs.box_files import by_frame, read_rows
from tools.benchmarks import peers
from tools.benchmarks.common import AVX2, Figures, Options, masthead
from tools.benchmarks.footage import images_of, looped
from tools.benchmarks.peers import Peer

_FPS = 30
_WIDTHS = (640, 1280, 1920)
_SKIPS, _QUICK_SKIPS = (2, 3, 6, 10, 15, 30), (3, 6, 15)
_NEAR_HOTA = 3


class Contender(NamedTuple):
    hota: float
    width: int
    peer: Peer

    @property
    def pixels_a_frame(self) -> float:
        return self.width**2 / self.peer.every

    def described(self) -> dict[str, object]:
        peer = self.peer
        return {"HOTA": self.hota, "width": self.width, "every": peer.every, "tracker": peer.name}


def _detect(model: Model, image: Pixels, width: int) -> tuple[Floats, Floats]:
    size = width, round(width * len(image) / image.shape[1] / 32) * 32
    found = model.look(cv2.resize(image, size))[0]
    found = without_doubles(found.only(found.scores > 0.1))
    return found.boxes * np.tile(np.divide(image.shape[1::-1], size), 2), found.scores


def _kept(video: Path, suffix: str) -> Path:
    """For what takes minutes, and stays the same while the model, video and peers do."""
    digest = hashlib.sha256(video.read_bytes() + Path(peers.__file__).read_bytes())
    digest.update(version("trackers").encode())
    for file in sorted(DEFAULT_MODEL.parent.glob(f"{DEFAULT_MODEL.stem}.*")):
        digest.update(file.read_bytes())
    return Config().cache_folder / f"peer-{digest.hexdigest()[:16]}-{suffix}"


def _whole_frame_detections(video: Path, width: int) -> dict[int, Floats]:
    kept = _kept(video, f"{width}.npy")
    if not kept.exists():
        model, rows = open_model(DetectorSettings(threads=2), "openvino"), []
        for number, image in enumerate(images_of(video), 1):
            boxes, scores = _detect(model, image, width)
            heads = np.tile([number, -1], (len(scores), 1))
            rows.append(np.column_stack([heads, geometry.to_xywh(boxes), scores]))
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.save(kept, np.vstack(rows))
    return by_frame(np.load(kept))


def _tuned(
    options: Options, truth: Floats, detections: dict[int, dict[int, Floats]],
    motions: dict[int, Floats], width: int, peer: Peer,
) -> Contender:  # fmt: skip
    def hota(tried: Peer) -> float:
        rows = peers.rows_of(tried.run(detections[width], motions))
        return options.score([(truth, rows)])["HOTA"]

    best, peer = peers.tuned(peer, hota, options.quick)
    return Contender(best, width, peer)


def _all_tuned(
    options: Options, video: Path, truth: Floats, wanted: list[tuple[int, Peer]]
) -> list[Contender]:
    """Each peer at its width, with its best settings."""
    kept = _kept(video, "quick.tuned" if options.quick else "full.tuned")
    known: dict[tuple[int, Peer], Contender] = {}
    if kept.exists():
        known = pickle.loads(kept.read_bytes())
    if missing := [each for each in dict.fromkeys(wanted) if each not in known]:
        detections = {width: _whole_frame_detections(video, width) for width in _WIDTHS}
        motions = {}
        if any(peer.name == "BoT-SORT" for _, peer in missing):
            motions = peers.own_flow(images_of(video), detections[_WIDTHS[-1]])
        tune = functools.partial(_tuned, options, truth, detections, motions)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            known |= zip(missing, pool.starmap(tune, missing, 1), strict=True)
        kept.write_bytes(pickle.dumps(known))
    return [known[each] for each in wanted]


def _contenders(options: Options, video: Path, truth: Floats, ours: float) -> dict[str, Contender]:
    tuned = functools.partial(_all_tuned, options, video, truth)
    skips = _QUICK_SKIPS if options.quick else _SKIPS
    plans = [(width, every) for width in _WIDTHS for every in (1, *skips)]
    field = tuned([(width, Peer("ByteTrack", _FPS, every)) for width, every in plans])
    fast = field[0]
    if options.quick:
        # The other trackers are tried only where ByteTrack shows that they might be chosen.
        plans = [(c.width, c.peer.every) for c in _chosen(field, ours).values()]
    others = [name for name in peers.PEERS if name != "ByteTrack"]
    field += tuned([(width, Peer(name, _FPS, every)) for width, every in plans for name in others])
    return {"fast": fast} | _chosen(field, ours)


def _chosen(field: list[Contender], ours: float) -> dict[str, Contender]:
    """The skipping peer is the cheapest that comes near our HOTA, or else the most accurate."""
    skipping = [each for each in field if each.peer.every > 1]
    near = [each for each in skipping if each.hota >= ours - _NEAR_HOTA]
    best = max(skipping, key=lambda each: each.hota)
    return {
        "accurate": max((each for each in field if each.peer.every == 1), key=lambda c: c.hota),
        # BoT-SORT's optical flow is dear, so it loses a tie.
        "skipping": min(
            near, key=lambda c: (c.pixels_a_frame, c.peer.name == "BoT-SORT"), default=best
        ),
    }


class Timing(NamedTuple):
    fps: float
    cpu_ms: float  # a frame


def _timed(work: Callable[[], int]) -> Timing:
    start_s, start_cpu_s = time.monotonic(), time.process_time()
    frames = work()
    cpu_s = time.process_time() - start_cpu_s
    return Timing(frames / (time.monotonic() - start_s), 1000 * cpu_s / frames)


def _decoded_ahead(video: Path, most: int, every: int) -> Iterator[Pixels | None]:
    """On a thread of its own. Frames that are not wanted are only grabbed, and come as None."""
    ready: queue.Queue[tuple[bool, Pixels | None]] = queue.Queue(maxsize=4 * every)

    def decode() -> None:
        capture = cv2.VideoCapture(str(video))
        for number in range(most):
            if not capture.grab():
                break
            ready.put((True, None if (number + 1) % every else capture.retrieve()[1]))
        ready.put((False, None))

    threading.Thread(target=decode, daemon=True).start()
    while (arrival := ready.get())[0]:
        yield arrival[1]


def _time_peer(video: Path, most: int, contender: Contender, threads: int) -> Timing:
    cv2.setNumThreads(threads)
    model = open_model(DetectorSettings(threads=threads), "openvino")
    tracker, every = contender.peer.tracker(), contender.peer.every
    _detect(model, next(images_of(video)), contender.width)

    def work() -> int:
        number = 0
        images = _decoded_ahead(video, most, every) if every > 1 else images_of(video, most)
        for number, image in enumerate(images, 1):
            if image is not None:
                peers.step(tracker, number, *_detect(model, image, contender.width), image)
        return number

    return _timed(work)


def _timings(video: Path, contenders: dict[str, Contender], quick: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        out, stats = Path(name) / "out", Path(name) / "stats"
        masthead("track", video, "--out", out, "--stats", stats)
        ours = json.loads(stats.read_text())
    frames = ours["frames"]
    stages = {stage: round(1000 * s / frames, 2) for stage, s in ours["cpu_s"].items()}
    timings = {
        "ours": Timing(frames / ours["seconds"], sum(stages.values())),
        "decoding": _timed(lambda: sum(1 for _ in open_recording(str(video), threads=2))),
    }
    for title, most in (("fast", 150 if quick else frames), ("accurate", 16 if quick else 300)):
        # With one thread and with two, whichever is faster.
        timings[title] = max(_time_peer(video, most, contenders[title], n) for n in (1, 2))
    most = 300 if quick else frames
    skipping = timings["skipping"] = _time_peer(video, most, contenders["skipping"], 1)
    grabbing = _timed(lambda: sum(1 for _ in _decoded_ahead(video, most, most + 1)))
    fps, cpu_ms = timings["ours"]
    beyond_ms = cpu_ms - timings["decoding"].cpu_ms, skipping.cpu_ms - grabbing.cpu_ms
    return {
        "fps": {title: round(timing.fps, 1) for title, timing in timings.items()},
        "cpu_ms_a_frame": {title: round(timing.cpu_ms, 2) for title, timing in timings.items()},
        "cpu_ms_a_frame_of_ours": stages,
        "share_of_decoding_speed": round(fps / timings["decoding"].fps, 2),
        "speed_over_fast": round(fps / timings["fast"].fps, 2),
        "speed_over_accurate": round(fps / timings["accurate"].fps, 2),
        "cpu_saved_over_skipping": round(beyond_ms[1] / beyond_ms[0], 2),
    }


def _timings_with(environment: dict[str, str], plan: Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "tools.benchmarks.race", str(plan)]
    printed = subprocess.check_output(command, env=os.environ | environment, text=True)
    return dict(json.loads(printed.splitlines()[-1]))


def race(options: Options) -> Figures:
    harbour = options.data / "onboard/harbour.mp4"
    truth = read_rows(options.data / "onboard/harbour.gt.txt", 9, 9)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        masthead("track", harbour, "--out", folder / "out")
        rows = read_rows(folder / "out", 7, 7)
        hota = options.score([(truth, rows)])["HOTA"]
        covered = len(by_frame(rows)) / open_recording(str(harbour)).length
        yield "ours", {"HOTA": hota, "frames_with_tracks": round(covered, 3)}
        contenders = _contenders(options, harbour, truth, hota)
        for title, contender in contenders.items():
            yield f"{title} peer", contender.described()
        yield "hota_over_accurate", round(hota - contenders["accurate"].hota, 2)
        video = looped(harbour, folder / "long.mp4", 3 if options.quick else 6)
        (plan := folder / "plan").write_bytes(pickle.dumps((video, contenders, options.quick)))
        yield from _timings_with({}, plan).items()
        cpu = Path("/proc/cpuinfo").read_text()
        if "avx512" in cpu or "avx_vnni" in cpu:
            yield "held to AVX2", _timings_with(AVX2, plan)
        else:
            yield "held to AVX2", "the same: this processor has nothing wider"


if __name__ == "__main__":
    print(json.dumps(_timings(*pickle.loads(Path(sys.argv[1]).read_bytes()))))
