"""A missing alarm is itself an alarm: these say what is lost, and what cannot be warned of."""

from collections.abc import Iterator
from typing import NamedTuple

from edge.alarms.book import Condition
from edge.alarms.profile_rules import is_vessel
from edge.alarms.profiles import Limits
from edge.alarms.watch import missing_for, watching
from edge.geometry.earth import NAUTICAL_MILE_M
from edge.messages.coverage import CameraCoverage, Cause
from edge.messages.health import PartId
from edge.messages.memory import Severity
from edge.messages.situation import Level, OwnInput, Situation, Watch
from edge.messages.targets import Target


class _Loss(NamedTuple):
    text: str
    on_after_s: float = 0
    remembered_s: float = 30  # a camera that keeps dropping out is one fault


# Weather comes and goes for many minutes, and a wave over the lens is gone in seconds.
_CAMERA_LOSSES: dict[Cause | None, _Loss] = {
    "camera_dead": _Loss("No picture from {camera}"),
    "detector_stalled": _Loss("The detector has stopped on {camera}"),
    "frozen": _Loss("The picture from {camera} is frozen"),
    "late": _Loss("The picture from {camera} comes too late to trust", 1, 120),
    "intermittent": _Loss("The picture from {camera} keeps failing", 0, 120),
    "no_horizon": _Loss("The water's far edge is not in view of {camera}", 3, 120),
    "dark": _Loss("The picture from {camera} is black", 2, 600),
    "fogged": _Loss("Fog or a misted lens: {camera} sees little", 6, 600),
    "obscured": _Loss("Glare, spray or a cover blocks the view of {camera}", 4, 120),
}
_BLIND = _Loss("No view of the water from {camera}", 4, 120)
_NIGHT = _Loss("Night: {camera} sees lights only, and no unlit craft", 2)
_LOSS_RANKS = {"lights_only": 0, "seeing": 1, "degraded": 1, "blind": 2}
_OWN_LOSSES: dict[OwnInput, str] = {
    "position": "AIS and radar cannot warn of a collision",
    "heading": "the camera has no true bearings, and may miss a steady one",
    "attitude": "the camera ranges only under an open horizon",
}
# A fix, or a start, is given this long to come before its absence is told.
_CPA_UNAVAILABLE_AFTER_S = 3.0
_INPUT_REMEMBERED_S = 120.0
# What is said of a target with no course, and after how long. An echo's is worked out in 15 s,
# unless its bearing is from the bow and we have no heading.
_NO_COURSE = {
    "ais": ("gives no course or speed", _CPA_UNAVAILABLE_AFTER_S),
    "radar": ("has no course that can be worked out", 20.0),
}


def _picture(camera_id: str | None) -> str:
    return f"picture:{camera_id}"


def _what_is_left(watch: Watch, several: bool) -> str:
    others = " and ".join(name for name in ("AIS", "radar") if name.lower() in watching(watch))
    if several:
        return f": its sector has {others} only" if others else ": its sector is not watched"
    return f": {others} only" if others else ""


def camera_conditions(cameras: list[CameraCoverage], watch: Watch) -> Iterator[Condition]:
    several = len(cameras) > 1
    for camera in cameras:
        state, cause = camera.coverage.state, camera.coverage.cause
        name = f"camera {camera.camera_id}" if several else "the camera"
        subject = camera.camera_id if several else ""
        if camera.knocked_deg:
            yield Condition(
                kind="knocked",
                text=f"Knocked by {abs(camera.knocked_deg):.0f}°? Check {name}, and calibrate it",
                subject=subject,
                camera_id=camera.camera_id,
                on_after_s=10,
                off_after_s=60,
                remembered_s=600,
            )
        loss = _NIGHT if state == "lights_only" else _CAMERA_LOSSES.get(cause)
        if cause == "starting" or not (loss or state == "blind"):
            continue
        loss = loss or _BLIND
        left = _what_is_left(watch, several) if state == "blind" else ""
        yield Condition(
            kind="dark" if loss is _NIGHT else cause or "obscured",
            text=loss.text.format(camera=name) + left,
            family="camera",
            subject=subject,
            level="notice" if loss is _NIGHT else "warning",
            severity=Severity(rank=_LOSS_RANKS[state]),
            camera_id=camera.camera_id,
            on_after_s=loss.on_after_s,
            # Dusk flickers, and night is one notice.
            off_after_s=30 if loss is _NIGHT else 2,
            remembered_s=loss.remembered_s,
            inputs=frozenset({_picture(camera.camera_id)}),
        )


def _lost(kind: str, text: str, on_after_s: float, *inputs: str, subject: str = "") -> Condition:
    return Condition(
        kind=kind,
        text=text,
        subject=subject,
        on_after_s=on_after_s,
        remembered_s=_INPUT_REMEMBERED_S,
        inputs=frozenset(inputs),
    )


def instrument_conditions(failed: dict[PartId, str], ais_fault: str | None) -> Iterator[Condition]:
    for name, consequence in _OWN_LOSSES.items():
        if detail := failed.get(PartId(name)):
            yield _lost(f"{name}_lost", f"{name.capitalize()} {detail}: {consequence}", 1, name)
    if ais_fault:
        yield _lost("ais_lost", f"AIS lost: {ais_fault}", 2, "ais")


def _unjudged_conditions(
    targets: list[Target], watch: Watch, limits: Limits, threatened: set[int]
) -> Iterator[Condition]:
    """For each vessel that is near enough to matter, and plotted with no course."""
    able = {sensor for sensor in _NO_COURSE if not missing_for(watch, "cpa", sensor)}
    for target in (t for t in targets if t.cpa_m is None and t.id not in threatened):
        near = (target.range_m or 0) < max(NAUTICAL_MILE_M, 2 * limits.cpa_m)
        if target.source in able and near and is_vessel(target):
            why, after_s = _NO_COURSE[target.source]
            text = f"{target.label} {why}, so its CPA is unknown"
            condition = _lost(
                "cpa_unavailable", text, after_s, "their course", subject=str(target.id)
            )
            condition.target_id = target.id
            yield condition


def cpa_conditions(
    situation: Situation, watch: Watch, limits: Limits, threatened: set[int]
) -> Iterator[Condition]:
    """A target that is `threatened` has an alarm of its own, and needs no second."""
    if not limits.tcpa_s:
        return
    kind, after_s = "cpa_unavailable", _CPA_UNAVAILABLE_AFTER_S
    for sensor, name in (("ais", "AIS"), ("radar", "radar")):
        if (missing := missing_for(watch, "cpa", sensor)) and sensor not in missing:
            text = f"No {missing[0]} of ours: {name} cannot warn of a collision"
            yield _lost(kind, text, after_s, *missing, subject=sensor)
    if limits.minds_the_moored:
        yield from _unjudged_conditions(situation.targets, watch, limits, threatened)
    # A boat with no compass is often without this, so it is told only when it could matter.
    tracking = {t.camera_id for t in situation.targets if t.source == "camera" and not t.doubted}
    for rule in watch.capabilities:
        unsteady = rule.kind == "steady_bearing" and rule.missing == ["steady_picture"]
        if unsteady and rule.camera_id in tracking:
            text = "No heading, and nothing fixed in view: the camera warns only at close quarters"
            condition = _lost(kind, text, after_s, "heading", subject="camera")
            condition.remembered_s = 3600
            yield condition


def no_watch_conditions(watch: Watch, limits: Limits) -> Iterator[Condition]:
    if watching(watch):
        return
    level: Level = "danger" if limits.wakes_for_new else "warning" if limits.tcpa_s else "notice"
    cameras = {_picture(rule.camera_id) for rule in watch.capabilities if rule.camera_id}
    missing = missing_for(watch, "cpa", "ais")
    if watch.ais_age_s is None:
        ais = "no AIS has been heard"
    else:
        ais = "AIS is lost" if "ais" in missing else f"AIS needs our {missing[0]}"
    camera = "no camera sees" if cameras else "there is no camera"
    yield Condition(
        kind="no_watch",
        text=f"Nothing is being watched: {camera}, and {ais}",
        level=level,
        severity=Severity(rank=2 if limits.tcpa_s else 0),
        on_after_s=2,
        off_after_s=1,
        remembered_s=30,
        inputs=frozenset({*cameras, *missing}),
    )
