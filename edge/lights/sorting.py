"""Which of the points of light may be a vessel's."""

import math
from typing import NamedTuple

import numpy as np

from edge.geometry.arrays import Floats, Ints, Mask
from edge.geometry.camera import CameraModel
from edge.geometry.horizon import Horizon
from edge.lights import colour
from edge.lights.points import Points
from edge.lights.spots import Spots
from edge.messages.coverage import COLUMNS
from edge.messages.tracks import LightColour

# A white light this high is a star, or is on a mast so near that it would have been seen to come.
_HIGHEST_RAD = math.radians(2.0)
# A light lower than water at this range is a glint, unless it is bright.
_NEAR_M, _LEVEL_ERROR_RAD = 250.0, math.radians(0.7)
_BRIGHT_LOG_FLUX = math.log(3.0)
_REFLECTION_SLANT = 0.2  # from straight down the picture, as we roll
_MOON_RAD = math.radians(0.45)
_SHARP_SPOT_PX = 7
_MOST_CLUTTER = 2.5
_MEMORY_S = 2.0
# A sector is a lit shore if lights fill so many of these slots in it and its two neighbours.
_SLOT_RAD, _MOST_SLOTS, _MOST_SLOTS_IN_ALL = math.radians(0.7), 7, 18
_CROWDED_FOR_S = 15.0
# Closing at this share of the range each second, a light is listed whatever it is among.
_APPROACHING_PER_S = 1 / 180
# It must go on for so long, since a light that comes out from behind something soon stops growing.
_APPROACHING_FOR_S = 3.5
# For a flux of 1: a small yacht's sidelight closing at 22 knots, or a launch's lights at 50.
_FASTEST_PER_S = 0.03
# It takes so many times as long if it is faster than that, and if a lit shore is in view.
_DOUBT_OF_SPEED, _DOUBT_OF_SHORE = 2.5, 2.0


class Sorted(NamedTuple):
    listed: Mask
    crowded: list[bool]


class Sorter:
    def __init__(self, camera: CameraModel) -> None:
        self._camera = camera
        self._lowest_rad = -camera.height_m(0, 0) / _NEAR_M - _LEVEL_ERROR_RAD
        self._crowded_s = np.full(COLUMNS, -math.inf)

    def _elevations_rad(self, places: Floats, horizon: Horizon) -> Floats:
        x, y = self._camera.undistorted(places).T
        heights: Floats = (horizon.y_at(x) - y) * math.cos(horizon.angle_rad)
        return heights / self._camera.focal_px

    def without_glints(self, spots: Spots, horizon: Horizon) -> Spots:
        """Those that are plainly on the near water are not worth following."""
        low = self._elevations_rad(spots.places, horizon) < self._lowest_rad - _HIGHEST_RAD
        return spots.only(~low | (spots.log_flux > _BRIGHT_LOG_FLUX - 1))

    def _note_heights(self, points: Points, horizon: Horizon, step_s: float) -> None:
        heights = self._elevations_rad(points.places, horizon)
        before = np.where(np.isnan(points.elevation_rad), heights, points.elevation_rad)
        points.elevation_rad = before + (heights - before) * min(step_s / _MEMORY_S, 1)

    def _in_the_sky(self, points: Points, real: Mask, across: Floats, down: Floats) -> Mask:
        """`across` and `down` are from each real light to each other."""
        # With no horizon to go by: the sea is under the lowest stars, so all others are stars.
        under = down > np.maximum(np.abs(across), _HIGHEST_RAD * self._camera.focal_px)
        under &= np.abs(across) > _REFLECTION_SLANT * down  # but not its own reflection
        heights = points.elevation_rad[real]
        high = np.where(np.isnan(heights), under.sum(axis=1) >= 2, heights > _HIGHEST_RAD)
        widest_px = max(_MOON_RAD * self._camera.focal_px, _SHARP_SPOT_PX)
        moon = (points.width_px[real] > widest_px) & ~(heights < _MOON_RAD / 2)
        sky: Mask = high | (moon & (points.lit_for_s[real] < 5))
        return sky

    def _on_the_water(
        self, points: Points, real: Mask, colours: Ints, across: Floats, down: Floats
    ) -> Mask:
        """Glints and reflections."""
        heights, log_flux = points.elevation_rad[real], points.log_flux[real]
        faint = log_flux < _BRIGHT_LOG_FLUX
        above = (np.abs(across) < points.width_px[real] - _REFLECTION_SLANT * down) & (down < 0)
        mirrored = above & (colours[:, None] & colours > 0) & (log_flux > log_flux[:, None])
        wet: Mask = faint & (heights < self._lowest_rad)
        wet |= mirrored.any(axis=1) & (heights < -_LEVEL_ERROR_RAD / 2)
        wet |= faint & (points.clutter[real] > _MOST_CLUTTER)
        return wet

    def _crowded(self, x: Floats, time_s: float) -> Mask:
        slot_px, width = _SLOT_RAD * self._camera.focal_px, self._camera.size[0]
        slots = np.unique(x.clip(0, width - 1) // slot_px) * slot_px
        counts = np.bincount((slots * COLUMNS // width).astype(int), minlength=COLUMNS)
        many = np.convolve(counts, (1, 1, 1), "same") >= _MOST_SLOTS
        self._crowded_s[(many | (len(slots) >= _MOST_SLOTS_IN_ALL)) & (counts > 0)] = time_s
        return self._still_crowded(time_s)

    def _still_crowded(self, time_s: float) -> Mask:
        crowded: Mask = time_s - self._crowded_s < _CROWDED_FOR_S
        return crowded

    def _columns(self, points: Points) -> Ints:
        columns = points.places[:, 0] * (COLUMNS / self._camera.size[0])
        return columns.astype(int).clip(0, COLUMNS - 1)

    def _note_approaches(self, points: Points, afloat: Mask, time_s: float, step_s: float) -> None:
        nearing = afloat & (points.growth_per_s > _APPROACHING_PER_S)
        too_fast = points.growth_per_s > _FASTEST_PER_S * np.exp(points.log_flux / 2)
        doubt = np.where(too_fast, _DOUBT_OF_SPEED, 1)
        if nearing.any() and (crowded := self._still_crowded(time_s)).any():
            doubt *= _DOUBT_OF_SHORE
            # A vessel three minutes off is nearer than the shore, and outshines much of it.
            faint = points.log_flux < np.median(points.log_flux[afloat])
            nearing &= ~(faint & crowded[self._columns(points)])
        change_s = np.where(nearing, step_s / doubt, -step_s / 4)
        points.nearing_s = (points.nearing_s + change_s).clip(0, 2 * _APPROACHING_FOR_S)
        points.approached = points.nearing_s > _APPROACHING_FOR_S * ~points.approached

    def sort(
        self,
        points: Points,
        horizon: Horizon | None,
        monochrome: bool,
        time_s: float,
        step_s: float,
    ) -> Sorted:
        if horizon:
            self._note_heights(points, horizon, step_s)
        real = points.real
        colours = np.full(real.sum(), LightColour.UNKNOWN)
        if not monochrome:
            colours = colour.plain_colours(points.hues(real))
        x, y = points.places[real].T
        across, down = x - x[:, None], y - y[:, None]
        afloat, coloured = real.copy(), real.copy()
        afloat[real] = ~self._on_the_water(points, real, colours, across, down)
        self._note_approaches(points, afloat, time_s, step_s)
        points.aloft[real] |= self._in_the_sky(points, real, across, down)
        points.aloft &= ~(np.abs(points.elevation_rad) < _MOON_RAD / 2)
        coloured[real] = (colours & (LightColour.WHITE | LightColour.UNKNOWN)) == 0
        afloat &= ~points.aloft | coloured | points.approached
        # A ferry's many lights do not make a shore.
        counted = afloat & (points.group == 0)
        counted[np.unique(points.group, return_index=True)[1]] = True
        crowded = self._crowded(points.places[counted & afloat, 0], time_s)
        in_picture = ((points.places > 0) & (points.places < self._camera.size)).all(axis=1)
        return Sorted(
            listed=afloat & in_picture & (~crowded[self._columns(points)] | points.approached),
            crowded=crowded.tolist(),
        )
