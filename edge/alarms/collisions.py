"""One alarm for each dangerous target, from its first threat until it has passed or is found."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from edge.alarms import words
from edge.alarms.book import AlarmBook, Condition
from edge.alarms.dangers import RAISE, Threat
from edge.alarms.profiles import Limits
from edge.alarms.sectors import near_edge
from edge.geometry.earth import signed_deg
from edge.messages.coverage import Sector
from edge.messages.memory import AlarmKey, DangerRecord, Severity
from edge.messages.targets import Target

_NEW, _NEAR, _COLLISION = 1, 2, 3
# For each kind: its rank, and what is said when it is likely and when it is only possible.
_KINDS = {
    "obstacle": (_COLLISION, "is in our way", "may be in our way"),
    "cpa": (_COLLISION, "will pass close", "may pass close"),
    "closing": (_COLLISION, "is close and closing fast", "is close and closing"),
    "steady_bearing": (_COLLISION, "is closing on a steady bearing", "may be on a steady bearing"),
    "guard_zone": (_NEAR, "is in the guard zone", "is at the edge of the guard zone"),
    "new_target": (_NEW, "may not pass clear", "may not pass clear"),
}
_PREFERENCE = list(_KINDS)
# Three snapshots, so that one wild estimate raises nothing. A new target first gets time to settle.
_ON_AFTER_S, _NEW_ON_AFTER_S = 0.7, 3.0
# An alarm outlasts its cause by about one wave.
_HOLD_S = 6.0
# Several of the slowest swings of a boat under autopilot.
_REMEMBERED_S = 120.0
# The tracker coasts for 2 s. A target unseen for longer is lost, and is called so a second later.
_UNSEEN_S, _LOST_AFTER_S = 2.0, 3.0
# `lost` stands until the closest approach is this far past, since its time was an estimate.
_LOST_MARGIN_S = 8.0
# After a restart a camera's filter takes this long to show an approach again.
_JUDGED_AGAIN_S = 30.0
# A new danger this near a lost one's bearing takes its place.
_SAME_BEARING_DEG = 5.0
# Half the length of a large ship, since CPA is to her middle.
_LEAST_WIDE_M = 100.0


def target_key(target_id: int) -> AlarmKey:
    return AlarmKey("target", str(target_id))


def _track_ids(target: Target) -> list[int]:
    tracks = {target.track_id, *(view.track_id for view in target.views)}
    return sorted(track for track in tracks if track is not None)


def _goes_on_as(record: DangerRecord, target: Target) -> bool:
    if record.target_id in target.former_ids:
        return True
    if record.recalled and record.mmsi:
        return record.mmsi == target.mmsi
    return record.recalled and not set(record.track_ids).isdisjoint(_track_ids(target))


def _worst(threats: list[Threat], target: Target) -> Threat:
    # Alongside, any drift gives a CPA within the limit. It counts only if it halves the range.
    alongside = (
        any(threat.kind == "guard_zone" for threat in threats)
        and (target.cpa_m or 0) > (target.range_m or 0) / 2
    )
    return min(
        (threat for threat in threats if not (alongside and threat.kind == "cpa")),
        key=lambda threat: (threat.chance < RAISE, _PREFERENCE.index(threat.kind)),
    )


def _severity(threat: Threat, target: Target, limits: Limits) -> Severity:
    rank = _KINDS[threat.kind][0]
    if rank == _COLLISION:
        least_m = (target.cpa_m or 0) - (target.cpa_sigma_m or 0)
        wide = least_m > max(limits.cpa_m / 2, _LEAST_WIDE_M)
        return Severity(rank=rank, seconds=threat.seconds, miss_m=target.cpa_m, wide=wide)
    if rank == _NEAR:
        return Severity(rank=rank, seconds=0, miss_m=target.range_m)
    return Severity(rank=rank)


def _condition(record: DangerRecord, text: str, raises: bool) -> Condition:
    key = target_key(record.target_id)
    return Condition(
        kind=record.kind,
        text=text,
        family=key.family,
        subject=key.subject,
        level="danger",
        severity=record.severity,
        target_id=record.target_id,
        camera_id=record.camera_id,
        raises=raises,
        on_after_s=_NEW_ON_AFTER_S if record.kind == "new_target" else _ON_AFTER_S,
        off_after_s=0,
        remembered_s=_REMEMBERED_S,
    )


class CollisionAlarms:
    def __init__(self, book: AlarmBook) -> None:
        self._book = book
        self._records: dict[int, DangerRecord] = {}

    def records(self) -> list[DangerRecord]:
        return [r for r in self._records.values() if self._book.stands(target_key(r.target_id))]

    def restore(self, record: DangerRecord) -> None:
        self._records[record.target_id] = replace(record, recalled=True)

    def forget_recalled(self) -> None:
        self._records = {n: r for n, r in self._records.items() if not r.recalled}

    def end_holds(self, now_s: float) -> None:
        """For a change of profile: what is in sight is judged anew, and what is lost stays lost."""
        self._records = {n: r for n, r in self._records.items() if r.seen_s < now_s}

    def _follow_vanished(self, targets: dict[int, Target], threatened: Iterable[int]) -> None:
        """A target goes on under another id when two are found to be one, or after a restart."""
        newcomers = [targets[n] for n in threatened if n not in self._records]
        for record in [r for r in self._records.values() if r.target_id not in targets]:
            heirs = (target for target in targets.values() if _goes_on_as(record, target))
            if heir := next(heirs, None):
                del self._records[record.target_id]
                self._records.setdefault(heir.id, replace(record, target_id=heir.id))
                self._book.hand_over(target_key(record.target_id), target_key(heir.id))
            elif any(self._may_be(record, target) for target in newcomers):
                del self._records[record.target_id]

    @staticmethod
    def _may_be(record: DangerRecord, target: Target) -> bool:
        before, now = record.relative_bearing_deg, target.relative_bearing_deg
        if record.mmsi or before is None or now is None:
            return False
        return abs(signed_deg(now - before)) < _SAME_BEARING_DEG

    def conditions(
        self,
        threats: Iterable[Threat],
        targets: dict[int, Target],
        limits: Limits,
        sectors: list[Sector],
        ais_works: bool,
        now_s: float,
    ) -> Iterator[Condition]:
        by_target: dict[int, list[Threat]] = {}
        for threat in threats:
            by_target.setdefault(threat.target_id, []).append(threat)
        worst = {n: _worst(each, targets[n]) for n, each in by_target.items()}
        raising = (n for n, t in worst.items() if t.chance >= RAISE and t.kind != "new_target")
        self._follow_vanished(targets, raising)
        for number, threat in worst.items():
            target, likely = targets[number], threat.chance >= RAISE
            record = self._records[number] = DangerRecord(
                target_id=number,
                kind=threat.kind,
                severity=_severity(threat, target, limits),
                threatened_s=now_s,
                seen_s=now_s,
                called=words.called(target, ais_works),
                whereabouts=words.whereabouts(target),
                mmsi=target.mmsi,
                track_ids=_track_ids(target),
                camera_id=target.camera_id,
                relative_bearing_deg=target.relative_bearing_deg,
                at_edge=target.source == "camera"
                and near_edge(sectors, target.relative_bearing_deg),
            )
            phrase = _KINDS[threat.kind][1 if likely else 2]
            yield _condition(record, f"{record.called} {phrase}: {record.whereabouts}", likely)
        for record in [r for r in self._records.values() if r.target_id not in worst]:
            if condition := self._aftermath(record, targets.get(record.target_id), now_s):
                yield condition
            else:
                del self._records[record.target_id]

    def _aftermath(
        self, record: DangerRecord, target: Target | None, now_s: float
    ) -> Condition | None:
        if not (record.recalled or self._book.stands(target_key(record.target_id))):
            return None
        if target and target.doubted and record.kind != "obstacle":
            record.severity = Severity()  # so it is not missed when it goes
            return _easing(record, target, now_s)
        if target is None or (target.source == "camera" and target.age_s > _UNSEEN_S):
            return _lost(record, now_s)
        # Still heard, but with no position or course of ours nothing shows that it will miss us.
        if target.source != "camera" and target.cpa_m is None:
            return _lost(record, now_s)
        record.seen_s, record.whereabouts = now_s, words.whereabouts(target)
        unjudged = target.cpa_m is None or (target.tcpa_s or 0) > 0
        if record.recalled and target.source == "camera" and unjudged:
            text = f"{record.called} was a danger, and is being judged again: {record.whereabouts}"
            if now_s - record.threatened_s < _JUDGED_AGAIN_S:
                return replace(_condition(record, text, raises=True), on_after_s=0)
        return _easing(record, target, now_s)


def _easing(record: DangerRecord, target: Target | None, now_s: float) -> Condition | None:
    if now_s - record.threatened_s > _HOLD_S:
        return None
    if target is None:
        news = "is out of sight; last"
    elif target.tcpa_s is not None and target.tcpa_s < 0:
        news = "is past its closest:"
    else:
        news = "is less of a danger now:"
    condition = _condition(record, f"{record.called} {news} {record.whereabouts}", raises=False)
    return replace(condition, severity=Severity())


def _lost(record: DangerRecord, now_s: float) -> Condition | None:
    severity = record.severity
    was_easing = record.seen_s - record.threatened_s > _UNSEEN_S
    if severity.rank < _COLLISION or was_easing:
        return _easing(record, None, now_s)
    if now_s > record.threatened_s + (severity.seconds or 0) + _LOST_MARGIN_S:
        return None
    if now_s - record.seen_s < _LOST_AFTER_S and not record.recalled:
        return _condition(record, f"{record.called} was closing; last {record.whereabouts}", False)
    text = f"Lost {record.called}, which was a danger; last {record.whereabouts}"
    # Passing out of the picture is what a close pass does, and a restart is told of by itself.
    surprising = not (record.at_edge or record.recalled)
    lost = replace(record, kind="lost", severity=replace(severity, unseen=surprising))
    return replace(_condition(lost, text, raises=True), on_after_s=0)
