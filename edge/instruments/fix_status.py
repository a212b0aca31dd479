"""A receiver that has lost its fix is trusted for nothing: not its time, course or heading."""

from collections.abc import Hashable
from contextlib import AbstractContextManager

from cachetools import FIFOCache

from edge.instruments.rejection import NO_FIX, Rejected
from edge.messages.expiring import Expiring

# A receiver says how it stands every second or two. After this, another may have its name.
_REMEMBERED_S = 10.0
_MOST_RECEIVERS = 256


class _Receiver:
    def __init__(self) -> None:
        self.has_fix: Expiring[bool] = Expiring(_REMEMBERED_S)
        self.reporting_s = 0.0

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> None:
        if error is None or (isinstance(error, Rejected) and error.args[0] == NO_FIX):
            self.has_fix.set(error is None, self.reporting_s)


class FixStatus:
    def __init__(self) -> None:
        self._receivers: FIFOCache[Hashable, _Receiver] = FIFOCache(_MOST_RECEIVERS)

    def knows(self, receiver: Hashable) -> bool:
        return receiver in self._receivers and self._receivers[receiver].has_fix.last is not None

    def _known(self, receiver: Hashable) -> _Receiver:
        try:
            return self._receivers[receiver]
        except KeyError:
            return self._receivers.setdefault(receiver, _Receiver())

    def set(self, receiver: Hashable, has_fix: bool, time_s: float) -> None:
        self._known(receiver).has_fix.set(has_fix, time_s)

    def reporting(self, receiver: Hashable, time_s: float) -> AbstractContextManager[None]:
        """Around the reading of a message that gives a fix, or is rejected for having none."""
        known = self._known(receiver)
        known.reporting_s = time_s
        return known

    def require(self, receiver: Hashable, time_s: float) -> None:
        known = self._receivers.get(receiver)
        if known and known.has_fix.at(time_s) is False:
            raise Rejected(NO_FIX)
