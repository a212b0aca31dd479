"""What is remembered through a restart. It is stored, as alarm memory and alignment format 1."""

from typing import Literal

from msgspec import Struct

from edge.config.alarms import Profile
from edge.messages.base import Message
from edge.messages.targets import SensorId


class Severity(Struct, frozen=True, kw_only=True):
    """How bad a condition is, for telling when it has got worse."""

    rank: int = 0  # among the conditions of one subject
    seconds: float | None = None  # until the danger
    miss_m: float | None = None
    wide: bool = False  # it is to pass well off, so that time going by makes it no worse
    unseen: bool = False  # its target has vanished in plain view


class AlarmKey(Struct, frozen=True, order=True):
    """There is one alarm for each key, whatever kinds of condition it has."""

    family: str
    subject: str = ""


class Acknowledgement(Struct, kw_only=True):
    key: AlarmKey
    severity: Severity  # what the crew has been told of
    screen: str
    time_s: float
    needed_s: float  # when the condition was last as bad as that
    remembered_s: float


class DangerRecord(Struct, kw_only=True):
    """A target with a collision alarm, as it was last seen."""

    target_id: int
    kind: str
    severity: Severity
    threatened_s: float
    seen_s: float
    called: str
    whereabouts: str
    mmsi: int | None
    track_ids: list[int]
    camera_id: str | None
    relative_bearing_deg: float | None
    at_edge: bool  # of what the cameras watch
    recalled: bool = False


class BeaconRecord(Struct, kw_only=True):
    target_id: int
    mmsi: int | None  # a man-overboard button has none
    label: str
    lat: float | None
    lon: float | None
    heard_s: float


class AisReception(Struct, kw_only=True):
    heard_s: float | None = None
    ports: list[int] = []
    overdue_means: str | None = None  # what a long silence would show, if it would show a fault


class AlarmMemory(Message, kw_only=True):
    """Sent whenever it changes. Times are on the monotonic clock of the run that sent it."""

    format: Literal[1] = 1
    run_id: str
    time_s: float
    utc_offset_s: float | None
    configured_profile: Profile
    profile: Profile
    acknowledgements: list[Acknowledgement]
    dangers: list[DangerRecord]
    beacons: list[BeaconRecord]
    ais: AisReception
    crashes_s: list[float]  # the recent restarts that nobody asked for


class Recalled(Message, kw_only=True):
    """What was on disk when the alarms started. `memory` is None if it could not be read."""

    memory: AlarmMemory | None
    watched_until_s: float = 0.0  # on the memory's clock
    same_boot: bool = False  # and so the same clock
    stopped_in_order: bool = False


class KeptTestimony(Struct, kw_only=True):
    """One vessel's bearing by one sensor, less its bearing by another, before any correction."""

    sensor: SensorId
    other: SensorId
    residual_rad: float
    weight: float
    heard_s: float


class AlignmentMemory(Message, kw_only=True):
    """What fusion has learned of the errors in bearings. Sent now and then."""

    format: Literal[1] = 1
    yaws_deg: dict[str, float | None]  # as the config gave them, by camera id
    testimonies: list[KeptTestimony]


class RecalledAlignment(Message):
    """What was on disk when fusion started, if the board has not been restarted since."""

    memory: AlignmentMemory
