"""The situation as it is published. These are also the JSON API's shapes. Unknown is None.

Times ending in `time_s` are on the run's monotonic clock, and `utc` is in Unix seconds.
"""

from typing import Literal, TypeAlias

from msgspec import Struct, field

from edge.config.alarms import Profile
from edge.messages.approaches import Approaches
from edge.messages.base import Message
from edge.messages.coverage import CameraCoverage, Coverage
from edge.messages.health import Part
from edge.messages.targets import Own, Target

# A notice is shown and never sounds.
Level: TypeAlias = Literal["danger", "warning", "notice"]
OwnInput: TypeAlias = Literal["position", "course", "heading", "attitude"]
Input: TypeAlias = Literal[OwnInput, "ais", "radar", "picture", "steady_picture", "camera_range"]


class InputFault(Struct, kw_only=True):
    """Why an input that has been received is not believed, or is second-rate."""

    text: str  # reads on from the input's name
    failing: bool  # it worked and has gone wrong, if only on and off


class Situation(Message, kw_only=True):
    """What fusion makes of the sensors, before any alarm is considered."""

    time_s: float
    utc_offset_s: float | None  # add it to the monotonic clock for Unix time
    own: Own
    own_faults: dict[OwnInput, InputFault] = {}
    cameras: list[CameraCoverage]
    targets: list[Target]
    approaches: Approaches


class Alarm(Struct):
    id: str  # kept while it stands, though its kind and text may change
    kind: str
    level: Level
    text: str
    target_id: int | None
    raised_time_s: float
    acknowledged: bool = False  # always true of a notice
    acknowledged_by: str | None = None  # the screen
    escalated: bool = False  # a danger that nobody has answered
    camera_id: str | None = None  # the camera that shows it, or that it is about


class Capability(Struct, kw_only=True):
    """Whether one rule could warn now."""

    kind: str  # of the alarm
    sensor: Literal["ais", "radar", "camera"]
    camera_id: str | None = None
    missing: list[Input]  # empty if it could


class Watch(Struct, kw_only=True):
    """Which dangers can be warned of now, and why not."""

    summary: str = ""  # one line for the crew: what is being watched, and by what
    ais_age_s: float | None = None  # since AIS was last heard; None if it never was
    radar_age_s: float | None = None
    capabilities: list[Capability] = []


class Status(Struct, kw_only=True):
    api_version: int = 1
    run_id: str
    camera_id: str  # the first camera's, as are `frame` and the capture times
    sequence: int
    simulated: bool
    time_s: float
    utc: float | None
    frame: int | None
    capture_time_s: float | None
    capture_utc: float | None
    own: Own
    coverage: Coverage  # of all cameras together
    cameras: list[CameraCoverage] = []
    watch: Watch = field(default_factory=Watch)
    profile: Profile
    refused_profiles: dict[Profile, str] = {}  # those that cannot be chosen now, and why
    alarms: list[Alarm]
    omitted_alarms: int = 0  # the least pressing of their kind, past the limit of one snapshot
    health: list[Part]
    omitted_targets: int  # the safest AIS targets, past the limit of one snapshot


class Snapshot(Message):
    """The whole situation, so that a lost one loses nothing. The most dangerous target is first."""

    status: Status
    targets: list[Target]


class AlarmSound(Message):
    """Comes with each snapshot: the level of the worst alarm that is unacknowledged."""

    level: Literal["danger", "warning"] | None
    escalated: bool = False
