"""The health of each part, and the alarms for those that have failed."""

from collections.abc import Iterator

from msgspec.structs import replace

from edge.alarms.book import Condition
from edge.alarms.watch import known_inputs
from edge.messages.expiring import Expiring
from edge.messages.health import Health, Part, PartId, PartKind
from edge.messages.situation import OwnInput, Situation
from edge.messages.stage import Context

# Parts report every second, and a worker is restarted after 5 s at most.
_SILENT_S = 6.0
# Long enough for a restarted process or a replugged adapter to come back.
_FAULT_AFTER_S = 4.0
_OF_A_CAMERA: tuple[PartKind, ...] = ("camera", "key_frames", "detector")
# Their failures are told by what the watch loses, and not as faults.
_INPUTS: tuple[PartKind, ...] = (*_OF_A_CAMERA, "position", "course", "heading", "attitude")
_START_FAULTS: dict[str, PartKind] = {"config": "config", "token": "token"}


class HealthMonitor:
    def __init__(self, context: Context) -> None:
        self._several_cameras = len(context.config.cameras) > 1
        self._start_faults = context.job.faults
        self._reports: dict[PartId, Expiring[Health]] = {}
        self._once_known: set[OwnInput] = set()

    def hear(self, health: Health) -> None:
        self._reports[health.part] = Expiring(_SILENT_S, health, health.time_s)

    def _name(self, part: PartId) -> str:
        kind = part.kind.replace("_", " ")
        if not part.key or (part.kind in _OF_A_CAMERA and not self._several_cameras):
            return kind
        return f"{kind}:{part.key}" if part.kind == "process" else f"{kind} {part.key}"

    def _own_ship(self, situation: Situation) -> Iterator[Health]:
        now_s = situation.time_s
        for name, known in known_inputs(situation.own).items():
            fault = situation.own_faults.get(name)
            if known:
                self._once_known.add(name)
            if (fault and fault.failing) or (not known and name in self._once_known):
                yield Health(PartId(name), now_s, "failed", fault.text if fault else "is lost")
            elif fault or not known:
                yield Health(
                    PartId(name), now_s, "degraded", fault.text if fault else "none received"
                )
            else:
                yield Health(PartId(name), now_s, "ok", "known")

    def survey(self, situation: Situation) -> dict[PartId, Health]:
        now_s = situation.time_s
        found = {
            part: report.at(now_s) or Health(part, now_s, "failed", "no report")
            for part, report in self._reports.items()
        }
        for camera in situation.cameras:
            cause, detector = camera.coverage.cause, PartId("detector", camera.camera_id)
            found[detector] = Health(detector, now_s, "ok", "running")
            if cause == "detector_stalled":
                found[detector] = Health(detector, now_s, "failed", "stopped")
            elif camera.frame is None:
                found[detector] = Health(detector, now_s, "degraded", "has no picture")
            if found[detector].state != "ok":
                found.pop(PartId("key_frames", camera.camera_id), None)
        for name, text in self._start_faults.items():
            part = PartId(_START_FAULTS.get(name, "state"))
            found[part] = Health(part, now_s, "failed", text)
        return found | {health.part: health for health in self._own_ship(situation)}

    def published(self, survey: dict[PartId, Health]) -> list[Part]:
        parts = (
            Part(name=self._name(part), state=health.state, detail=health.detail, kind=part.kind)
            for part, health in survey.items()
        )
        return sorted(parts, key=lambda part: part.name)

    def conditions(self, failed: dict[PartId, str], ais_ports: set[PartId]) -> Iterator[Condition]:
        for part, detail in failed.items():
            if part.kind in _START_FAULTS.values():
                yield Condition(kind=part.kind, text=detail)
            elif part.kind not in _INPUTS:
                name = self._name(part)
                fault = Condition(
                    kind="fault",
                    text=f"{name.capitalize()}: {detail}",
                    subject=name,
                    on_after_s=_FAULT_AFTER_S,
                    remembered_s=60,
                )
                yield replace(fault, inputs=frozenset({"ais"})) if part in ais_ports else fault
