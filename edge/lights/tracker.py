"""Following each point of light from frame to frame, through roll and through darkness."""

import math

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Mask
from edge.geometry.assignment import pair
from edge.geometry.camera import CameraModel
from edge.lights import growth, rhythm
from edge.lights.points import TRUE_PX, Points, as_complex
from edge.lights.spots import NO_SPOTS, Spots
from edge.lights.turning import Turn, fit_turn
from edge.messages.motion import Motion

_MOST_POINTS, _MOST_ANCHORS = 500, 24
# Lit for this long on end, it is no raindrop, glint or short flash.
_STEADY_S = 2.4
# Longer than a swell hides a light, and than most marks are dark.
_LONGEST_DARK_S = 15.0
_MOST_DOUBT = 0.03  # of the picture's width
_GATE_PX = 2.5
_WANDER_RAD_PER_S = 0.0012  # of a hidden light, from where it is expected
_UNKNOWN_RATE_RAD_PER_S = 0.015  # of a new light, until its own rate is known
# A light that stays within this of one pixel while the picture moves by that is on our own boat.
_PINNED_PX, _MOVED_PX = 0.8, 4.0
_SHARPNESS_MEMORY_S, _FLUX_MEMORY_S, _CLUTTER_MEMORY_S = 2.5, 1.0, 2.0
_RATE_MEMORY_S = 1.5, 4.0  # of a new light, and of an old one
# Clutter is the count of fleeting lights within this angle. More than a few is glitter.
_CLUTTER_RAD, _GLITTER_CLUTTER = math.radians(1.5), 0.4
_SWING_S = 1.5  # about a quarter of a roll
_JUMP, _LARGEST_JUMP = 0.9, 2.2  # in the logarithm of flux: another lamp has come into its sector


def _apart_px(some: Floats, others: Floats) -> Floats:
    apart: Floats = np.abs(as_complex(some)[:, None] - as_complex(others))
    return apart


class PointTracker:
    def __init__(self, camera: CameraModel, time_s: float) -> None:
        self._camera = camera
        self.points = Points.born(NO_SPOTS, 0, time_s)
        self._next_id = 1
        self._time_s = time_s
        self.step_s = 0.1
        self.matrix = np.eye(3)  # how the picture moved in the last step
        self.steadied_px: float | None = None  # its error, if fixed lights showed it
        self.anchors = 0  # how many lights agreed on it

    def _guess(self, motion: Motion, step_s: float) -> Floats:
        if motion.source != "none":
            return motion.matrix
        # A boat goes on swinging as she was.
        carried = min(step_s / self.step_s, 2) * math.exp(-step_s / _SWING_S)
        guess: Floats = np.eye(3) + (self.matrix - np.eye(3)) * carried
        return guess

    def _anchors(self) -> tuple[Ints, Floats]:
        """The lights that best show how the camera turns, and how far each is trusted."""
        points = self.points
        bright = np.exp(points.log_flux.clip(-2, 2))
        trust = (0.05 + points.lit_for_s.clip(0, 3) / 3) * bright / (1 + points.miss_px) ** 2
        trust /= 1 + 2 * points.clutter / bright
        lately = self._time_s - points.seen_s < _SWING_S
        trust *= lately & ~points.pinned & (points.sharpness < 0.5)
        rows = np.argsort(-trust)[:_MOST_ANCHORS]
        rows = rows[trust[rows] > trust.max(initial=0) / 100]
        return rows, trust[rows]

    def _turn(self, expected: Floats, spots: Spots, free: Mask, sigma_px: float) -> Turn | None:
        points, (rows, trust) = self.points, self._anchors()
        self.steadied_px = None
        gates_px = 2.5 * sigma_px + _GATE_PX + points.doubt_px[rows, None]
        costs = _apart_px(expected[rows], spots.places[free]) / gates_px
        costs += (np.abs(points.log_flux[rows, None] - spots.log_flux[free]) / 1.3) ** 2
        chosen, columns = pair(costs, 1.1)
        rows, trust, found = rows[chosen], trust[chosen], spots.places[free][columns]
        # What has never left its pixel may be our own, and would say that nothing moves.
        moved = points.has_moved[rows] | (
            np.abs(as_complex(found - points.rest[rows])) > _PINNED_PX
        )
        trust = trust * np.where(moved, 1, 0.02)
        if not len(rows):
            return None
        turn = fit_turn(self._camera, expected[rows], found, trust, sigma_px + 1)
        fixed = turn.agreed & points.steady[rows] & (points.group[rows] == 0) & moved
        if fixed.sum() >= 3 and np.ptp(found[fixed, 0]) > self._camera.size[0] / 4:
            self.steadied_px = 0.05 + turn.scatter_px / math.sqrt(fixed.sum())
        return turn

    def _match(self, spots: Spots, free: Mask, sigma_px: float) -> tuple[Ints, Ints]:
        points = self.points
        young = points.lit_for_s < 1.0
        gates = _GATE_PX + points.width_px / 2 + points.doubt_px + 2 * sigma_px
        gates += young * _UNKNOWN_RATE_RAD_PER_S * self._camera.focal_px * self.step_s
        gates += 0.5 * np.abs(as_complex(points.velocities)) * self.step_s
        costs = _apart_px(points.places, spots.places) / gates[:, None]
        costs[costs > 1] = np.inf
        unlike = np.abs(points.log_flux[:, None] - spots.log_flux)
        largest = np.where(points.doubt_px > 2 * _GATE_PX, _JUMP, _LARGEST_JUMP)[:, None]
        costs += np.where(unlike < largest, 0.25 * unlike, np.inf)
        # A light that has just been seen has first claim, and one that has proved itself next.
        dark = self._time_s - points.seen_s > 2.5 * self.step_s
        costs += (0.3 * dark + 0.15 * young)[:, None]
        costs[points.pinned[:, None] == free] = np.inf
        return pair(costs, 1.5)

    def _end_flashes(self) -> None:
        points = self.points
        dark_s = self._time_s - points.seen_s
        # One missed frame is noise.
        ended = (dark_s > 1.5 * self.step_s) & np.isfinite(points.lit_since_s)
        for row in np.flatnonzero(ended & (points.seen_s > points.lit_since_s)).tolist():
            flashes = points.flashes[row]
            flashes[:-1] = flashes[1:]
            flashes[-1] = points.lit_since_s[row], points.seen_s[row]
            if np.isfinite(flashes[-3, 0]):
                period_s = rhythm.period_s(flashes, self.step_s)
                # One flash lost behind a wave does not make a mark a vessel.
                if period_s or points.steady[row]:
                    points.period_s[row] = period_s
        points.lit_since_s[ended] = math.nan
        points.period_s[points.seen_s - points.lit_since_s > points.period_s] = 0

    def _see(self, rows: Ints, spots: Spots) -> None:
        points, time_s = self.points, self._time_s
        gap_s = time_s - points.seen_s[rows]
        lit_s = points.lit_for_s[rows] = points.lit_for_s[rows] + self.step_s
        gain = 1 / (lit_s.clip(*_RATE_MEMORY_S) + gap_s + points.doubt_px[rows])
        misses = spots.places - points.places[rows]
        points.velocities[rows] += misses * gain[:, None]
        # Stars do not move, which settles what is the camera's turning and what a light's own.
        points.velocities[points.aloft & (points.group == 0)] *= 0.5
        miss_px = np.where(gap_s < 2.5 * self.step_s, np.hypot(*misses.T), points.miss_px[rows])
        points.places[rows] = spots.places
        points.doubt_px[rows] = 0
        points.seen_s[rows] = time_s
        points.lit_since_s[rows] = np.fmin(points.lit_since_s[rows], time_s)
        lasting = time_s - points.lit_since_s[rows] > _STEADY_S
        points.steady[rows] |= lasting & (points.miss_px[rows] < TRUE_PX)
        levels = np.column_stack([spots.log_flux, spots.log_wide, spots.log_halo, spots.log_glow])
        known = np.isfinite(levels)
        points.bin_sums[rows, : growth.SPREAD] += np.where(known, levels, 0)
        points.bin_counts[rows, : growth.SPREAD] += known
        weight = self.step_s / (np.minimum(lit_s, _FLUX_MEMORY_S) + self.step_s)
        points.log_flux[rows] += (spots.log_flux - points.log_flux[rows]) * weight
        points.width_px[rows] += (spots.width_px - points.width_px[rows]) * weight
        points.miss_px[rows] += (miss_px - points.miss_px[rows]) * weight
        weight = self.step_s / (np.minimum(lit_s, _SHARPNESS_MEMORY_S) + self.step_s)
        points.sharpness[rows] += (spots.sharp - points.sharpness[rows]) * weight
        left = rows[np.hypot(*(spots.places - points.rest[rows]).T) > _PINNED_PX]
        points.rest[left] = points.swept[left] = points.places[left]
        points.has_moved[left] = True
        points.pinned[left] = False

    def update(self, spots: Spots, motion: Motion) -> None:
        points, time_s = self.points, motion.frame.time_s
        step_s = max(time_s - self._time_s, 1e-3)
        guess, sigma_px = self._guess(motion, step_s), max(motion.sigma_px)
        self._time_s, self.step_s = time_s, step_s
        apart_px = _apart_px(points.rest[points.pinned], spots.places)
        free = apart_px.min(axis=0, initial=np.inf) > 2 * _PINNED_PX
        expected = geometry.moved_points(points.places + points.velocities * step_s, guess)
        turn = self._turn(expected, spots, free, sigma_px)
        self.matrix = turn.matrix @ guess if turn else guess
        if turn:
            expected = geometry.moved_points(expected, turn.matrix)
            sigma_px = min(
                sigma_px, turn.scatter_px + sigma_px / max(turn.agreed.sum(), 1) ** 2 / 2
            )
        points.swept = geometry.moved_points(points.swept, self.matrix)
        self._pin(spots, free)
        points.places = np.where(points.pinned[:, None], points.rest, expected)
        rows, columns = self._match(spots, free, sigma_px)
        wander_px = _WANDER_RAD_PER_S * self._camera.focal_px * step_s
        # One light shows nothing of roll, and two show little.
        self.anchors = int(turn.agreed.sum()) if turn else 0
        points.doubt_px += wander_px + max(motion.sigma_px) / (2 + 3 * self.anchors**3)
        points.doubt_px = points.doubt_px.clip(0, _MOST_DOUBT * self._camera.size[0])
        self._see(rows, spots.only(columns))
        self._end_flashes()
        self._renew(spots, columns)
        self._note_clutter()

    def _pin(self, spots: Spots, free: Mask) -> None:
        """Marks the points that stay on their pixels as the world goes by, and their spots."""
        points = self.points
        swept_px = np.hypot(*(points.swept - points.rest).T)
        hot = (points.sharpness > 0.8) & (points.lit_for_s > 0)
        rows = np.flatnonzero(~points.pinned & ~points.has_moved & ((swept_px > _MOVED_PX) | hot))
        if not len(rows):
            return
        chosen, columns = pair(_apart_px(points.rest[rows], spots.places), _PINNED_PX / 2)
        points.pinned[rows[chosen]] = True
        free[columns] = False

    def _renew(self, spots: Spots, matched: Ints) -> None:
        points = self.points
        # Among glints, whatever waited would soon be taken for another.
        clear = (points.lit_for_s > 0) & (points.clutter < _GLITTER_CLUTTER)
        awaited = clear | (points.steady & (points.miss_px < TRUE_PX))
        patience_s = np.where(awaited, _LONGEST_DARK_S, 1.5 * self.step_s)
        dark_s = self._time_s - points.seen_s
        across, down = np.abs(points.places / self._camera.size - 0.5).T
        kept = (dark_s < patience_s) & (np.maximum(across, down) < 0.7)
        if len(kept) > _MOST_POINTS:
            kept[np.argsort(dark_s - 100 * points.steady)[_MOST_POINTS:]] = False
        if not kept.all():
            points.keep(kept)
        new = np.ones(len(spots.places), bool)
        new[matched] = False
        if new.any():
            points.extend(Points.born(spots.only(new), self._next_id, self._time_s))
            self._next_id += int(new.sum())

    def _note_clutter(self) -> None:
        """Among glints that come and go, chance alone makes some seem to last."""
        points = self.points
        brief = points.seen_s - points.lit_since_s < 1.5 * self.step_s
        fleeting = points.places[(points.seen_s == self._time_s) & brief & ~points.steady]
        apart_px = _apart_px(points.places, fleeting)
        around = ((apart_px > 0) & (apart_px < _CLUTTER_RAD * self._camera.focal_px)).sum(axis=1)
        weights = np.where(points.lit_for_s > 0, min(self.step_s / _CLUTTER_MEMORY_S, 1), 1)
        points.clutter += (around - points.clutter) * weights
