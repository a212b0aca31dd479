"""What the shipped models give on real pictures, for the simulator to copy.

`python -m tools.benchmarks.real_boxes ../shared/data` measures it again, for new models.
"""

import functools
import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np

from edge.capture.recordings import open_recording
from edge.capture.stages import Framer
from edge.config.camera import Camera
from edge.config.detector import Detector
from edge.config.settings import Config
from edge.config.tracker import Tracker
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Pixels
from edge.inference.stage import Inference
from edge.inference.views import strip_size
from edge.messages.base import Message
from edge.messages.detections import Detections
from edge.messages.picture import Picture
from edge.messages.stage import Context, Job
from edge.messages.tracks import SearchRequest, Tracks
from edge.runtime.dispatcher import Dispatcher
from edge.runtime.shared_memory import IdAllocator, Ring
from tools.benchmarks.clips import watched

FILE = Path(__file__).with_suffix(".json")
RATE_HZ = 5
_VIDEOS = "headland", "rolling", "river", "fast_craft"
_LEAST_BOXES, _TREND_S = 25, 20.0
_LAND_SETS, _LAND_SIZE, _LEAST_LAND_SCORE = ("coasts", "towers", "bridges"), (960, 540), 0.3
_EVERY_NTH_STILL = 2
# A still is searched at these times, so that the second look settles, and is then forgotten.
_STILL_TIMES_S, _STILLS_APART_S = (0.0, 1.0), 20.0
_ON_A_VESSEL_IOU = 0.3


class FalseBox(msgspec.Struct, omit_defaults=True):
    """Sizes and depths are shares of the frame's width."""

    score: float
    width: float
    height: float
    depth: float = 0.0  # of its foot, below the water's far edge
    lasts_s: float = 0.0
    judged: float | None = None  # the second look's log-odds that it is a vessel, if it looked


class TrueBox(msgspec.Struct, array_like=True):
    """What became of one labelled vessel."""

    side_px: float  # of a square of its area, as the detector is shown it
    score: float  # 0 if it was missed
    judged: float | None


class RealBoxes(msgspec.Struct, kw_only=True):
    format: int = 2
    # For each real track, at RATE_HZ: its width and height less their trend, in `usual_error_px`.
    size_errors: list[list[tuple[float, float]]]
    waves: list[FalseBox]  # in a storm, with no vessel
    waves_a_second: float
    land: list[FalseBox]  # in held-out pictures
    land_a_picture: float
    vessels: list[TrueBox]  # of held-out cameras


@functools.cache
def real_boxes() -> RealBoxes:
    return msgspec.json.decode(FILE.read_bytes(), type=RealBoxes)


def usual_error_px(sizes_px: Floats) -> Floats:
    return np.hypot(0.5, 0.03 * sizes_px)


def video_pictures(path: Path, rate_hz: float = RATE_HZ) -> Iterator[tuple[float, Picture]]:
    recording = open_recording(str(path))
    step = max(1, round(recording.fps / rate_hz))
    return (each for number, each in enumerate(recording) if number % step == 0)


def _searched(path: Path) -> Iterator[Message]:
    config = Config(cameras=[Camera()], tracker=Tracker(search="every_key_frame"))
    return watched(video_pictures(path), config)


def _searched_stills(images: Iterable[Pixels]) -> Iterator[Detections]:
    # Stills come in many sizes, and this runtime need not compile for each.
    config = Config(cameras=[Camera()], detector=Detector(runtime="onnxruntime"))
    rings = {config.first_camera.id: Ring((1920, 1920))}
    context = Context(config, Job(live=False, logged=False), "0" * 12, rings, IdAllocator())
    said: list[Message] = []
    inference = Dispatcher([Inference], context, lambda message, _: said.append(message))
    framer = Framer(context)
    for number, image in enumerate(images):
        for time_s in np.add(_STILL_TIMES_S, number * _STILLS_APART_S).tolist():
            inference.deliver(SearchRequest(framer.frame(time_s, Picture.from_bgr(image))))
            inference.tick(time_s)
        yield next(each for each in reversed(said) if isinstance(each, Detections))
        said.clear()


def _size_errors(path: Path) -> Iterator[list[tuple[float, float]]]:
    rows: defaultdict[tuple[int, int, float], list[Floats]] = defaultdict(list)
    for tracks in (each for each in _searched(path) if isinstance(each, Tracks)):
        time_s = tracks.motion.frame.time_s
        for row, size in enumerate(geometry.sizes(tracks.detected)):
            if np.isfinite(size).all() and not tracks.cut[row].any():
                key = tracks.ids[row], tracks.generation[row], time_s // _TREND_S
                rows[key].append(np.array([time_s, *size]))
    for track in (np.array(each) for each in rows.values() if len(each) >= _LEAST_BOXES):
        times_s, sizes = track[:, 0] - track[0, 0], track[:, 1:]
        trend = np.exp(np.vander(times_s, 2) @ np.polyfit(times_s, np.log(sizes), 1))
        errors = ((sizes - trend) / usual_error_px(trend)).round(1)
        yield [(width, height) for width, height in errors.tolist()]


def _judged(found: Detections, row: int) -> float | None:
    odds = math.nan if found.judged is None else float(found.judged[row])
    return None if math.isnan(odds) else round(odds, 1)


def _false_box(found: Detections, row: int, frame_width: int) -> FalseBox:
    left, top, right, bottom = found.boxes[row].tolist()
    edge_y = (
        float(found.waterline.y_at(np.array((left + right) / 2))) if found.waterline else bottom
    )
    return FalseBox(
        score=round(float(found.scores[row]), 2),
        width=round((right - left) / frame_width, 4),
        height=round((bottom - top) / frame_width, 4),
        depth=round((bottom - edge_y) / frame_width, 4),
        judged=_judged(found, row),
    )


def _waves(path: Path) -> tuple[list[FalseBox], float]:
    """A box that overlaps one on the frame before is the same wave."""
    frame_width, waves = next(video_pictures(path))[1].width, list[FalseBox]()
    before, alive = np.empty((0, 4)), list[FalseBox]()
    for found in (each for each in _searched(path) if isinstance(each, Detections)):
        overlaps, now = geometry.iou(found.boxes, before), []
        for row, overlap in enumerate(overlaps):
            if overlap.max(initial=0) > 0.1:
                wave = alive[int(overlap.argmax())]
                wave.score = max(wave.score, round(float(found.scores[row]), 2))
                wave.judged = wave.judged if (odds := _judged(found, row)) is None else odds
            else:
                waves.append(wave := _false_box(found, row, frame_width))
            wave.lasts_s = round(wave.lasts_s + (wave not in now) / RATE_HZ, 1)
            now.append(wave)
        before, alive = found.boxes, now
    return waves, round(len(waves) / found.time_s, 3)


def _land(folder: Path) -> tuple[list[FalseBox], float]:
    from tools.benchmarks.clutter import HOLD_A_VESSEL
    from tools.training.data.stills import load_yolo_set

    stills = [still for name in _LAND_SETS for still in load_yolo_set(folder / name)]
    stills = [still for still in stills if still.held_out and still.key not in HOLD_A_VESSEL]
    stills = stills[::_EVERY_NTH_STILL]
    boxes = [
        _false_box(found, row, _LAND_SIZE[0])
        for found in _searched_stills(cv2.resize(still.read(), _LAND_SIZE) for still in stills)
        for row in np.flatnonzero(found.scores > _LEAST_LAND_SCORE).tolist()
    ]
    return boxes, round(len(boxes) / len(stills), 2)


def _vessels(folder: Path) -> Iterator[TrueBox]:
    from tools.training.data.stills import CAMERA_SETS, load_yolo_set

    stills = [still for name in CAMERA_SETS for still in load_yolo_set(folder / name)]
    stills = [still for still in stills if still.held_out][::_EVERY_NTH_STILL]
    for still, found in zip(stills, _searched_stills(s.read() for s in stills), strict=True):
        height, width = still.read().shape[:2]
        truth = still.boxes * (width, height, width, height)
        sides_px = np.sqrt(geometry.areas(truth)) * strip_size(width)[0] / width
        for side_px, overlaps in zip(sides_px, geometry.iou(truth, found.boxes), strict=True):
            vessel = TrueBox(side_px=round(float(side_px)), score=0.0, judged=None)
            if len(rows := np.flatnonzero(overlaps > _ON_A_VESSEL_IOU)):
                row = int(rows[found.scores[rows].argmax()])
                vessel.score, vessel.judged = (
                    round(float(found.scores[row]), 2),
                    _judged(found, row),
                )
            yield vessel


def measured(data: Path) -> RealBoxes:
    videos = [data / "clips" / f"{name}.mp4" for name in _VIDEOS] + [data / "onboard/harbour.mp4"]
    waves, waves_a_second = _waves(data / "clips/empty_storm.avi")
    land, land_a_picture = _land(data / "stills")
    return RealBoxes(
        size_errors=[errors for video in videos for errors in _size_errors(video)],
        waves=waves,
        waves_a_second=waves_a_second,
        land=land,
        land_a_picture=land_a_picture,
        vessels=list(_vessels(data / "stills")),
    )


if __name__ == "__main__":
    FILE.write_bytes(msgspec.json.encode(measured(Path(sys.argv[1]))))
