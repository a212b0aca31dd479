"""Which key frames are searched. Vessels move slowly, so most would change no answer."""

import math
from typing import NamedTuple

from edge.config.settings import Config
from edge.messages.frames import LONGEST_SEARCH_GAP_S, Frame, SearchGaps

# Gaps between searches, in periods of `detector.key_frames_hz`.
_SETTLED_PERIODS, _EMPTY_PERIODS = 3, 5
# Clutter can supply young tracks for ever, so their extra searches come out of an allowance.
# The budget does not hold those back, since the promise of a track in 2 s rests on them.
_ALLOWANCE, _ALLOWANCE_PER_PERIOD = 3.0, 0.1


class Need(NamedTuple):
    """What the tracker holds that a search could change."""

    tracks: bool
    young: bool  # not yet proven
    uncertain: bool  # its place is in doubt, by the camera's motion or its own
    closing: bool  # it grows by more than its boxes' jitter explains


class Attention:
    def __init__(self, config: Config) -> None:
        self._period_s = 1 / config.detector.key_frames_hz
        self._always = config.tracker.search == "every_key_frame"
        self._searched_s = -math.inf
        self._allowance = _ALLOWANCE

    def _is_due(self, gap_s: float, need: Need, least: SearchGaps) -> bool:
        # The key frame nearest to the due time is taken.
        slack_s = self._period_s / 2
        if self._always or need.uncertain:
            return gap_s >= least.urgent_s - slack_s
        if need.closing:
            # Key frames come sooner when the view jumps, which matters only to uncertain tracks.
            return gap_s >= max(0.9 * self._period_s, least.urgent_s - slack_s)
        periods = _SETTLED_PERIODS if need.tracks else _EMPTY_PERIODS
        routine_s = min(periods * self._period_s, LONGEST_SEARCH_GAP_S)
        return gap_s >= max(routine_s, least.routine_s) - slack_s

    def wants(self, frame: Frame, need: Need) -> bool:
        """Asked once for each key frame. At night the light finder looks instead."""
        if frame.daylight == "night" and not self._always:
            return False
        gap_s = frame.time_s - self._searched_s
        allowance = self._allowance + _ALLOWANCE_PER_PERIOD * gap_s / self._period_s
        allowance = min(allowance, _ALLOWANCE)
        if not self._is_due(gap_s, need, frame.search_gaps or SearchGaps()):
            if not need.young or allowance < 1:
                return False
            allowance -= 1
        self._allowance, self._searched_s = allowance, frame.time_s
        return True
