"""The order in which targets are listed."""

from msgspec.structs import replace

from edge.messages.situation import Alarm
from edge.messages.targets import Danger, Target

# An unknown CPA comes before every target that is known to pass clear.
_ORDER = {"alarm": 0, "caution": 1, "unknown": 2, "clear": 3}


def _precedence(target: Target) -> tuple[bool, int, bool, float]:
    if target.danger in ("alarm", "caution"):
        urgency = abs(target.time_to_contact_s or target.tcpa_s or 0)
    else:
        urgency = target.range_m or 0
    return target.beacon != "distress", _ORDER[target.danger], target.doubted, urgency


def ranked(targets: list[Target], alarms: list[Alarm], threatened: set[int]) -> list[Target]:
    """The most dangerous first. Those that have a danger alarm, or a threat, are marked so."""
    alarmed = {alarm.target_id for alarm in alarms if alarm.level == "danger"}
    marks: dict[int | None, Danger] = dict.fromkeys(threatened, "caution")
    marks |= dict.fromkeys(alarmed, "alarm")
    marked = (replace(t, danger=marks[t.id]) if t.id in marks else t for t in targets)
    return sorted(marked, key=_precedence)
