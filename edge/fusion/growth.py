"""Whether a box has really grown, judged on the boxes alone.

A detector's errors are not the filter's Gaussians. Boxes step, when a mast or a second part of the
hull is taken in, and a filter reads a step as a burst of speed. An approach is unlike a step: it
goes on through the whole of a span, in width and height together, and leaves the box larger than
it has lately been.
"""

import math
from bisect import bisect_left
from statistics import median
from typing import NamedTuple

_SPANS_S = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
_SAMPLE_S, _LEAST_SAMPLES = 0.19, 5
# Growth must be so many times the box's jitter, and more when only one side can show it. These
# were chosen on the errors of real tracks, for the fewest false growths at 2 s of delay.
_CLEAR_JITTERS, _ONE_SIDE_FACTOR = 1.7, 1.2
_JITTER_MEMORY_S = 22.0  # over a span that is not much longer, less of it averages out
# Some real boxes jitter six times as much as others of their size. So a box's jitter is its own,
# over this time, together with this share of the usual.
_OWN_JITTER_S, _USUAL_SHARE = 20.0, 0.7
# The mean size of a second difference of white noise, in its standard deviations.
_BEND_SIGMAS = math.sqrt(12 / math.pi)
# A box that only regains the size that it had in this time before a span has not grown.
_LATELY_S, _LEAST_LATELY = 12.0, 3
# What looks small is far off, and cannot grow faster than the smallest boat at the greatest speed.
_SMALLEST_M, _FASTEST_MPS = 2.5, 22.0
# A box under about 9 px high, which has this usual jitter, gains a quarter by two rows of pixels.
# So its growth must go on for this long.
_FLAT_JITTER, _FLAT_SPAN_S = 0.088, 10.0
# Each half of the growth must be at least this share of the whole.
_LEAST_HALF = 0.22
# Width grows by between these multiples of the height's growth. More is a vessel that turns or
# comes into view; less is a box that takes in more of a mast or a hill.
_WIDTH_RATIOS = 0.3, 2.5


class Side(NamedTuple):
    """A box's width or its height."""

    log_size: float
    whole: bool
    usual_jitter: float  # for a box of that size, as a share of it


class Growth(NamedTuple):
    log_factor: float
    span_s: float  # between the middles of its first and last thirds

    @property
    def per_s(self) -> float:
        return self.log_factor / self.span_s


class _Rise(NamedTuple):
    """Of a side's logarithm, from the first third of a span to the last."""

    size: float
    steady: bool  # and not a step
    beyond_lately: float  # the part of it that takes it past its size before the span


class _SideHistory:
    def __init__(self) -> None:
        self._sizes: list[float] = []
        self._whole: list[bool] = []
        self._usual_jitters: list[float] = []

    def add(self, side: Side, expired: int) -> None:
        self._sizes.append(side.log_size)
        self._whole.append(side.whole)
        self._usual_jitters.append(side.usual_jitter)
        del self._sizes[:expired], self._whole[:expired], self._usual_jitters[:expired]

    @property
    def last(self) -> float:
        return self._sizes[-1]

    def is_whole(self, first: int) -> bool:
        return 2 * sum(self._whole[first:]) > len(self._whole) - first

    def rise(self, lately: int, first: int) -> _Rise:
        sizes = self._sizes[first:]
        third = len(sizes) // 3
        start, middle, end = map(median, (sizes[:third], sizes[third:-third], sizes[-third:]))
        before = median(self._sizes[lately:first]) if first - lately >= _LEAST_LATELY else start
        return _Rise(
            size=end - start,
            steady=min(middle - start, end - middle) > _LEAST_HALF * (end - start),
            beyond_lately=end - max(start, before),
        )

    def usual_jitter(self, first: int) -> float:
        return self._usual_jitters[(first + len(self._sizes)) // 2]

    def jitter(self, first: int, recent: int, lag: int) -> float:
        """Its own is by second differences, `lag` samples apart, which steady growth leaves out."""
        sizes = self._sizes[recent:]
        threes = zip(sizes, sizes[lag:], sizes[2 * lag :], strict=False)
        bends = [abs(before - 2 * now + after) for before, now, after in threes]
        own = sum(bends) / max(len(bends), 1) / _BEND_SIGMAS
        return math.hypot(own, _USUAL_SHARE * self.usual_jitter(first))


class SizeHistory:
    def __init__(self) -> None:
        self._times_s: list[float] = []
        self._width, self._height = _SideHistory(), _SideHistory()

    def add(self, time_s: float, width: Side, height: Side) -> None:
        if self._times_s and time_s - self._times_s[-1] < _SAMPLE_S:
            return
        expired = bisect_left(self._times_s, time_s - _SPANS_S[-1] - _LATELY_S)
        self._times_s = [*self._times_s[expired:], time_s]
        self._width.add(width, expired)
        self._height.add(height, expired)

    def _jitter(self, side: _SideHistory, first: int) -> float:
        """Errors last, so samples are compared with those a second away."""
        times_s = self._times_s
        recent = min(bisect_left(times_s, times_s[-1] - _OWN_JITTER_S), len(times_s) - 2)
        steps = len(times_s) - 1 - recent
        lag = min(round(steps / (times_s[-1] - times_s[recent])), steps // 2)
        return side.jitter(first, recent, max(lag, 1))

    def _grown(self, first: int) -> tuple[float, float] | None:
        """By what logarithm since that sample, if steadily, and the jitter of that."""
        width, height = self._width, self._height
        lately = bisect_left(self._times_s, self._times_s[first] - _LATELY_S)
        if not height.is_whole(first):
            widening = width.rise(lately, first)
            if not (widening.steady and width.is_whole(first)):
                return None
            return widening.beyond_lately, _ONE_SIDE_FACTOR * self._jitter(width, first)
        if not (rising := height.rise(lately, first)).steady:
            return None
        widening, (least, most) = width.rise(lately, first), _WIDTH_RATIOS
        if widening.size >= most * rising.size:
            return None
        if not width.is_whole(first):
            return rising.beyond_lately, _ONE_SIDE_FACTOR * self._jitter(height, first)
        if not widening.steady or widening.size <= least * rising.size:
            return None
        # A vessel that has turned towards us was lately wider, so only her height must be new.
        jitter = (self._jitter(width, first) + self._jitter(height, first)) / 2
        return (widening.size + rising.beyond_lately) / 2, jitter / math.sqrt(2)

    def _growth(self, first: int) -> Growth | None:
        if not (grown := self._grown(first)):
            return None
        log_factor, jitter = grown
        third = (len(self._times_s) - first) // 3
        span_s = self._times_s[third // 2 - third] - self._times_s[first + third // 2]
        if span_s < _FLAT_SPAN_S and self._height.usual_jitter(first) > _FLAT_JITTER:
            return None
        needed = _CLEAR_JITTERS * jitter * math.sqrt(1 + _JITTER_MEMORY_S / span_s)
        size_rad = math.exp(max(self._width.last, self._height.last))
        possible = _FASTEST_MPS / _SMALLEST_M * size_rad * span_s
        if not needed < log_factor < possible:
            return None
        return Growth(log_factor=log_factor, span_s=span_s)

    def growths(self) -> list[Growth]:
        """Over each span in which its growth stands clear of jitter, the shortest first."""
        found, times_s = [], self._times_s
        for span_s in _SPANS_S if times_s else ():
            first = bisect_left(times_s, times_s[-1] - span_s)
            enough = len(times_s) - first >= _LEAST_SAMPLES
            watched = enough and times_s[-1] - times_s[first] > span_s / 2
            if watched and (growth := self._growth(first)):
                found.append(growth)
            if first == 0:
                break
        return found
