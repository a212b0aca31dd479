"""The alarms that stand: hysteresis, acknowledgement, sounding again, and escalation."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from edge.alarms.severity import is_worse
from edge.messages.memory import Acknowledgement, AlarmKey, Severity
from edge.messages.situation import Alarm, Level

MOST_ALARMS = 100
_LEVELS: tuple[Level, ...] = ("danger", "warning", "notice")
# Evidence fades at half the rate that it builds, so what is wrong over a third of the time alarms.
_FADING = 0.5
_FORGOTTEN_S = 1.0
# An approach is over once its time has come and the danger has been gone for this long.
_PASSED_S = 6.0
# One that still goes on this long after its time has become another, and is judged afresh.
_OVERDUE_S = 20.0


class Condition(Struct, kw_only=True):
    """Something that is wrong now."""

    kind: str
    text: str
    subject: str = ""
    family: str = ""  # kinds of one family and subject are one alarm
    level: Level = "warning"
    severity: Severity = Severity()
    target_id: int | None = None
    camera_id: str | None = None
    raises: bool = True  # False is bad enough only to hold an alarm that already stands
    on_after_s: float = 0.0
    off_after_s: float = 3.0
    remembered_s: float = 0.0  # if it comes back this soon, its acknowledgement still holds
    # The inputs whose loss it tells of. Alarms that share one are acknowledged together.
    inputs: frozenset[str] = frozenset()

    @property
    def key(self) -> AlarmKey:
        return AlarmKey(self.family or self.kind, self.subject)

    @property
    def alarm_id(self) -> str:
        return f"{self.kind}:{self.subject}".rstrip(":")


@dataclass(kw_only=True)
class _StandingAlarm:
    id: str
    condition: Condition
    worst: Severity  # since it last began to sound
    raised_s: float
    wrong_s: float  # when its condition last held
    sounding_since_s: float
    worse_since_s: float = math.inf
    known_as: set[str] = field(default_factory=set)

    def has_stayed_worse(self, condition: Condition, now_s: float) -> bool:
        self.worse_since_s = min(self.worse_since_s, now_s)
        return now_s - self.worse_since_s >= condition.on_after_s


class AlarmBook:
    def __init__(self, escalate_after_s: float = math.inf) -> None:
        self._escalate_after_s = escalate_after_s
        self._standing: dict[AlarmKey, _StandingAlarm] = {}
        self._evidence_s: dict[AlarmKey, float] = {}  # for those that do not stand yet
        self._acknowledgements: dict[AlarmKey, Acknowledgement] = {}
        self._now_s = -math.inf

    def stands(self, key: AlarmKey) -> bool:
        return key in self._standing

    def acknowledgements(self) -> list[Acknowledgement]:
        return [replace(each) for each in self._acknowledgements.values()]

    def acknowledged_s(self) -> dict[AlarmKey, float]:
        return {key: told.time_s for key, told in self._acknowledgements.items()}

    def restore(self, acknowledgement: Acknowledgement) -> None:
        self._acknowledgements[acknowledgement.key] = acknowledgement

    def acknowledge(self, alarm_id: str, screen: str = "") -> None:
        """That alarm, and those that tell of the same lost input."""
        chosen = next((a for a in self._standing.values() if alarm_id in a.known_as), None)
        if chosen is None:
            return
        for key, alarm in self._standing.items():
            related = alarm is chosen or alarm.condition.inputs & chosen.condition.inputs
            if related and self._sounds(key):
                self._acknowledgements[key] = Acknowledgement(
                    key=key,
                    severity=alarm.worst,
                    screen=screen,
                    time_s=self._now_s,
                    needed_s=self._now_s,
                    remembered_s=alarm.condition.remembered_s,
                )

    def hand_over(self, old: AlarmKey, new: AlarmKey) -> None:
        """The two have turned out to be one subject. If either still sounds, so does the one."""
        told = self._acknowledgements.pop(old, None)
        alarm = self._standing.pop(old, None)
        if new not in self._standing:
            if alarm:
                self._standing[new] = alarm
            if told:
                self.restore(replace(told, key=new))
        elif alarm and not told and self._acknowledgements.pop(new, None):
            self._standing[new].sounding_since_s = alarm.sounding_since_s

    def _sounds(self, key: AlarmKey) -> bool:
        return key not in self._acknowledgements and self._standing[key].condition.level != "notice"

    def _weigh(self, conditions: dict[AlarmKey, Condition], step_s: float) -> None:
        """Raise each condition that has held for long enough, though perhaps with breaks."""
        wrong = {k: c for k, c in conditions.items() if c.raises and k not in self._standing}
        evidence_s = {k: s - _FADING * step_s for k, s in self._evidence_s.items()}
        for key, condition in wrong.items():
            before_s = self._evidence_s.get(key)
            evidence_s[key] = 0.0 if before_s is None else max(before_s, 0) + step_s
            if evidence_s[key] >= condition.on_after_s:
                # Weather is remembered for long, but that must not cover a camera that then dies.
                told = self._acknowledgements.get(key)
                if told and self._now_s - told.needed_s > condition.remembered_s:
                    del self._acknowledgements[key]
                self._standing[key] = _StandingAlarm(
                    id=condition.alarm_id,
                    condition=condition,
                    worst=condition.severity,
                    raised_s=self._now_s,
                    wrong_s=self._now_s,
                    sounding_since_s=self._now_s,
                    worse_since_s=-math.inf,  # it has had its wait
                )
        self._evidence_s = {
            key: seconds
            for key, seconds in evidence_s.items()
            if key not in self._standing and seconds > -_FORGOTTEN_S
        }

    def _refresh(self, alarm: _StandingAlarm, condition: Condition) -> None:
        now_s, severity = self._now_s, condition.severity
        alarm.wrong_s = now_s
        if alarm.condition.level == "notice" and condition.level != "notice":
            if not alarm.has_stayed_worse(condition, now_s):
                return
            alarm.sounding_since_s = now_s
        alarm.condition = condition
        alarm.known_as.add(condition.alarm_id)
        if severity.rank == alarm.worst.rank or (
            condition.raises and severity.rank > alarm.worst.rank
        ):
            alarm.worst = severity
        told = self._acknowledgements.get(condition.key)
        if not (told and condition.raises and is_worse(severity, told.severity)):
            alarm.worse_since_s = math.inf
            return
        if alarm.has_stayed_worse(condition, now_s):
            del self._acknowledgements[condition.key]
            alarm.worst, alarm.sounding_since_s = severity, now_s

    def _review(self, told: Acknowledgement, condition: Condition | None) -> None:
        """An acknowledgement lapses once things have been better for a while."""
        now_s, seconds = self._now_s, told.severity.seconds
        overdue_s = -math.inf if seconds is None else now_s - told.time_s - seconds
        if condition and condition.severity.rank >= told.severity.rank:
            told.needed_s, told.remembered_s = now_s, condition.remembered_s
            if overdue_s > _OVERDUE_S and (condition.severity.seconds or 0) > (seconds or 0):
                told.severity = replace(told.severity, seconds=condition.severity.seconds)
                told.time_s = now_s
        elif now_s - told.needed_s > (_PASSED_S if overdue_s > 0 else told.remembered_s):
            if not self.stands(told.key):
                del self._acknowledgements[told.key]
            elif condition and condition.raises:
                told.severity, told.time_s, told.needed_s = condition.severity, now_s, now_s

    def _published(self, key: AlarmKey) -> Alarm:
        alarm, told = self._standing[key], self._acknowledgements.get(key)
        condition, sounds = alarm.condition, self._sounds(key)
        unanswered = sounds and self._now_s - alarm.sounding_since_s >= self._escalate_after_s
        return Alarm(
            id=alarm.id,
            kind=condition.kind,
            level=condition.level,
            text=condition.text,
            target_id=condition.target_id,
            raised_time_s=alarm.raised_s,
            acknowledged=not sounds,
            acknowledged_by=(told.screen or None) if told else None,
            escalated=unanswered and condition.level == "danger",
            camera_id=condition.camera_id,
        )

    def _precedence(self, key: AlarmKey) -> tuple[object, ...]:
        alarm = self._standing[key]
        condition, seconds = alarm.condition, alarm.worst.seconds
        return (
            condition.kind != "distress",
            not self._sounds(key),
            _LEVELS.index(condition.level),
            -alarm.worst.rank,
            math.inf if seconds is None else seconds,
            alarm.raised_s,
            key,
        )

    def update(self, conditions: Iterable[Condition], now_s: float) -> list[Alarm]:
        """Every alarm that stands, the most pressing first."""
        step_s, self._now_s = now_s - self._now_s, now_s
        by_key = {condition.key: condition for condition in conditions}
        self._weigh(by_key, step_s)
        for key, alarm in list(self._standing.items()):
            if key in by_key:
                self._refresh(alarm, by_key[key])
            elif now_s - alarm.wrong_s > alarm.condition.off_after_s:
                del self._standing[key]
        for key, told in list(self._acknowledgements.items()):
            self._review(told, by_key.get(key) if self.stands(key) else None)
        return [self._published(key) for key in sorted(self._standing, key=self._precedence)]


def within_limit(alarms: list[Alarm]) -> list[Alarm]:
    """The most pressing of every kind, and then of all, in their order."""
    first_of_kind = {alarm.kind: alarm.id for alarm in reversed(alarms)}
    by_claim = sorted(alarms, key=lambda alarm: first_of_kind[alarm.kind] != alarm.id)
    kept = {alarm.id for alarm in by_claim[:MOST_ALARMS]}
    return [alarm for alarm in alarms if alarm.id in kept]
