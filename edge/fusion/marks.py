"""Where in a camera's picture a target that it has not found should be."""

import cmath
import math

import numpy as np

from edge.fusion.viewpoint import Viewpoint
from edge.geometry.arrays import Floats
from edge.messages.targets import CameraView, Target

# The cosine of the angle from the lens's axis past which its model means nothing.
_LEAST_AHEAD = 0.3


def mark_unseen(view: Viewpoint, error_rad: float, targets: list[Target], places_m: Floats) -> None:
    """`places_m` is north + 1j * east of each target, and `error_rad` the camera's in bearing."""
    camera, mount = view.camera, view.camera.settings
    level_m = places_m * cmath.exp(1j * (error_rad - math.radians(view.yaw_deg)))
    level_m -= complex(mount.forward_m, mount.starboard_m)
    below_m = np.full(len(level_m), camera.height_m(view.roll_deg, view.pitch_deg))
    rays = np.array([level_m.real, level_m.imag, below_m]).T @ view.to_level
    rows = np.flatnonzero(rays[:, 2] > _LEAST_AHEAD * np.abs(level_m))
    points = camera.pixels(rays[rows])
    inside = ((points > 0) & (points < camera.size)).all(axis=1)
    for row, (x, y) in zip(rows[inside].tolist(), points[inside].round().tolist(), strict=True):
        target = targets[row]
        if any(each.camera_id == mount.id for each in target.views):
            continue
        if not target.views:
            target.camera_id, target.expected_px = mount.id, (x, y)
        target.views += (CameraView(camera_id=mount.id, expected_px=(x, y)),)
