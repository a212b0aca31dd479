"""The detector's time, shared among the cameras of a live run."""

import math
import random

from edge.messages.frames import LONGEST_SEARCH_GAP_S, SearchGaps

# The share of a core that a live detector may take, for all cameras together. From a little under
# it, the gap between searches grows as a steep power of the share.
MOST_DETECTOR_DUTY = 0.35
_EASY_DUTY, _STEEPNESS = 0.8 * MOST_DETECTOR_DUTY, 5
_DUTY_MEMORY_S = 4.0
# A camera with a threat in view is searched this many times as often as one without.
_THREATS_FAVOURED = 2
# Cameras that are held back in step would queue for a slow detector until their frames were gone.
_SCATTER = 0.15
# Tracking asks for about one key frame in this many while nothing is happening.
_UNNOTICED_LOWERING = 3
# The cores are short once searches take this many times their processor time, until they take under
# the second. Beside one camera on one core they take about 1.2.
_SHORT_FROM, _SHORT_UNTIL = 1.8, 1.4
_WORST_SLOWDOWN = 4.0  # so that one stall does not count for much


class SearchBudget:
    """Every camera hears what the detector spends on all of them, so they share one budget.

    When it binds, those that look aft are held back first, and those that see a threat last.
    """

    def __init__(self, rate_hz: float, yaw_deg: float = 0.0) -> None:
        self._period_s = 1 / rate_hz
        self._aft = (1 - math.cos(math.radians(yaw_deg))) / 2
        self._usual_cost_s = 0.0
        self._duty = 0.0
        self._duty_s = -math.inf
        self._slowdown = 1.0
        self.hot = self.cores_are_short = False

    def note_cost(self, seconds: float, slowdown: float = 1.0) -> None:
        self._slowdown += 0.15 * (min(slowdown, _WORST_SLOWDOWN) - self._slowdown)
        limit = _SHORT_UNTIL if self.cores_are_short else _SHORT_FROM
        self.cores_are_short = self._slowdown > limit
        # One slow run is usually a model being compiled for a new shape.
        seconds = min(seconds, 2 * self._usual_cost_s + 0.05)
        self._usual_cost_s += 0.2 * (seconds - self._usual_cost_s)
        self._duty += seconds / _DUTY_MEMORY_S

    def note_falling_behind(self) -> None:
        """Decoding has, which shows sooner than searches do that the cores are short."""
        self._slowdown = max(self._slowdown, _SHORT_FROM)
        self.cores_are_short = True

    @property
    def _least_gap_s(self) -> float:
        gap_s = self._period_s * (self._duty / _EASY_DUTY) ** _STEEPNESS
        gap_s += self._aft * max(gap_s - self._period_s, 0)
        if self.cores_are_short:
            gap_s = max(gap_s, LONGEST_SEARCH_GAP_S / _THREATS_FAVOURED)
        if self.hot:
            gap_s = 2 * max(gap_s, self._period_s)
        return min(gap_s, LONGEST_SEARCH_GAP_S)

    @property
    def lowered_rate_hz(self) -> float | None:
        """The rate, if heat lowers it, or load holds it under what a quiet scene needs."""
        noticed_s = self._period_s * (1.1 if self.hot else _UNNOTICED_LOWERING)
        return 1 / self._least_gap_s if self._least_gap_s > noticed_s else None

    def gaps(self, time_s: float) -> SearchGaps:
        """For a key frame of that time."""
        self._duty *= math.exp((self._duty_s - time_s) / _DUTY_MEMORY_S)
        self._duty_s = time_s
        least_s = self._least_gap_s
        scatter = 1 - random.uniform(0, _SCATTER) if least_s > self._period_s else 1
        return SearchGaps(
            urgent_s=scatter * least_s,
            routine_s=scatter * min(_THREATS_FAVOURED * least_s, LONGEST_SEARCH_GAP_S),
        )
