"""A camera's yaw and field of view, from the AIS vessels that it has seen.

Nothing is known of which box is which vessel. So every box votes with every vessel for the yaw
that would make them one, under each field of view, and the best answer is refined.
"""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.config.camera import Camera
from edge.geometry.arrays import Floats, Ints
from edge.geometry.camera import CameraModel
from edge.geometry.earth import signed_deg
from edge.geometry.horizon import Horizon

_VIEWS_DEG = np.geomspace(8, 140, 290).tolist()  # a per cent apart
_BINS = 1080
_MOST_VOTERS = 400
# A box is a vessel when it lies within this of it. A vessel counts when so many boxes are it.
_MATCH_DEG, _LEAST_BOXES_EACH, _LEAST_MATCHES = 0.6, 4, 12
# The field of view is found only if a degree of it moves some vessels this much more than others.
_LEAST_SPREAD = 0.25
# An answer stands if no other, this far from it, has this share of its votes. Where the config
# gives a yaw that is about right, answers that look the other way are no rivals.
_RIVAL_DEG, _RIVAL_SHARE, _ABOUT_RIGHT_DEG = 4.0, 0.75, 30.0
_WORST_YAW_DEG = 0.3
_INDEPENDENT_BOXES = 30  # more of one vessel add nothing


class Mark(NamedTuple):
    """A detection, and the AIS vessels that it might be. NaN pads those."""

    centre_px: Floats
    line: Horizon
    bearings_deg: Floats  # relative
    sigmas_deg: Floats  # of those, and of the box's middle as hers
    mmsis: Floats


class Aim(NamedTuple):
    yaw_deg: float
    field_of_view_deg: float | None  # None if the vessels could not show it
    vessels: int


class TooLittleEvidenceError(Exception):
    """Its text says what more is needed."""


def level_model(camera: Camera, size: tuple[int, int], view_deg: float | None) -> CameraModel:
    """Of that camera, as if it looked straight ahead."""
    view_deg = None if camera.lens else view_deg
    level = replace(camera, yaw_deg=0.0, pitch_deg=0.0, roll_deg=0.0, field_of_view_deg=view_deg)
    return CameraModel(level, *size)


class AimFinder:
    def __init__(self, camera: Camera, size: tuple[int, int], marks: list[Mark]) -> None:
        self._camera, self._size = camera, size
        self._centres_px = np.array([mark.centre_px for mark in marks])
        self._lines = np.array([(-mark.line.slope, 1, -mark.line.left_y) for mark in marks])
        self._bearings_deg = np.array([mark.bearings_deg for mark in marks])
        self._sigmas_deg = np.array([mark.sigmas_deg for mark in marks])
        self._mmsis = np.array([mark.mmsis for mark in marks])

    def _yaws_deg(self, view_deg: float | None, every: int = 1) -> Floats:
        """For each mark and vessel, the yaw that would make them one."""
        model = level_model(self._camera, self._size, view_deg)
        rays = model.rays(self._centres_px[::every])
        downs = self._lines[::every] @ model.matrix
        downs /= np.linalg.norm(downs, axis=1, keepdims=True)
        rights = np.cross(downs, (0, 0, 1))
        aheads = np.cross(rights, downs)
        off_axis = np.arctan2((rays * rights).sum(axis=1), (rays * aheads).sum(axis=1))
        # Heeled, a lens that looks up or down also looks a little to one side.
        skew = math.radians(self._camera.pitch_deg or 0) * downs[:, 0]
        yaws_deg: Floats = self._bearings_deg[::every] - np.degrees(off_axis + skew)[:, None]
        return signed_deg(yaws_deg)

    def _vote(self) -> tuple[float, float | None, bool]:
        """The yaw and field of view with the most votes, and whether it has no near rival."""
        views_deg: list[float | None] = [None] if self._camera.lens else _VIEWS_DEG
        votes = np.zeros((len(views_deg), _BINS))
        for row, view_deg in enumerate(views_deg):
            yaws_deg = self._yaws_deg(view_deg, len(self._lines) // _MOST_VOTERS + 1)
            counts, _ = np.histogram(yaws_deg[~np.isnan(yaws_deg)], _BINS, (-180, 180))
            votes[row] = counts + np.roll(counts, 1) + np.roll(counts, -1)
        bins_deg = (np.arange(_BINS) + 0.5) * 360 / _BINS - 180
        if self._camera.yaw_deg is not None:
            about_right = np.abs(signed_deg(bins_deg - self._camera.yaw_deg)) < _ABOUT_RIGHT_DEG
            if votes[:, about_right].max() > _RIVAL_SHARE * votes.max():
                votes *= about_right
        best_row, best_bin = np.unravel_index(votes.argmax(), votes.shape)
        rivals = votes[:, np.abs(signed_deg(bins_deg - bins_deg[best_bin])) > _RIVAL_DEG]
        alone = bool(rivals.max() <= _RIVAL_SHARE * votes.max())
        return float(bins_deg[best_bin]), views_deg[best_row], alone

    def _trust(self, matches: tuple[Ints, Ints]) -> Floats:
        """The root of each match's weight. A vessel's boxes share most of their error."""
        _, vessels, boxes = np.unique(self._mmsis[matches], return_inverse=True, return_counts=True)
        shared = np.maximum(boxes[vessels] / _INDEPENDENT_BOXES, 1)
        trust: Floats = 1 / (self._sigmas_deg[matches] * np.sqrt(shared))
        return trust

    def find(self) -> Aim:
        if len(self._lines) < _LEAST_MATCHES:
            raise TooLittleEvidenceError("that needs position, heading, and AIS vessels in view")
        yaw_deg, view_deg, alone = self._vote()
        for _ in range(5):
            yaws_deg = self._yaws_deg(view_deg)
            errors_deg = np.nan_to_num(signed_deg(yaws_deg - yaw_deg), nan=180)
            rows = np.flatnonzero(np.abs(errors_deg).min(axis=1) < _MATCH_DEG)
            matches = rows, np.abs(errors_deg[rows]).argmin(axis=1)
            slopes = (
                signed_deg(self._yaws_deg(view_deg and view_deg + 0.1) - yaws_deg)[matches] / 0.1
            )
            spread = bool(view_deg) and len(rows) > 1 and np.ptp(slopes) > _LEAST_SPREAD
            design = np.column_stack([np.ones(len(rows)), -slopes * spread])
            trust = self._trust(matches)
            steps = np.linalg.lstsq(design * trust[:, None], errors_deg[matches] * trust)[0]
            yaw_step, view_step = steps.tolist()
            yaw_deg += yaw_step
            view_deg = (
                view_deg + view_step if view_deg and spread else self._camera.field_of_view_deg
            )

        errors_deg, mmsis = errors_deg[matches], self._mmsis[matches]
        by_vessel = (errors_deg[mmsis == mmsi] for mmsi in np.unique(mmsis))
        means_deg = [each.mean() for each in by_vessel if len(each) >= _LEAST_BOXES_EACH]
        count = len(means_deg)
        if count < 2 + spread or len(rows) < _LEAST_MATCHES or not (view_deg or self._camera.lens):
            needs = "it needs three, spread across the picture"
            raise TooLittleEvidenceError(f"{count} AIS vessels were matched; {needs}")
        if not alone or np.std(means_deg) / math.sqrt(count - 1) > _WORST_YAW_DEG:
            raise TooLittleEvidenceError(
                "the AIS vessels fit more than one answer; watch for longer"
            )
        return Aim(signed_deg(yaw_deg), view_deg if spread else None, vessels=count)
