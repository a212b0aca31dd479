"""The watch for lights: dark pictures in, and a row for each lit vessel or mark out."""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.config.camera import Camera
from edge.geometry.arrays import Floats, Ints, Mask, Pixels
from edge.geometry.camera import CameraModel
from edge.geometry.horizon import Horizon
from edge.geometry.masks import OwnStructure
from edge.lights import colour, growth
from edge.lights.dark_horizon import DarkHorizon
from edge.lights.groups import Group, Grouper, beside_another_target
from edge.lights.lens import LensCheck
from edge.lights.sorting import Sorter
from edge.lights.spots import Spots, brightest_in_cells, find_spots
from edge.lights.tracker import PointTracker
from edge.messages.coverage import NightView
from edge.messages.motion import Motion
from edge.messages.picture import Picture
from edge.messages.stage import Every

_LONGEST_GAP_S = 3.0
_COLOUR_LASTS_S = 3.0
_SCORE = 0.8
_LEAST_ANCHORS = 3  # lights, to show roll as well as yaw and pitch
# Lights are followed in every frame, and what they are is judged this often.
_JUDGED_EVERY_S = 0.39
_FIRST_PATCHES = 3  # are taken from every frame, so that a new light soon has its colour


class LightTracks(NamedTuple):
    """Each array has a row for each vessel's lights, or mark."""

    keys: Ints  # the same for as long as it is followed
    boxes: Floats
    scores: Floats
    colours: Ints  # a LightColour
    brightness: Floats
    measured: Mask
    velocities: Floats
    growth_per_s: Floats  # the share of its range that it closes each second, or 0 if in doubt
    view: NightView | None  # None by day
    motion: Motion  # as given, or bettered by the stars and the dark horizon


def _as_tracks(groups: list[Group], view: NightView | None, motion: Motion) -> LightTracks:
    return LightTracks(
        keys=np.array([group.key for group in groups], int),
        boxes=np.reshape([group.box for group in groups], (-1, 4)),
        scores=np.full(len(groups), _SCORE),
        colours=np.array([group.colours for group in groups], int),
        brightness=np.array([group.brightness for group in groups]),
        measured=np.array([group.measured for group in groups], bool),
        velocities=np.reshape([group.velocity for group in groups], (-1, 2)),
        growth_per_s=np.array([group.growth_per_s for group in groups]),
        view=view,
        motion=motion,
    )


class LightWatch:
    def __init__(self, camera: Camera) -> None:
        self._structure = OwnStructure(camera.mask)
        self._camera = CameraModel(camera, 1, 1)
        self._grouper = Grouper()
        self._start_afresh(self._camera.size, -math.inf)
        self._colour_checks = Every(1.0)
        self._coloured_s = -math.inf

    def _start_afresh(self, size: tuple[int, int], time_s: float) -> None:
        self._camera = CameraModel(self._camera.settings, *size)
        self._tracker = PointTracker(self._camera, time_s)
        self._sorter = Sorter(self._camera)
        self._dark_horizon, self._lens = DarkHorizon(size), LensCheck()
        self._horizon: Horizon | None = None
        self._judgements, self._bins = Every(_JUDGED_EVERY_S), Every(growth.BIN_S)
        self._time_s = self._judged_s = time_s
        self._view: NightView | None = None

    def _off_our_boat(self, spots: Spots) -> Spots:
        boxes = np.hstack([spots.places - 1, spots.places + 1])
        return spots.only(self._structure.share_of(boxes, *self._camera.size) < 0.5)

    def _bettered(self, motion: Motion, horizon: Horizon | None) -> Motion:
        if motion.frame.daylight != "night":
            return motion
        motion = replace(motion, waterline=horizon)
        if sigma_px := self._tracker.steadied_px:
            motion.matrix, motion.sigma_px = self._tracker.matrix, (sigma_px, sigma_px)
            motion.source = "flow" if motion.source == "none" else "aided"
        return motion

    def _close_bin(self) -> None:
        points = self._tracker.points
        points.history[..., :-1] = points.history[..., 1:]
        points.history[..., -1] = points.bin_sums / np.where(
            points.bin_counts > 0, points.bin_counts, math.nan
        )
        points.bin_sums[:] = points.bin_counts[:] = points.growth_per_s[:] = 0
        rows = np.flatnonzero(points.real & (points.period_s == 0))
        if len(rows):
            witnesses = points.group[rows] == 0
            white = ~colour.is_tinged(points.hues(rows))
            points.growth_per_s[rows] = growth.growth_per_s(points.history[rows], witnesses, white)

    def _note_colours(self, picture: Picture, of_listed: bool, of_all: bool) -> None:
        points = self._tracker.points
        # A flash may always fall between judgements.
        wanted = points.real & (of_all | (points.patches < _FIRST_PATCHES))
        if of_listed:
            wanted |= points.group > 0
            wanted[beside_another_target(points)] = False
        if len(rows := np.flatnonzero(wanted & (points.seen_s == self._time_s))):
            patches = colour.patches(picture, points.places[rows], points.width_px[rows])
            points.add_patches(rows, patches, self._time_s)

    def _judge(self, cells: Pixels, monochrome: bool) -> None:
        points, time_s = self._tracker.points, self._time_s
        step_s, self._judged_s = time_s - self._judged_s, time_s
        sorted_ = self._sorter.sort(points, self._horizon, monochrome, time_s, step_s)
        self._grouper.regroup(points, sorted_, self._camera.focal_px, monochrome, time_s)
        self._view = NightView(
            crowded=sorted_.crowded,
            monochrome=monochrome,
            lens=self._lens.judge(points, cells, time_s),
        )

    def update(self, picture: Picture, motion: Motion) -> LightTracks:
        """`motion` is from the picture of the last call to this one."""
        frame, time_s = motion.frame, motion.frame.time_s
        if frame.daylight == "day":
            return _as_tracks([], None, motion)
        size = picture.width, picture.height
        if size != self._camera.size or not 0 < time_s - self._time_s < _LONGEST_GAP_S:
            self._start_afresh(size, time_s - 0.1)
        self._time_s, tracker = time_s, self._tracker
        cells = brightest_in_cells(picture.planes[0])
        spots = find_spots(picture.planes[0], cells, dusk=frame.daylight == "dusk")
        known = motion.expected_horizon or motion.horizon
        if horizon := known or self._horizon:
            spots = self._sorter.without_glints(spots, horizon)
        if self._camera.settings.mask:
            spots = self._off_our_boat(spots)
        tracker.update(spots, motion)
        turn = tracker.matrix if tracker.anchors >= _LEAST_ANCHORS else None
        self._horizon = known or self._dark_horizon.follow(cells, turn, time_s)
        if binning := self._bins.due(time_s):
            self._close_bin()
        if self._colour_checks.due(time_s) and colour.has_colour(picture):
            self._coloured_s = time_s
        monochrome = time_s - self._coloured_s > _COLOUR_LASTS_S
        judging = self._judgements.due(time_s)
        if not monochrome:
            self._note_colours(picture, of_listed=judging, of_all=binning)
        if judging:
            self._judge(cells, monochrome)
        groups = list(self._grouper.groups(tracker.points, time_s))
        return _as_tracks(groups, self._view, self._bettered(motion, self._horizon))
