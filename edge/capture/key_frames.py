"""Which frames are tracked, and which of those may go to the detector."""

import math
from collections import deque

import cv2

from edge.geometry.arrays import Pixels
from edge.messages.picture import Picture
from edge.messages.tracks import TimeLapse

# A mean change of this share of the picture's contrast is more than tracks can coast through.
_JUMP = 0.2
_LEAST_CONTRAST = 10  # grey levels
_RESTLESS_S = 3.0  # after a jump


class _LastView:
    """The last frame that was chosen, to compare later ones with."""

    def __init__(self) -> None:
        self.time_s = -math.inf
        self._glimpse: Pixels | None = None

    def remember(self, time_s: float, picture: Picture) -> None:
        self.time_s = time_s
        self._glimpse = picture.glimpse

    def has_jumped(self, picture: Picture) -> bool:
        if self._glimpse is None:
            return True
        change = cv2.norm(picture.glimpse, self._glimpse, cv2.NORM_L1) / self._glimpse.size
        if change <= _JUMP * _LEAST_CONTRAST:
            return False
        return change > _JUMP * float(cv2.meanStdDev(self._glimpse)[1].item())


class TrackedFrames:
    """Frames at a steady rate, and any on which the view jumps."""

    def __init__(self, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self._last = _LastView()
        self._previous_s = self._due_s = -math.inf
        self._jumped_s = -math.inf
        self.take_all = False

    def needed_hz(self) -> float:
        """Infinite while any frame may turn out to be wanted."""
        restless = self._previous_s < self._jumped_s + _RESTLESS_S
        return math.inf if self.take_all or restless else self.rate_hz

    def includes(self, time_s: float, picture: Picture) -> bool:
        period_s = 1 / self.rate_hz
        step_s = (time_s - self._previous_s) / (1 + picture.undecoded_before)
        self._previous_s = time_s
        # The frame nearest to each due time is taken, so that 15 a second also give 10.
        on_beat = abs(self._due_s - time_s) < 1.5 * period_s
        early = on_beat and time_s + 0.45 * step_s < self._due_s
        if early and not self.take_all and not self._last.has_jumped(picture):
            return False
        if early:
            self._jumped_s = time_s
        self._due_s = (self._due_s if on_beat and not early else time_s) + period_s
        self._last.remember(time_s, picture)
        return True


class KeyFrames:
    """The frames that tracking may have searched: at a steady rate, and sooner after a jump."""

    def __init__(self, rate_hz: float) -> None:
        self._period_s = 1 / rate_hz
        self._last = _LastView()
        self.take_all = False

    def is_key(self, time_s: float, picture: Picture) -> bool:
        early = time_s - self._last.time_s < 0.95 * self._period_s and not self.take_all
        if early and not self._last.has_jumped(picture):
            return False
        self._last.remember(time_s, picture)
        return True


class TimeLapses:
    """Has every frame of a file taken while tracking says that it is a time-lapse.

    Capture runs ahead of tracking by up to a ring of frames, so it heeds only what was said that
    long ago. The choice of frames then does not depend on which process is the faster.
    """

    def __init__(self, frames_held: int, tracked: TrackedFrames, keys: KeyFrames) -> None:
        self._tracked, self._keys = tracked, keys
        self._numbers = deque([0], maxlen=frames_held + 1)
        self._heard: deque[TimeLapse] = deque()

    def hear(self, message: TimeLapse) -> None:
        self._heard.append(message)

    def note_frame(self, number: int) -> None:
        self._numbers.append(number)
        while self._heard and self._heard[0].number <= self._numbers[0]:
            self._tracked.take_all = self._keys.take_all = self._heard.popleft().racing
