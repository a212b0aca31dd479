"""The alarm stage: each situation becomes a snapshot, with the alarms that stand."""

import math
from collections.abc import Iterator

from edge.alarms import lost_inputs
from edge.alarms import watch as state_of_watch
from edge.alarms.beacons import KEPT_S as BEACON_KEPT_S
from edge.alarms.beacons import Beacons, beacon_conditions
from edge.alarms.book import AlarmBook, Condition, within_limit
from edge.alarms.collisions import CollisionAlarms
from edge.alarms.health_monitor import HealthMonitor
from edge.alarms.profile_rules import threats_under
from edge.alarms.profiles import Limits, ProfileKeeper, limits_of
from edge.alarms.ranking import ranked
from edge.alarms.reception import Reception
from edge.alarms.restart import Restart
from edge.alarms.sectors import whole_coverage
from edge.messages.base import Message
from edge.messages.commands import Acknowledge, AlarmTest, ChooseProfile
from edge.messages.coverage import Coverage
from edge.messages.health import Health, Part
from edge.messages.instruments import Readings
from edge.messages.memory import AlarmMemory, Recalled
from edge.messages.situation import Alarm, AlarmSound, Situation, Snapshot, Status, Watch
from edge.messages.stage import Context, Every, Stage

MOST_TARGETS = 1200
_TEST_S = 5.0
# Cameras and instruments have this long to come up before it is said that nothing is watched.
_STARTING_S = 6.0
# How often a standing danger's place is saved, and how often anything is, to keep AIS's age.
_SAVE_DANGERS_S, _SAVE_S = 10.0, 300.0


def _sound(alarms: list[Alarm]) -> AlarmSound:
    levels = {alarm.level for alarm in alarms if not alarm.acknowledged}
    return AlarmSound(
        level="danger" if "danger" in levels else "warning" if levels else None,
        escalated=any(alarm.escalated for alarm in alarms),
    )


class Alarms(Stage):
    listens = (Situation, Readings, Health, Acknowledge, ChooseProfile, AlarmTest, Recalled)
    replayed = True

    def __init__(self, context: Context) -> None:
        self._context, self._settings = context, context.config.alarms
        self._book = AlarmBook(self._settings.escalate_after_s)
        self._collisions = CollisionAlarms(self._book)
        self._beacons = Beacons()
        self._profiles = ProfileKeeper(self._settings.profile)
        self._health = HealthMonitor(context)
        self._reception = Reception()
        self._recalled: Recalled | None = None
        self._restart: Restart | None = None
        self._started_s, self._now_s, self._tested_s = math.inf, 0.0, -math.inf
        self._saved: object = None
        self._danger_saves, self._saves = Every(_SAVE_DANGERS_S), Every(_SAVE_S)

    def _take_up(self, recalled: Recalled) -> None:
        self._restart = Restart(recalled, self._now_s)
        serials = self._context.serials
        memory = self._restart.memory(self._context.run_id, lambda: serials.take("target"))
        if memory is None:
            return
        # Whoever has changed the config's profile since means that one.
        if memory.configured_profile == self._settings.profile:
            self._profiles.choose(memory.profile)
        for acknowledgement in memory.acknowledgements:
            self._book.restore(acknowledgement)
        for danger in memory.dangers:
            self._collisions.restore(danger)
        for beacon in memory.beacons:
            self._beacons.restore(beacon)
        if self._reception.ais.heard_s is None:
            self._reception.ais = memory.ais

    def _memory(self, situation: Situation) -> Iterator[AlarmMemory]:
        """When its essence has changed, and now and then for what only grows older."""
        dangers, beacons = self._collisions.records(), self._beacons.records()
        essence = (
            self._profiles.profile,
            self._book.acknowledged_s(),
            {record.target_id for record in dangers},
            {record.target_id for record in beacons},
            situation.utc_offset_s is None,
            self._reception.ais.ports,
            bool(self._reception.ais.overdue_means),
        )
        saves = self._danger_saves if dangers or beacons else self._saves
        if not saves.due(self._now_s) and essence == self._saved:
            return
        self._saved = essence
        yield AlarmMemory(
            run_id=self._context.run_id,
            time_s=self._now_s,
            utc_offset_s=situation.utc_offset_s,
            configured_profile=self._settings.profile,
            profile=self._profiles.profile,
            acknowledgements=self._book.acknowledgements(),
            dangers=dangers,
            beacons=beacons,
            ais=self._reception.ais,
            crashes_s=self._restart.crashes_s if self._restart else [],
        )

    def _own_conditions(self, situation: Situation) -> Iterator[Condition]:
        """Those that are about the alarms themselves."""
        yield from self._profiles.conditions(situation.own, self._now_s)
        if self._now_s - self._tested_s < _TEST_S:
            yield Condition(kind="test", text="Alarm test", off_after_s=0)
        if restart := self._restart:
            restart.learn_gap(situation.utc_offset_s)
            if (restart.gap_s or 0) > BEACON_KEPT_S:
                self._beacons.forget_recalled()
                self._collisions.forget_recalled()
            yield from restart.conditions(self._profiles.profile, self._now_s)

    def _watch(self, situation: Situation, whole: Coverage, ais_fault: str | None) -> Watch:
        heard_s, radar = self._reception.ais.heard_s, self._reception.radar
        watch = Watch(
            ais_age_s=None if heard_s is None else round(max(self._now_s - heard_s, 0), 1),
            radar_age_s=round(radar.age_s(self._now_s), 1) if radar.last else None,
            capabilities=state_of_watch.capabilities(
                situation,
                ais=heard_s is not None and not ais_fault,
                radar=bool(radar.at(self._now_s)) if radar.last else None,
            ),
        )
        watch.summary = state_of_watch.summary(watch, situation, whole, self._profiles.profile)
        return watch

    def _lost_watch(
        self, situation: Situation, watch: Watch, limits: Limits, threatened: set[int]
    ) -> Iterator[Condition]:
        yield from lost_inputs.camera_conditions(situation.cameras, watch)
        yield from lost_inputs.cpa_conditions(situation, watch, limits, threatened)
        starting = any(camera.coverage.cause == "starting" for camera in situation.cameras)
        if not starting and self._now_s - self._started_s >= _STARTING_S:
            yield from lost_inputs.no_watch_conditions(watch, limits)

    def _status(
        self,
        situation: Situation,
        whole: Coverage,
        watch: Watch,
        alarms: list[Alarm],
        health: list[Part],
        omitted_targets: int,
    ) -> Status:
        def utc(time_s: float | None) -> float | None:
            offset_s = situation.utc_offset_s
            return None if offset_s is None or time_s is None else time_s + offset_s

        first = situation.cameras[0] if situation.cameras else None
        captured_s, listed = first.capture_time_s if first else None, within_limit(alarms)
        return Status(
            run_id=self._context.run_id,
            camera_id=self._context.config.first_camera.id,
            sequence=self._context.serials.take("snapshot"),
            simulated=self._context.job.simulated,
            time_s=self._now_s,
            utc=utc(self._now_s),
            frame=first.frame if first else None,
            capture_time_s=captured_s,
            capture_utc=utc(captured_s),
            own=situation.own,
            coverage=whole,
            cameras=situation.cameras,
            watch=watch,
            profile=self._profiles.profile,
            refused_profiles=self._profiles.refused,
            alarms=listed,
            omitted_alarms=len(alarms) - len(listed),
            health=health,
            omitted_targets=omitted_targets,
        )

    def _judge(self, situation: Situation) -> Iterator[Message]:
        self._now_s = now_s = situation.time_s
        self._started_s = min(self._started_s, now_s)
        if recalled := self._recalled:
            self._recalled = None
            self._take_up(recalled)
        conditions = list(self._own_conditions(situation))
        limits = limits_of(self._profiles.profile, self._settings)

        survey = self._health.survey(situation)
        failed = {part: each.detail for part, each in survey.items() if each.state == "failed"}
        self._reception.note_radar(situation.targets, now_s)
        ais_fault = self._reception.ais_fault(failed, now_s)
        whole = whole_coverage(situation.cameras)
        watch = self._watch(situation, whole, ais_fault)
        conditions += self._health.conditions(failed, self._reception.ais_ports)
        conditions += lost_inputs.instrument_conditions(failed, ais_fault)

        targets = self._beacons.with_recalled(situation.targets, situation.own, now_s)
        conditions += beacon_conditions(targets)
        threats = list(threats_under(limits, situation))
        threatened = {threat.target_id for threat in threats}
        conditions += self._collisions.conditions(
            threats,
            {target.id: target for target in targets},
            limits,
            whole.sectors,
            ais_works="ais" in state_of_watch.watching(watch),
            now_s=now_s,
        )
        conditions += self._lost_watch(situation, watch, limits, threatened)

        alarms = self._book.update(conditions, now_s)
        omitted = max(0, len(targets) - MOST_TARGETS)
        health = self._health.published(survey)
        yield from self._memory(situation)
        yield _sound(alarms)
        yield Snapshot(
            status=self._status(situation, whole, watch, alarms, health, omitted),
            targets=ranked(targets, alarms, threatened)[:MOST_TARGETS],
        )

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Situation():
                yield from self._judge(message)
            case Readings():
                self._reception.hear(message)
                self._beacons.hear(message)
            case Health():
                self._health.hear(message)
            case Recalled():
                self._recalled = message
            case Acknowledge():
                self._book.acknowledge(message.alarm_id, message.screen)
            case ChooseProfile(profile) if self._profiles.choose(profile):
                self._collisions.end_holds(self._now_s)
            case AlarmTest():
                self._tested_s = self._now_s
