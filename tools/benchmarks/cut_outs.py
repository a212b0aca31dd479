"""Encounters with a real vessel, cut from a photograph and moved on an exact path over real video.

The video is headland.mp4, whose camera is fixed. The detector has been trained on these vessels,
so this tests growth and alarms on its real boxes, and not how well it finds a stranger.
"""

import cmath
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.config.camera import Camera
from edge.config.instruments import Shore
from edge.config.settings import Config
from edge.geometry.arrays import Pixels
from edge.geometry.earth import KNOT_MPS
from edge.messages.picture import Picture
from edge.messages.situation import Snapshot
from tools.benchmarks.clips import watched
from tools.benchmarks.common import Figures, Options
from tools.benchmarks.real_boxes import video_pictures

_OUTLINES = Path(__file__).parents[1] / "training/model_labels/outlines.npz"
# The clip's horizon. Its lens and height are not known, so these are given to paste and to watch.
_HORIZON_Y, _WIDTH_PX, _VIEW_DEG, _HEIGHT_M = 259.0, 640, 30.0, 3.0
_FOCAL_PX = _WIDTH_PX / 2 / math.tan(math.radians(_VIEW_DEG / 2))
_START_S, _END_S, _RATE_HZ = 55.0, 12.0, 3.0  # before the closest approach


class Encounter(NamedTuple):
    length_m: float
    knots: float
    bearing_deg: float
    miss_m: float


_ENCOUNTERS = Encounter(10, 12, 8, 0), Encounter(14, 18, -8, 0), Encounter(30, 14, -55, 420)


def _pasted(video: Path, vessel: Pixels, met: Encounter) -> Iterator[tuple[float, Picture]]:
    for time_s, picture in video_pictures(video, _RATE_HZ):
        if time_s > _START_S - _END_S:
            return
        place_m = complex(met.knots * KNOT_MPS * (_START_S - time_s), met.miss_m)
        place_m *= cmath.exp(1j * math.radians(met.bearing_deg))
        scale = _FOCAL_PX * met.length_m / place_m.real / vessel.shape[1]
        left = _WIDTH_PX / 2 + _FOCAL_PX * place_m.imag / place_m.real - scale * vessel.shape[1] / 2
        top = _HORIZON_Y + _FOCAL_PX * _HEIGHT_M / place_m.real - scale * vessel.shape[0]
        image = picture.bgr()
        smoothed = cv2.GaussianBlur(vessel, (0, 0), 0.4 / scale)
        layer = cv2.warpAffine(
            smoothed, np.array([[scale, 0, left], [0, scale, top]]), image.shape[1::-1]
        )
        alpha = layer[..., 3:] / 255
        blended = image + alpha * (layer[..., :3] - image.astype(float))
        yield time_s, Picture.from_bgr(blended.astype(np.uint8))


def cut_outs(options: Options) -> Figures:
    from tools.training.data.cutouts import load_cutouts

    vessels = [vessel for vessel, _ in load_cutouts(options.data / "stills", _OUTLINES)]
    broadside = [each for each in vessels if 2 < each.shape[1] / each.shape[0] < 4]
    camera = Camera(field_of_view_deg=_VIEW_DEG, height_m=_HEIGHT_M, yaw_deg=0.0)
    config = Config(cameras=[camera], shore=Shore(latitude=54, longitude=10, heading_deg=0))
    rng = np.random.default_rng(options.seed)
    for met in _ENCOUNTERS[:1] if options.quick else _ENCOUNTERS:
        vessel = broadside[rng.integers(len(broadside))]
        frames = _pasted(options.data / "clips/headland.mp4", vessel, met)
        alarmed, since_s = set[int](), math.inf
        for said in watched(frames, config, alarms=True):
            if isinstance(said, Snapshot):
                standing = {alarm.target_id for alarm in said.status.alarms if alarm.target_id}
                alarmed |= standing
                since_s = min(since_s, said.status.time_s) if standing else math.inf
        yield (
            f"cut-out, {met.length_m:g} m at {met.knots:g} kn, missing by {met.miss_m:g} m",
            {"warning_s": round(max(_START_S - since_s, 0), 1), "targets_alarmed": len(alarmed)},
        )
