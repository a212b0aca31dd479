"""The one store of targets: linked sensor tracks are a target, which keeps one id for life."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

from cachetools import LRUCache, TTLCache
from msgspec import Struct

from edge.fusion.association import Associations, channel
from edge.fusion.sensor_tracks import SensorTrack

_MOST_REMEMBERED = 4000
# For so long, a target says which ids it took over, and one that has come into doubt is still
# shown, so that nobody takes either for a vessel that has vanished.
_TOLD_FOR_S = 10.0


class Group(Struct, gc=False):
    """One target's tracks, as rows of the report."""

    rows: list[int]
    id: int = 0
    doubted: bool = False
    former_ids: tuple[int, ...] = ()


def _grouped(tracks: list[SensorTrack], associations: Associations) -> list[Group]:
    """Links are followed from the surest, unless that would join two tracks that cannot be one."""
    groups = [Group([row]) for row in range(len(tracks))]

    def clash(first: int, second: int) -> bool:
        twins = channel(tracks[first]) == channel(tracks[second]) and not tracks[first].lost
        seen = not (tracks[first].lost or tracks[second].lost)
        unlike = not associations.unlike.isdisjoint([(first, second), (second, first)])
        return twins or (seen and unlike)

    for first, second in associations.links:
        kept, merged = groups[first], groups[second]
        both = itertools.product(kept.rows, merged.rows)
        if kept is not merged and not any(itertools.starmap(clash, both)):
            kept.rows = sorted(kept.rows + merged.rows)
            for row in merged.rows:
                groups[row] = kept
    return [group for row, group in enumerate(groups) if group.rows[0] == row]


def _precedence(members: list[SensorTrack]) -> tuple[bool, bool, float]:
    """When a target parts, its id stays with the track that it was given for, or else with AIS."""
    present = [track for track in members if not track.lost]
    held = min((track.target_id for track in members if track.target_id), default=None)
    founded = any(track.own_id == held for track in present)
    named = any(track.mmsi for track in present)
    return not founded, not named, min((track.born_s for track in present), default=float("inf"))


class _Sorted(NamedTuple):
    """The groups that some associations make."""

    associations: Associations
    plain: list[Group]  # most are AIS stations with nothing to decide
    plain_ids: set[int]
    others: list[list[int]]  # the rows of each


def _sorted(tracks: list[SensorTrack], associations: Associations) -> _Sorted:
    plain, others = [], []
    for group in _grouped(tracks, associations):
        track = tracks[group.rows[0]]
        alone = len(group.rows) == 1 and track.mmsi and track.listed
        if alone and track.own_id and track.own_id == track.target_id:
            group.id = track.own_id
            plain.append(group)
        else:
            others.append(group.rows)
    ids = {group.id for group in plain}
    return _Sorted(associations=associations, plain=plain, plain_ids=ids, others=others)


class TargetStore:
    def __init__(self, new_id: Callable[[], int]) -> None:
        self._new_id, self._now_s = new_id, 0.0
        self._sorted: _Sorted | None = None
        self._not_vessels: LRUCache[int, bool] = LRUCache(_MOST_REMEMBERED)
        self._heirs: TTLCache[int, int] = self._expiring()  # by the id that has ended
        self._lately_vessels: TTLCache[int, int] = self._expiring()

    def _expiring(self) -> "TTLCache[int, int]":
        return TTLCache(_MOST_REMEMBERED, _TOLD_FOR_S, lambda: self._now_s)

    def doubt(self, target_id: int) -> None:
        """At the crew's word. A vessel that says on AIS that it is one stays one."""
        self._not_vessels[self._heirs.get(target_id, target_id)] = True

    def _is_doubted(self, target_id: int | None, members: list[SensorTrack]) -> bool:
        if any(track.mmsi or track.beacon for track in members):
            return False
        present = [track for track in members if not track.lost] or members
        return target_id in self._not_vessels or all(track.doubted for track in present)

    def _name(self, group: Group, members: list[SensorTrack], taken: set[int], new: bool) -> None:
        """With the oldest id that its tracks hold, or else one that they held, or a new one."""
        held = sorted({track.target_id for track in members if track.target_id} - taken)
        spare = sorted({track.own_id for track in members if track.own_id} - taken)
        if held or spare:
            group.id = (held or spare)[0]
        elif new:
            group.id = self._new_id()
            founder = max(members, key=lambda track: (not track.lost, track.mmsi is not None))
            founder.own_id = group.id
        for ended in held[1:]:
            self._heirs[ended] = group.id
            if ended in self._not_vessels:
                self._not_vessels[group.id] = True
        for track in members:
            track.target_id = group.id or None
        taken.add(group.id)

    def _is_shown(self, group: Group, members: list[SensorTrack]) -> bool:
        if not group.doubted:
            self._lately_vessels[group.id] = group.id
            return True
        matters = any(track.closing_on_us or track.sensor.kind == "radar" for track in members)
        return matters or group.id in self._lately_vessels

    def update(
        self, tracks: list[SensorTrack], associations: Associations, now_s: float
    ) -> list[Group]:
        """The targets to show."""
        self._now_s = now_s
        if not self._sorted or self._sorted.associations is not associations:
            self._sorted = _sorted(tracks, associations)
        shown, taken = self._sorted.plain.copy(), self._sorted.plain_ids.copy()
        others = [(Group(rows), [tracks[row] for row in rows]) for rows in self._sorted.others]
        for group, members in sorted(others, key=lambda each: _precedence(each[1])):
            listed = any(track.listed for track in members)
            present = [row for row in group.rows if not tracks[row].lost]
            ready = listed and not associations.pending.issuperset(present)
            ready |= listed and len(present) > 1
            unseen_clutter = all(t.doubted and not t.closing_on_us for t in members)
            self._name(group, members, taken, new=ready and not unseen_clutter)
            group.doubted = self._is_doubted(group.id, members)
            if group.id and listed and self._is_shown(group, members):
                shown.append(group)
        if ended := [(old, heir) for old, heir in self._heirs.items() if old not in taken]:
            for group in shown:
                group.former_ids = tuple(old for old, heir in ended if heir == group.id)
        return shown
