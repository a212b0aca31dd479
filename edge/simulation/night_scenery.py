"""Everything that shines at night and is not a vessel: the sky, the shore, and the sea itself."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.geometry.arrays import Floats, Pixels
from edge.geometry.horizon import Horizon
from edge.simulation.lamps import GREEN, RED, THRESHOLD_LUX, WHITE, YELLOW

_MAGNITUDE_ZERO_LUX = 2.5e-6
_STARS, _FAINTEST_MAGNITUDE = 260, 4.0  # in the half of the sky that is up
_EXTINCTION_MAGNITUDES = 0.2  # for each air mass
_SHORE_LIGHTS, _TOWNS = 900, 14
# So many of them are dimmed for half of each period, and take this long to dim or to return.
_SHADED, _SHADING_PERIOD_S, _SHADING_TAKES_S = 180, (60, 600), (0.2, 20)


@dataclass(frozen=True)
class Night:
    # The faintest light that shows well clear of the noise. COLREG's ranges assume this of an eye.
    faintest_lux: float = THRESHOLD_LUX
    moon: tuple[float, float] | None = None  # true bearing and elevation, in degrees
    swell_m: float = 1.5  # from trough to crest
    rain: bool = False  # lit by our own lights
    own_lights: bool = True
    monochrome: bool = False
    backdrop: tuple[Pixels, Horizon] | None = None  # a real dark picture, and its horizon


class Points(NamedTuple):
    offsets_m: Floats  # north, east and down from the camera
    lux: Floats
    colours: Floats


NO_POINTS = Points(np.empty((0, 3)), np.empty(0), np.empty((0, 3)))


def joined(sources: list[Points]) -> Points:
    return Points(*map(np.concatenate, zip(*sources, strict=True)))


def directions(bearing_rad: Floats, elevation_rad: Floats) -> Floats:
    level = np.cos(elevation_rad)
    return np.column_stack(
        [level * np.cos(bearing_rad), level * np.sin(bearing_rad), -np.sin(elevation_rad)]
    )


def stars(rng: np.random.Generator) -> Points:
    """Three times as many for each magnitude fainter, and dimmed and reddened when low."""
    sine = rng.uniform(0, 1, _STARS)
    air_masses = 1 / (sine + 0.025 * np.exp(-11 * sine))
    magnitudes = _FAINTEST_MAGNITUDE - rng.exponential(1 / math.log(3), _STARS)
    lux = _MAGNITUDE_ZERO_LUX * 10 ** (-0.4 * (magnitudes + _EXTINCTION_MAGNITUDES * air_masses))
    warmth = (rng.normal(0, 0.2, _STARS) + 0.02 * air_masses)[:, None]
    colours = np.exp(warmth * (-1, 0, 0.7))
    return Points(directions(rng.uniform(0, math.tau, _STARS), np.arcsin(sine)), lux, colours)


class Shore:
    """Towns, and the odd house between them, all round."""

    def __init__(self, rng: np.random.Generator, middle_m: Floats, radius_m: float) -> None:
        towns = rng.uniform(0, math.tau, _TOWNS)
        bearings = rng.choice(towns, _SHORE_LIGHTS) + rng.normal(0, 0.07, _SHORE_LIGHTS)
        bearings[::8] = rng.uniform(0, math.tau, len(bearings[::8]))
        inland_m = rng.exponential(500, _SHORE_LIGHTS)
        self.places_m = directions(bearings, 0 * bearings) * (radius_m + inland_m)[:, None]
        self.places_m[:, :2] += middle_m
        self.places_m[:, 2] = -5 - inland_m * rng.uniform(0, 0.1, _SHORE_LIGHTS)
        palette = np.array([WHITE, YELLOW, RED, GREEN])
        self.colours = palette[rng.choice(4, _SHORE_LIGHTS, p=(0.52, 0.4, 0.05, 0.03))]
        self._candela = rng.lognormal(3.3, 1.2, _SHORE_LIGHTS)
        self._periods_s = rng.uniform(*_SHADING_PERIOD_S, _SHADED)
        self._phases = rng.random(_SHADED)
        quickest, slowest = np.log(_SHADING_TAKES_S)
        self._changes_s = np.exp(rng.uniform(quickest, slowest, _SHADED))
        self._depths = rng.uniform(0.4, 1, _SHADED)

    def candela_at(self, time_s: float) -> Floats:
        """Some are switched, or go behind trees and houses and come out again."""
        past_edge_s = (
            np.abs((time_s / self._periods_s + self._phases) % 1 - 0.5) - 0.25
        ) * self._periods_s
        candela = self._candela.copy()
        candela[:_SHADED] *= 1 - self._depths * (0.5 + past_edge_s / self._changes_s).clip(0, 1)
        return candela


def glitter(
    rng: np.random.Generator,
    bearing_rad: Floats | float,
    width_rad: float,
    count: int,
    lux: Floats | float,
) -> Points:
    """Glints on the water under a bright light. Each frame has others."""
    below_rad = 0.003 + rng.exponential(0.05, count)
    offsets = directions(bearing_rad + rng.normal(0, width_rad, count), -below_rad)
    return Points(offsets, lux * rng.lognormal(0, 0.9, count), np.full((count, 3), WHITE))


class Swell:
    """A narrow band of periods, so that it hides a light almost, but not quite, regularly."""

    def __init__(self, seed: int, height_m: float) -> None:
        rng = np.random.default_rng([seed, 8])
        self._rates = math.tau / (rng.uniform(6, 11) * rng.normal(1, 0.1, 5))
        self._phases = rng.uniform(0, math.tau, 5)
        self._crest_m = height_m / 2

    def rise_m(self, number: int, time_s: float) -> float:
        waves = np.sin(self._rates * time_s + self._phases * (number + 1))
        return self._crest_m * float(waves.sum()) / math.sqrt(len(waves))

    def hides(self, height_m: float, range_m: float, eye_m: float) -> bool:
        """By the next crest, some 60 m nearer than a light that is `height_m` over mean level."""
        return height_m + (eye_m - height_m) * min(60 / range_m, 1) < self._crest_m
