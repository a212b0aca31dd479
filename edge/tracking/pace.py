"""Noticing that targets move far more from frame to frame than the clock allows for.

A time-lapse that claims 30 frames a second does that, and so does a camera with a wrong clock.
"""

import numpy as np

from edge.geometry.arrays import Floats, Mask

_CLOSE_IOU, _MEMORY = 0.6, 40
_LONGEST_STEP_S = 1.0
# Shares of ill-predicted boxes. Real video gives up to a third, and a time-lapse over half.
_RACING_FROM, _RACING_UNTIL = 0.45, 0.1


class _Surprise:
    """The share of recent detections that no track's prediction was close to."""

    def __init__(self, benefit_of_doubt: int) -> None:
        self.share, self._seen = 0.0, benefit_of_doubt

    def note(self, overlaps: Floats) -> None:
        if count := len(overlaps):
            self._seen = min(self._seen + count, _MEMORY + count)
            surprises = int(np.count_nonzero(overlaps < _CLOSE_IOU))
            self.share += (surprises - count * self.share) / self._seen


class Pace:
    def __init__(self, usual_surprise: float) -> None:
        self._usual = usual_surprise
        self._of_all, self._near_tracks = _Surprise(5), _Surprise(8)
        self.factor = 1.0  # how many times faster than the clock the scene seems to run
        self.racing = False  # so much faster that no frame can be spared

    def note(self, overlaps: Floats, near_a_track: Mask, gap_s: float) -> None:
        """For each sure detection, its best overlap with any prediction."""
        self._of_all.note(overlaps)
        excess = min(max((self._of_all.share - self._usual) / self._usual, 0), 1)
        self.factor = max(1.0, _LONGEST_STEP_S / gap_s) ** excess
        # Whitecaps come as a surprise too, but anywhere.
        self._near_tracks.note(overlaps[near_a_track])
        self.racing = self._near_tracks.share > (_RACING_UNTIL if self.racing else _RACING_FROM)
