"""A live run on one core that measures itself: `python -m tools.benchmarks.probe CONFIG SECONDS`.

It prints one line of JSON, with each camera's tracks for the caller to judge.
"""

import json
import math
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

from edge.config.reading import read_config
from edge.geometry.arrays import Floats
from edge.messages.frames import Frame
from edge.messages.health import Health
from edge.messages.stage import Job
from edge.messages.tracks import Tracks
from edge.runtime.appliance import run_live
from tools.benchmarks.common import percentile

TOKEN = "for-the-benchmark-alone"
_SETTLING_S, _LONGEST_START_S = 5.0, 90.0


def _family() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children()]


def _by_kind(amount: Callable[[psutil.Process], float]) -> dict[str, float]:
    """Summed for each kind of process, with every camera's together."""
    sums: dict[str, float] = defaultdict(float)
    for process in _family():
        name = process.name()
        sums[name.split("-")[1] if name.startswith("mh-") else "supervisor"] += amount(process)
    return sums


def _cpu_s() -> dict[str, float]:
    return _by_kind(lambda process: sum(process.cpu_times()[:2]))


class _Tracked(NamedTuple):
    frame: Frame
    delay_s: float
    searched: bool
    boxes: Floats


class _Measurement:
    def __init__(self, health: dict[tuple[str, str], str]) -> None:
        self._health = health
        self._start_s, self._cpu_s, self._dropped = time.monotonic(), _cpu_s(), self._drops()
        self._tracked: dict[str, list[_Tracked]] = defaultdict(list)

    def _drops(self) -> int:
        details = (detail for (kind, _), detail in self._health.items() if kind == "camera")
        return sum(int(count) for text in details for count in re.findall(r"(\d+) dropped", text))

    def note(self, tracks: Tracks, now_s: float) -> None:
        frame = tracks.motion.frame
        tracked = _Tracked(frame, now_s - frame.time_s, tracks.searched, tracks.boxes)
        self._tracked[tracks.camera_id].append(tracked)

    def figures(self) -> dict[str, object]:
        seconds = time.monotonic() - self._start_s
        cameras = [self._tracked[camera_id] for camera_id in sorted(self._tracked)]
        shares = {kind: (s - self._cpu_s[kind]) / seconds for kind, s in _cpu_s().items()}
        ends = [(each[0].frame, each[-1].frame) for each in cameras]
        rates = [
            (last.number - first.number) / (last.time_s - first.time_s) for first, last in ends
        ]
        every = [tracked for each in cameras for tracked in each]
        delays_ms = [1000 * each.delay_s for each in every]
        megabytes = _by_kind(lambda process: process.memory_full_info().pss / 1e6)
        return {
            "fps": round(min(rates), 1),
            "dropped": self._drops() - self._dropped,
            "tracked_hz": round(min(map(len, cameras)) / seconds, 1),
            "searched_hz": [round(sum(t.searched for t in each) / seconds, 1) for each in cameras],
            "core_share": round(sum(shares.values()), 2),
            "core_shares": {kind: round(share, 3) for kind, share in shares.items()},
            "median_ms": percentile(delays_ms, 50, 0),
            "p95_ms": percentile(delays_ms, 95, 0),
            "searched_median_ms": percentile(
                (1000 * t.delay_s for t in every if t.searched), 50, 0
            ),
            "pss_mb": round(sum(megabytes.values())),
            "pss_mb_by_process": {kind: round(mb) for kind, mb in megabytes.items()},
            "tracks": [
                [(t.frame.time_s, t.delay_s, t.boxes.round().tolist()) for t in each]
                for each in cameras
            ],
        }


def measure(config_path: Path, seconds: float) -> dict[str, object]:
    config = read_config(config_path)
    job = Job(live=True, started_s=time.monotonic(), token=TOKEN)
    health: dict[tuple[str, str], str] = {}
    waiting, start_s, measurement = {camera.id for camera in config.cameras}, math.inf, None
    for message in run_live(config, job, (Tracks, Health)):
        now_s = time.monotonic()
        if isinstance(message, Health):
            health[message.part.kind, message.part.key] = message.detail
        elif isinstance(message, Tracks) and now_s > start_s:
            measurement = measurement or _Measurement(health)
            measurement.note(message, now_s)
        elif isinstance(message, Tracks) and len(message.ids):
            waiting.discard(message.camera_id)
            start_s = start_s if waiting else min(start_s, now_s + _SETTLING_S)
        if measurement and now_s > start_s + seconds:
            return measurement.figures()
        if waiting and now_s > job.started_s + _LONGEST_START_S:
            break
    raise SystemExit(f"no tracks from {sorted(waiting)}: {health}")


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(json.dumps(measure(Path(sys.argv[1]), float(sys.argv[2]))))
