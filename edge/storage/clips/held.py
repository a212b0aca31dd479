"""The video that an alarm would want, held in memory so that a quiet passage wears no card."""

from collections import deque
from collections.abc import Iterator

from edge.storage.alarm_windows import BEFORE_ALARM_S
from edge.storage.clips.coded import Coded

# For one camera, enough for 5 Mbit/s; and for all together. Past either, the oldest seconds keep
# only their key frames.
_MOST_BYTES, _MOST_BYTES_IN_ALL = 20e6, 32e6


def _size(group: list[Coded]) -> int:
    return sum(len(each.data) for each in group)


class HeldVideo:
    """In groups that each start with a key frame, but for the rest of one that is being written."""

    def __init__(self, cameras: int) -> None:
        self._most_bytes = min(_MOST_BYTES, _MOST_BYTES_IN_ALL / cameras)
        self._groups: deque[list[Coded]] = deque()
        self._bytes = 0

    def add(self, coded: Coded) -> None:
        groups = self._groups
        if coded.key or not groups:
            groups.append([])
        groups[-1].append(coded)
        self._bytes += len(coded.data)
        # An alarm reaches us a moment after it is raised.
        while len(groups) > 1 and groups[1][0].time_s < coded.time_s - BEFORE_ALARM_S - 2:
            self._bytes -= _size(groups.popleft())
        while self._bytes > self._most_bytes:
            self._make_room()

    def _make_room(self) -> None:
        *closed, _ = self._groups
        if whole := next((group for group in closed if len(group) > 1), None):
            self._bytes -= _size(whole[1:])
            del whole[1:]
        else:
            self._bytes -= _size(self._groups.popleft())

    def take(self) -> Iterator[Coded]:
        groups, self._groups, self._bytes = self._groups, deque(), 0
        return (coded for group in groups for coded in group)
