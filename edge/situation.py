"""The situation as fusion publishes it. These are also the JSON API's shapes. Unknown is None.

Times ending in `time_s` are on the run's monotonic clock, and `utc` is in Unix seconds. Each
`sigma` is one standard deviation.
"""

from typing import Literal, TypeAlias

from msgspec import Struct

from edge.config.settings import Profile

State: TypeAlias = Literal["ok", "degraded", "failed"]
Sight: TypeAlias = Literal["seeing", "degraded", "blind", "masked"]
Danger: TypeAlias = Literal["alarm", "caution", "unknown", "clear"]


class Target(Struct, array_like=True, gc=False):
    id: int
    source: Literal["camera", "ais", "fused"]
    kind: str
    mmsi: int | None
    name: str | None
    danger: Danger
    range_source: Literal["ais", "waterline"] | None
    age_s: float
    relative_bearing_deg: float | None
    relative_bearing_sigma_deg: float | None
    true_bearing_deg: float | None
    true_bearing_sigma_deg: float | None
    range_m: float | None
    range_low_m: float | None  # with the next, a 95 % interval
    range_high_m: float | None
    lat: float | None
    lon: float | None
    position_sigma_m: float | None
    course_deg: float | None
    course_sigma_deg: float | None
    speed_kn: float | None
    speed_sigma_kn: float | None
    cpa_m: float | None
    cpa_sigma_m: float | None
    tcpa_s: float | None  # negative once it is past
    tcpa_sigma_s: float | None
    time_to_contact_s: float | None = None  # from its growth in the picture
    track_id: int | None = None
    box: tuple[float, float, float, float] | None = None  # left, top, right, bottom
    measured: bool = False  # seen on the newest frame, as against predicted
    # Where in the picture an AIS vessel that the camera has not found should be.
    expected_px: tuple[float, float] | None = None


class Reading(Struct):
    value: float
    sigma: float
    age_s: float


class Own(Struct):
    lat: float | None = None
    lon: float | None = None
    position_sigma_m: float | None = None
    position_age_s: float | None = None
    course_deg: Reading | None = None
    speed_kn: Reading | None = None
    heading_deg: Reading | None = None
    roll_deg: Reading | None = None
    pitch_deg: Reading | None = None


class Sector(Struct):
    """Relative bearings, clockwise. Whatever lies in no sector is not watched."""

    from_deg: float
    to_deg: float
    state: Sight


class Coverage(Struct):
    state: Literal["seeing", "degraded", "blind"]
    cause: str | None
    sectors: list[Sector]
    calibrated: bool
    ranging: bool  # whether the camera can range a near target now
    steady_bearing: Literal["compass", "image", "unavailable"]


class Alarm(Struct):
    id: str
    kind: str
    level: Literal["danger", "warning"]
    text: str
    target_id: int | None
    raised_time_s: float
    acknowledged: bool = False


class Part(Struct):
    name: str
    state: State
    detail: str


class Status(Struct, kw_only=True):
    api_version: int = 1
    run_id: str
    camera_id: str
    sequence: int
    simulated: bool
    time_s: float
    utc: float | None
    frame: int | None
    capture_time_s: float | None
    capture_utc: float | None
    own: Own
    coverage: Coverage
    profile: Profile
    alarms: list[Alarm]
    health: list[Part]
    omitted_targets: int  # the safest AIS targets, past the limit of one snapshot
