"""Whether a box has really grown, judged on the boxes alone.

A detector's errors are not the filter's Gaussians. Boxes step, when a mast or a second part of the
hull is taken in, and a filter reads a step as a burst of speed. An approach is unlike a step: it
goes on through the whole of a span, in width and height together.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

_SPANS_S = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
_SAMPLE_S = 0.19
# Growth must be so many times the jitter that boxes of its size show.
_CLEAR_JITTERS = 2.2
_JITTER_MEMORY_S = 10.0  # over a span that is not much longer, less of it averages out
# Each half of the growth must be at least this share of the whole.
_LEAST_HALF = 0.22
# Width grows by between these multiples of the height's growth. More is a vessel that turns or
# comes into view; less is a box that takes in more of a mast or a hill.
_WIDTH_RATIOS = 0.3, 2.5


class Sample(NamedTuple):
    time_s: float
    log_width: float
    log_height: float
    width_whole: bool
    height_whole: bool
    jitter: float  # as a share of its size


class Growth(NamedTuple):
    log_factor: float
    span_s: float  # between the middles of its first and last thirds

    @property
    def per_s(self) -> float:
        return self.log_factor / self.span_s


def _rise(sizes: Sequence[float], third: int) -> tuple[float, bool]:
    """From the first third to the last, and whether that was steady and not a step."""
    first, middle, last = median(sizes[:third]), median(sizes[third:-third]), median(sizes[-third:])
    return last - first, min(middle - first, last - middle) > _LEAST_HALF * (last - first)


class SizeHistory:
    def __init__(self) -> None:
        # A list for each of a sample's fields.
        self._columns: list[list[Any]] = [[] for _ in Sample._fields]

    def add(self, sample: Sample) -> None:
        times_s = self._columns[0]
        if times_s and sample.time_s - times_s[-1] < _SAMPLE_S:
            return
        expired = bisect_left(times_s, sample.time_s - _SPANS_S[-1])
        for column, value in zip(self._columns, sample, strict=True):
            del column[:expired]
            column.append(value)

    def _growth(self, first: int) -> Growth | None:
        """From that sample to the last."""
        times_s, widths, heights, widths_whole, heights_whole, jitters = (
            column[first:] for column in self._columns
        )
        count = len(times_s)
        third = count // 3
        width_whole, height_whole = 2 * sum(widths_whole) > count, 2 * sum(heights_whole) > count
        rising, rises = _rise(heights, third)
        if height_whole and not rises:
            return None
        widening, widens = _rise(widths, third)
        least, most = _WIDTH_RATIOS
        span_s = times_s[count - third + third // 2] - times_s[third // 2]
        needed = _CLEAR_JITTERS * jitters[count // 2] * math.sqrt(1 + _JITTER_MEMORY_S / span_s)
        if width_whole and height_whole:
            grown = (widening + rising) / 2
            sound = widens and least * rising < widening < most * rising
            needed /= math.sqrt(2)
        elif height_whole:
            grown, sound = rising, widening < most * rising
        else:
            grown, sound = widening, widens and width_whole
        if not sound or grown < needed:
            return None
        return Growth(log_factor=grown, span_s=span_s)

    def growths(self) -> list[Growth]:
        """Over each span in which its growth stands clear of jitter, the shortest first."""
        found, times_s = [], self._columns[0]
        for span_s in _SPANS_S if times_s else ():
            first = bisect_left(times_s, times_s[-1] - span_s)
            watched = len(times_s) - first >= 3 and times_s[-1] - times_s[first] > span_s / 2
            if watched and (growth := self._growth(first)):
                found.append(growth)
            if first == 0:
                break
        return found
