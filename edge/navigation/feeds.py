"""Which of the devices that give one quantity is believed.

A source's name does not tell devices apart: two receivers may share a talker. So each sample joins
the feed that it continues, or else begins a new one. A wild sample is then a feed that nothing
confirms, and a second device is a feed of its own. One feed is believed at a time.
"""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from typing import Any, ClassVar, Generic, Self, TypeVar

from edge.messages.expiring import Expiring
from edge.navigation.faults import ABSENT, INTERMITTENT, JUMPING, SILENT, Fault

_Sample = TypeVar("_Sample")
# Two wild samples can agree by chance.
_CONFIRMING_SAMPLES = 3
# A source is erratic while this many of its last samples continued no feed.
_MOST_STRAYS, _RECENT_SAMPLES = 3, 12
# Among more feeds than there can be devices under one name, a wild sample finds one by chance.
_MOST_SIBLINGS = 4
_MOST_FEEDS = 16
# Two outages this close together are a pattern, which is told until there has been a lull.
_OUTAGES_APART_S, _LULL_S = 60.0, 30.0
# How long the crew is told that what we believe has changed by more than is possible.
_JUMP_TOLD_S = 30.0


class Feed(Generic[_Sample]):
    """One device's samples of one quantity."""

    patience_s: ClassVar[float]  # of silence, after which another feed may take over
    jump_wait_s: ClassVar[float]  # the longest that an impossible successor must prove itself

    def __init__(self, source: Hashable, rank: int, time_s: float) -> None:
        self.source, self.rank = source, rank
        self.first_s = self.heard_s = time_s
        self.samples = 0
        self.confirmed = False
        self.fault: Fault | None = None  # what its own samples show to be wrong with it
        # Whether each of its source's last samples was a stray. All the source's feeds share it.
        self.strays: deque[bool] = deque(maxlen=_RECENT_SAMPLES)

    @property
    def is_sound(self) -> bool:
        return self.confirmed and not self.fault and self.strays.count(True) <= _MOST_STRAYS

    def misfit(self, time_s: float, sample: _Sample) -> float | None:
        """How far the sample is from what this feed would say next; None if it cannot be its."""
        raise NotImplementedError

    def add(self, time_s: float, sample: _Sample) -> None:
        raise NotImplementedError

    def objection(self, earlier: Self) -> Fault | None:
        """Why it cannot be telling of the same boat as the feed that was believed before."""
        raise NotImplementedError

    def dispute(self, other: Self) -> Fault | None:
        """If both are live, and one must be wrong."""
        raise NotImplementedError

    def outpaces(self, other: Self) -> bool:
        return False


_Feed = TypeVar("_Feed", bound=Feed[Any])


class Selector(Generic[_Feed]):
    """Stays with one feed until it fails or one of higher rank speaks."""

    def __init__(self, new_feed: Callable[[Hashable, int, float], _Feed], stale_s: float) -> None:
        self._new_feed, self._stale_s = new_feed, stale_s
        self._feeds: list[_Feed] = []
        self.chosen: _Feed | None = None
        self._chosen_is_sound = False
        self._believed_s = -math.inf  # when the chosen feed last gave a sample that was believed
        self._recoveries_s: deque[float] = deque([-math.inf] * 2, maxlen=2)
        self._refusal: Expiring[Fault] = Expiring(stale_s)
        self._jump: Expiring[Fault] = Expiring(_JUMP_TOLD_S)
        self.handovers = 0

    @property
    def has_one_feed(self) -> bool:
        return len(self._feeds) == 1

    def live(self, now_s: float) -> Iterator[_Feed]:
        """Every feed that could be believed, whether it is or not."""
        recent = (feed for feed in self._feeds if now_s - feed.heard_s <= self._stale_s)
        return (feed for feed in recent if feed.is_sound)

    def latest_of(self, source: Hashable, now_s: float) -> _Feed | None:
        feeds = (f for f in reversed(self._feeds) if now_s - f.heard_s <= self._stale_s)
        return next((feed for feed in feeds if feed.source == source), None)

    def adopt(self, feed: _Feed) -> None:
        """The list is kept in the order in which its feeds were last heard."""
        if len(self._feeds) >= _MOST_FEEDS:
            others = (other for other in self._feeds if other is not self.chosen)
            self._feeds.remove(min(others, key=lambda other: other.confirmed))
        self._feeds.append(feed)

    def _feed_for(self, source: Hashable, rank: int, time_s: float, sample: object) -> _Feed:
        # Nearly always there is just the one.
        only = self.chosen if len(self._feeds) == 1 else None
        if only and only.source == source and only.misfit(time_s, sample) is not None:
            only.strays.append(False)
            return only
        self._feeds = [
            feed
            for feed in self._feeds
            if feed is self.chosen or time_s - feed.heard_s <= self._stale_s
        ]
        siblings = [feed for feed in self._feeds if feed.source == source]
        fits = [
            (not feed.confirmed, misfit, place)
            for place, feed in enumerate(siblings)
            if (misfit := feed.misfit(time_s, sample)) is not None
        ]
        if fits:
            feed = siblings[min(fits)[2]]
            self._feeds.remove(feed)
        else:
            feed = self._new_feed(source, rank, time_s)
            feed.confirmed = not siblings
        if siblings:
            feed.strays = siblings[0].strays
            feed.strays.append(not fits or len(siblings) > _MOST_SIBLINGS)
        self.adopt(feed)
        return feed

    def _takes_over(self, feed: _Feed, chosen: _Feed, time_s: float) -> bool:
        serving = self._chosen_is_sound and time_s - chosen.heard_s <= chosen.patience_s
        better = feed.rank > chosen.rank
        if serving and not better and not (feed.rank == chosen.rank and feed.outpaces(chosen)):
            return False
        if better or not (objection := feed.objection(chosen)):
            return True
        # One of the two is wrong. It may be the first, the more so if that did not last.
        wait_s = min(chosen.jump_wait_s, 3 * (self._believed_s - chosen.first_s))
        ran_beside = feed.first_s < self._believed_s - chosen.patience_s / 2
        if not ran_beside and time_s - self._believed_s < wait_s:
            self._refusal.set(objection, time_s)
            return False
        if not serving and self._believed_s > chosen.first_s:
            self._jump.set(objection, time_s)
        return True

    def hear(self, source: Hashable, rank: int, time_s: float, sample: object) -> _Feed:
        feed = self._feed_for(source, rank, time_s, sample)
        feed.add(time_s, sample)
        feed.heard_s = time_s
        feed.samples += 1
        feed.confirmed |= feed.samples >= _CONFIRMING_SAMPLES
        sound, chosen = feed.is_sound, self.chosen
        if not sound:
            self._refusal.set(feed.fault or JUMPING, time_s)
        elif feed is not chosen and (not chosen or self._takes_over(feed, chosen, time_s)):
            self.handovers += chosen is not None
            self.chosen = feed
        if feed is self.chosen and sound:
            lapsed = not self._chosen_is_sound or time_s - self._believed_s > self._stale_s
            if lapsed and chosen:
                self._recoveries_s.append(time_s)
            self._believed_s = time_s
        self._chosen_is_sound = self.chosen is not None and self.chosen.is_sound
        return feed

    def refuse(self, fault: Fault, time_s: float) -> None:
        """A sample came that could not be used at all."""
        self._refusal.set(fault, time_s)

    def believed(self, time_s: float) -> _Feed | None:
        fresh = time_s - self._believed_s <= self._stale_s
        return self.chosen if fresh and self._chosen_is_sound else None

    def fault(self, now_s: float) -> Fault | None:
        before_s, last_s = self._recoveries_s
        if (feed := self.believed(now_s)) is None:
            again = self._believed_s - last_s < _OUTAGES_APART_S
            if again and now_s - self._believed_s < _LULL_S:
                return self._refusal.at(now_s) or INTERMITTENT
            return self._refusal.at(now_s) or (SILENT if self.chosen else ABSENT)
        if last_s - before_s < _OUTAGES_APART_S and now_s - last_s < _LULL_S:
            return INTERMITTENT
        if self.has_one_feed:
            return self._jump.at(now_s)
        others = (other for other in self.live(now_s) if other.samples >= _CONFIRMING_SAMPLES)
        disputes = (feed.dispute(other) for other in others if other is not feed)
        return self._jump.at(now_s) or next(filter(None, disputes), None)


class Chooser:
    """For what cannot be checked: stays with one source until it falls silent."""

    def __init__(self, patience_s: float) -> None:
        self._source: Expiring[Hashable] = Expiring(patience_s)

    def accepts(self, source: Hashable, time_s: float) -> bool:
        if self._source.at(time_s) not in (None, source):
            return False
        self._source.set(source, time_s)
        return True
