"""The state of the watch: which dangers can be warned of now, by what, and why not."""

from typing import Literal, NamedTuple

from edge.alarms import words
from edge.alarms.sectors import watched_deg
from edge.config.alarms import Profile
from edge.messages.coverage import Coverage
from edge.messages.situation import Capability, Input, OwnInput, Situation, Watch
from edge.messages.targets import Own


class Rule(NamedTuple):
    kind: str
    sensor: Literal["ais", "radar", "camera"]
    needs: tuple[Input, ...]
    warns_early: bool = True  # of a collision, as against of something that is already here


RULES = (
    Rule("cpa", "ais", ("ais", "position", "course")),
    Rule("guard_zone", "ais", ("ais", "position"), warns_early=False),
    Rule("distress", "ais", ("ais",), warns_early=False),
    Rule("cpa", "radar", ("radar", "course")),
    Rule("steady_bearing", "camera", ("picture", "steady_picture")),
    Rule("cpa", "camera", ("picture", "steady_picture", "camera_range")),
    Rule("closing", "camera", ("picture",)),
    Rule("guard_zone", "camera", ("picture", "camera_range"), warns_early=False),
)
_EARLY = {(rule.kind, rule.sensor) for rule in RULES if rule.warns_early}
_SEEING = {
    "seeing": "seeing",
    "degraded": "seeing poorly",
    "lights_only": "lights only",
    "blind": "blind",
}


def known_inputs(own: Own) -> dict[OwnInput, bool]:
    return {
        "position": own.lat is not None,
        "course": own.speed_kn is not None,  # at rest there is a velocity, but no course
        "heading": own.heading_deg is not None,
        "attitude": own.roll_deg is not None,
    }


def _camera_inputs(coverage: Coverage) -> dict[Input, bool]:
    return {
        "picture": coverage.state != "blind",
        "steady_picture": coverage.steady_bearing != "unavailable",
        "camera_range": coverage.ranging,
    }


def capabilities(situation: Situation, ais: bool, radar: bool | None) -> list[Capability]:
    """`radar` is None on a boat where none has ever been heard."""
    boat: dict[Input, bool] = {"ais": ais, "radar": bool(radar)}
    boat.update(known_inputs(situation.own).items())
    found = []
    for rule in RULES:
        sources: dict[str | None, dict[Input, bool]] = {None: boat}
        if rule.sensor == "camera":
            sources = {c.camera_id: _camera_inputs(c.coverage) for c in situation.cameras}
        elif rule.sensor == "radar" and radar is None:
            continue
        for camera_id, has in sources.items():
            missing = [name for name in rule.needs if not has[name]]
            found.append(
                Capability(kind=rule.kind, sensor=rule.sensor, camera_id=camera_id, missing=missing)
            )
    return found


def watching(watch: Watch) -> set[str]:
    """The sensors that could warn of a collision."""
    able = ((each.kind, each.sensor) for each in watch.capabilities if not each.missing)
    return {sensor for kind, sensor in able if (kind, sensor) in _EARLY}


def missing_for(watch: Watch, kind: str, sensor: str) -> list[Input]:
    rules = (each for each in watch.capabilities if (each.kind, each.sensor) == (kind, sensor))
    return [name for each in rules for name in each.missing]


def _cameras_line(situation: Situation, whole: Coverage) -> str:
    if not situation.cameras:
        return "No camera"
    if whole.cause == "starting" and whole.state == "blind":
        return "Camera starting"
    span = f" over {watched_deg(whole.sectors):.0f}°"
    name = "Cameras" if len(situation.cameras) > 1 else "Camera"
    colourless = ", no colours" * (whole.state == "lights_only" and whole.monochrome)
    line = f"{name} {_SEEING[whole.state]}{span * (whole.state != 'blind')}{colourless}"
    if whole.state == "lights_only" and whole.cause == "dark":
        return f"{line}, nothing in view: a black night or a covered lens"
    return line


def _ais_line(watch: Watch) -> str:
    if watch.ais_age_s is None:
        return "AIS never heard"
    heard = f"heard {words.duration(watch.ais_age_s)} ago" if watch.ais_age_s > 60 else "heard"
    missing = missing_for(watch, "cpa", "ais")
    if "ais" in missing:
        return "AIS lost"
    return f"AIS {heard}" + (f", but no {missing[0]} for CPA" if missing else "")


def summary(watch: Watch, situation: Situation, whole: Coverage, profile: Profile) -> str:
    parts = [_cameras_line(situation, whole), _ais_line(watch)]
    if watch.radar_age_s is not None:
        parts.append("radar heard" if "radar" in watching(watch) else "no radar targets")
    if profile == "berthed":
        parts.insert(0, "Berthed: no collision alarms")
    elif not watching(watch):
        parts.insert(0, "Nothing is watched")
    return " · ".join(parts)
