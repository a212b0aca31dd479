"""What a low-light camera sees of a voyage at night."""

import itertools
import math
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from edge.geometry.arrays import Floats, Pixels
from edge.geometry.earth import NAUTICAL_MILE_M, SEEMING_RADIUS_M, bearing_of, horizon_range_m
from edge.geometry.horizon import Horizon
from edge.simulation import night_scenery as scenery
from edge.simulation.backdrop import smooth_noise
from edge.simulation.lamps import CLEAR_AIR, GREEN, WHITE, lamps_of
from edge.simulation.night_scenery import NO_POINTS, Night, Points, Swell, joined
from edge.simulation.voyage import Vessel, Voyage

_GAMMA = 2.2
_LINEAR = (np.arange(256, dtype=np.float32) / 255) ** _GAMMA
# The faintest light peaks at this share of white, about 30 grey levels, over noise of 2.5.
_FAINTEST_PEAK, _NOISE_GREY = 0.009, 2.5
_BLUR_PX = 0.9
_TWINKLE = 0.15  # the spread of the logarithm of each light's flux, from frame to frame
_FADE_PER_M = 0.15
_SKY_SIZE = 480, 270
_MOON_RAD = math.radians(0.52)
_SHORE_M = 3000.0
_STAMP_STEPS = np.arange(-4, 5)
_PHASES = 16  # places within a pixel, each way, at which a small light's shape is kept
_SHRINK = 4  # of the backdrop, which has no detail


def _spread(squared_px: Floats) -> Floats:
    """A lens's sharp core, and the halo that makes a bright light bloom."""
    # Far out the core is nothing, and subnormal numbers are slow.
    core = np.exp(np.maximum(squared_px / (-2 * _BLUR_PX**2), -40))
    widening = 1 + squared_px / 2
    share: Floats = core + 0.02 / (widening * np.sqrt(widening))
    return share


@cache
def _stamp_shapes() -> Floats:
    """For a peak of 1, by the light's phase down and across."""
    apart_px = _STAMP_STEPS + 0.5 - (np.arange(_PHASES)[:, None] + 0.5) / _PHASES
    squared_px = apart_px[:, None, :, None] ** 2 + apart_px[None, :, None, :] ** 2
    return _spread(squared_px).reshape(_PHASES, _PHASES, -1).astype(np.float32)


def shine(image: Pixels, places: Floats, peaks: Floats, disc_px: float = 0) -> None:
    """A few lights that add up, and bloom as widely as they are bright."""
    if not len(places):
        return
    reach = min(4 + disc_px + 5 * float(peaks.max()) ** (1 / 3), 60)
    left, top = np.maximum(places.min(axis=0) - reach, 0).astype(int)
    right, bottom = (places.max(axis=0) + reach + 1).astype(int)
    part = image[top:bottom, left:right]
    x, y = places.T.astype(np.float32)[..., None]
    across = np.arange(left + 0.5, left + part.shape[1], dtype=np.float32) - x
    down = np.arange(top + 0.5, top + part.shape[0], dtype=np.float32) - y
    squared_px = down[:, :, None] ** 2 + across[:, None, :] ** 2
    if disc_px:
        squared_px = np.maximum(np.sqrt(squared_px) - disc_px, 0) ** 2
    added = _spread(squared_px).reshape(len(places), -1).T @ peaks.astype(np.float32)
    linear = cv2.LUT(part, _LINEAR) + added.reshape(part.shape)
    part[:] = 255 * np.minimum(linear, 1) ** (1 / _GAMMA)


def _plain_sky(rng: np.random.Generator, moonlit: bool) -> tuple[Pixels, Horizon]:
    """On some nights the horizon shows, and on others it is lost in the noise."""
    sea = rng.uniform(3, 7)
    grey = sea + 0.5 * smooth_noise(rng, _SKY_SIZE, (60, 8))
    grey[: _SKY_SIZE[1] // 2] += rng.uniform(0, 6) + 3 * moonlit
    return cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2BGR), Horizon(_SKY_SIZE[1] / 2, 0)


class NightRenderer:
    def __init__(self, voyage: Voyage, night: Night | None = None) -> None:
        self._voyage = voyage
        self._night = night = night or Night(moon=(voyage.heading_deg - 21, 9))
        self._rng = rng = np.random.default_rng([voyage.seed, 7])
        self._backdrop = night.backdrop or _plain_sky(rng, night.moon is not None)
        self._stars = scenery.stars(rng)
        self._swell = Swell(voyage.seed, night.swell_m)
        start_m, end_m = (voyage.pose(s).position_m for s in (0, voyage.duration_s))
        radius_m = _SHORE_M + math.dist(start_m, end_m) / 2
        self._shore = scenery.Shore(rng, (start_m + end_m) / 2, radius_m) if voyage.coast else None
        width, height = voyage.model.size
        noise = rng.normal(0, _NOISE_GREY, (height + 64, width + 64, 1)).round()
        noise = noise + rng.integers(-1, 2, (*noise.shape[:2], 3))
        self._noise = [(sign * noise).clip(0).astype(np.uint8) for sign in (1, -1)]
        self._linear = np.empty(3 * width * height, np.float32)  # where small lights are added up
        self._hot = rng.integers(height, size=12), rng.integers(width, size=12)
        haze = max(1, 24_000 / voyage.visibility_m)
        self._extinction_per_m = -haze * math.log(CLEAR_AIR) / NAUTICAL_MILE_M

    def _lux(self, candela: Floats | float, range_m: Floats | float) -> Floats:
        lux: Floats = candela * np.exp(-self._extinction_per_m * range_m) / range_m**2
        return lux

    def _background(self, roll_deg: float, pitch_deg: float, heading_deg: float) -> Pixels:
        model, (picture, its_line) = self._voyage.model, self._backdrop
        (width, height), line = model.size, model.horizon(roll_deg, pitch_deg)
        scale = picture.shape[1] / (width / _SHRINK)
        turn = its_line.angle_rad - line.angle_rad
        cos, sin = scale * math.cos(turn), scale * math.sin(turn)
        to_picture = np.array([[cos, -sin], [sin, cos]])
        yaw_rad = math.radians(heading_deg - self._voyage.heading_deg)
        x = picture.shape[1] / 2 + yaw_rad * model.focal_px * scale / _SHRINK
        middle = np.array([width / 2, line.left_y + line.slope * width / 2]) / _SHRINK
        shift = (x, its_line.left_y + its_line.slope * x) - to_picture @ middle
        small = cv2.warpAffine(
            picture,
            np.column_stack([to_picture, shift]),
            (width // _SHRINK, -(-height // _SHRINK)),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )
        wide = cv2.resize(small, (width, len(small)), interpolation=cv2.INTER_NEAREST)
        return wide.repeat(_SHRINK, axis=0)[:height]

    def lights_of(self, number: int, vessel: Vessel, eye_m: Floats, time_s: float) -> Points:
        """Those that show, past their screens, the swell and the bulge of the earth."""
        offset_m = vessel.position_m(time_s) - eye_m[:2]
        course = math.radians(vessel.course_at_deg(time_s))
        cos, sin, rise_m = math.cos(course), math.sin(course), self._swell.rise_m(number, time_s)
        aspect_deg = bearing_of(-offset_m) - math.degrees(course)
        rows = []
        for lamp in lamps_of(vessel.kind, vessel.length_m, vessel.seed, vessel.speed_kn > 0):
            forward_m, across_m, height_m = lamp.place_m
            north = offset_m[0] + forward_m * cos - across_m * sin
            east = offset_m[1] + forward_m * sin + across_m * cos
            range_m = max(math.hypot(north, east), 1)
            height_m += rise_m * min(1, 30 / vessel.length_m)
            share = lamp.share_shown(aspect_deg, time_s + vessel.seed)
            if not share or self._swell.hides(height_m, range_m, -eye_m[2]):
                continue
            if range_m < horizon_range_m(max(height_m, 0.1)) + horizon_range_m(-eye_m[2]):
                down = range_m**2 / (2 * SEEMING_RADIUS_M) - eye_m[2] - height_m
                # A lamp's beam is flat, so it fades and returns as its vessel pitches.
                lux = self._lux(share * lamp.candela, range_m) * math.exp(_FADE_PER_M * rise_m)
                rows.append((north, east, down, lux, *lamp.colour))
        table = np.array(rows, float).reshape(-1, 7)
        return Points(table[:, :3], table[:, 3], table[:, 4:])

    def _reflections(self, lights: Points) -> Points:
        rows = np.flatnonzero(lights.lux > 100 * self._night.faintest_lux).repeat(4)
        if not len(rows):
            return NO_POINTS
        bearings_rad = np.arctan2(lights.offsets_m[rows, 1], lights.offsets_m[rows, 0])
        glints = scenery.glitter(self._rng, bearings_rad, 0.002, len(rows), lights.lux[rows] / 100)
        return glints._replace(colours=lights.colours[rows])

    def _may_show(self, vessel: Vessel, eye_m: Floats, to_world: Floats, time_s: float) -> bool:
        across_m, _, ahead_m = (vessel.position_m(time_s) - eye_m[:2]) @ to_world[:2]
        # Half as wide again as the picture, for roll and distortion.
        slope = 0.75 * self._voyage.model.size[0] / self._voyage.model.focal_px
        return bool(abs(across_m) - vessel.length_m < slope * (ahead_m + vessel.length_m))

    def _clutter(self, eye_m: Floats, time_s: float) -> Iterator[Points]:
        yield self._stars
        if self._shore:
            offsets_m, candela = self._shore.places_m - eye_m, self._shore.candela_at(time_s)
            lux = self._lux(candela, np.sqrt(offsets_m[:, 0] ** 2 + offsets_m[:, 1] ** 2))
            yield Points(offsets_m, lux, self._shore.colours)
        if moon := self._night.moon:
            glint_lux = 2 * self._night.faintest_lux
            yield scenery.glitter(self._rng, math.radians(moon[0]), 0.025, 90, glint_lux)

    def _in_picture(self, sources: list[Points], to_world: Floats) -> list[tuple[Floats, Floats]]:
        """For each source, its places in pixels, and its peaks as linear colours; white is 1."""
        points = joined(sources)
        rays = points.offsets_m @ to_world
        rows = np.flatnonzero(rays[:, 2] > 0.3 * (np.abs(rays[:, 0]) + np.abs(rays[:, 1])))
        places = self._voyage.model.pixels(rays[rows])
        flux = points.lux[rows] * self._rng.lognormal(0, _TWINKLE, len(rows))
        peaks = (flux * _FAINTEST_PEAK / self._night.faintest_lux)[:, None] * points.colours[rows]
        (x, y), (width, height) = places.T, self._voyage.model.size
        shown = (x > 5) & (x < width - 5) & (y > 5) & (y < height - 5)
        shown &= np.maximum.reduce(peaks.T) > _FAINTEST_PEAK / 10
        places, peaks = places[shown], peaks[shown]
        firsts = np.cumsum([0, *(len(source.lux) for source in sources)])
        bounds = itertools.pairwise(np.searchsorted(rows[shown], firsts).tolist())
        return [(places[first:last], peaks[first:last]) for first, last in bounds]

    def _moon(self) -> Points:
        if not self._night.moon:
            return NO_POINTS
        towards = scenery.directions(*np.radians(self._night.moon)[:, None])
        return Points(towards, np.array([2e3 * self._night.faintest_lux]), np.array([WHITE]))

    def _stamp(self, image: Pixels, places: Floats, peaks: Floats) -> None:
        """Many small lights at once."""
        if not len(places):
            return
        corners, phases = np.divmod((places * _PHASES).astype(int), _PHASES)
        added = peaks.astype(np.float32)[:, :, None] * _stamp_shapes()[*phases.T[::-1], None]
        width = image.shape[1]
        offsets = 3 * (_STAMP_STEPS[:, None] * width + _STAMP_STEPS).ravel() + np.arange(3)[:, None]
        samples = (3 * (corners[:, 1] * width + corners[:, 0])[:, None, None] + offsets).ravel()
        flat = image.reshape(-1)
        self._linear[samples] = cv2.LUT(flat.take(samples), _LINEAR).ravel()
        np.add.at(self._linear, samples, added.ravel())
        flat[samples] = cv2.convertScaleAbs(
            cv2.pow(self._linear.take(samples), 1 / _GAMMA), alpha=255
        ).ravel()

    def _own_boat(self, image: Pixels) -> None:
        """Our sidelight's gleam on the pulpit, and the rain that it lights."""
        height, width = image.shape[:2]
        if self._night.own_lights:
            for place, colour in (((0.62, 0.66), GREEN), ((0.45, 0.8), WHITE)):
                peak = 0.4 * self._rng.lognormal(0, 0.05) * np.array([colour])
                shine(image, np.array([place]) * (width, height), peak)
        for x, y, length, grey in self._rng.random((40 * self._night.rain, 4)).tolist():
            start = int(x * width), int(y * height)
            end = start[0] + int(8 * length**2), start[1] + int(25 * length**2)
            cv2.line(image, start, end, [30 + 90 * grey] * 3, 1, cv2.LINE_AA)
        image[self._hot] = 90

    def frame(self, time_s: float) -> Pixels:
        voyage, pose = self._voyage, self._voyage.pose(time_s)
        to_world, eye_m = voyage.eye(pose)
        image = self._background(pose.roll_deg, pose.pitch_deg, pose.heading_deg)
        vessels = [
            self.lights_of(number, vessel, eye_m, time_s)
            for number, vessel in voyage.present(time_s)
            if self._may_show(vessel, eye_m, to_world, time_s)
        ]
        clutter = joined([*self._clutter(eye_m, time_s), *map(self._reflections, vessels)])
        small, moon, *lit = self._in_picture([clutter, self._moon(), *vessels], to_world)
        self._stamp(image, *small)
        shine(image, *moon, disc_px=_MOON_RAD / 2 * voyage.model.focal_px)
        for lights in lit:
            shine(image, *lights)
        self._own_boat(image)
        top, left = self._rng.integers(64, size=2)
        up, down = (each[top:, left:][: image.shape[0], : image.shape[1]] for each in self._noise)
        cv2.subtract(cv2.add(image, up, image), down, image)
        if self._night.monochrome:
            return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        return image
