"""How well the cameras see, and which bearings are watched."""

from typing import Literal, TypeAlias

from msgspec import Struct

from edge.config.camera import Camera

# A picture is judged in this many equal shares of its width.
COLUMNS = 12
# A thermal camera sends nothing new while its shutter is closed.
_CAMERA_SILENT_S, _THERMAL_SILENT_S = 1.8, 2.8
SectorState: TypeAlias = Literal["seeing", "degraded", "blind", "masked", "lights_only"]
Blindness: TypeAlias = Literal["dark", "frozen", "fogged", "obscured", "no_horizon"]
Cause: TypeAlias = Literal[
    Blindness,
    "starting",
    "no_camera",
    "camera_dead",
    "detector_stalled",
    "late",
    "intermittent",
    "shore_lights",
]
# At night: something outside the boat shows; nothing does yet; nothing has for a long while; or
# all that showed went out at once.
Lens: TypeAlias = Literal["open", "unproven", "blank", "covered"]


def silent_after_s(camera: Camera) -> float:
    """How long without a frame a camera counts as dead, for the alarms and the display alike."""
    return _THERMAL_SILENT_S if camera.spectrum == "thermal" else _CAMERA_SILENT_S


class Sector(Struct):
    """Relative bearings, clockwise. Whatever lies in no sector is not watched."""

    from_deg: float
    to_deg: float
    state: SectorState


class Coverage(Struct):
    state: Literal["seeing", "degraded", "blind", "lights_only"]
    cause: Cause | None
    sectors: list[Sector]
    calibrated: bool
    ranging: bool  # whether the camera can range a near target now
    steady_bearing: Literal["compass", "image", "unavailable"]
    monochrome: bool = False  # lights are watched for, but their colours cannot be told


class CameraCoverage(Struct, kw_only=True):
    """One camera's share of the watch. With no picture, its frame and time are None."""

    camera_id: str
    coverage: Coverage
    frame: int | None = None
    capture_time_s: float | None = None
    knocked_deg: float | None = None  # how far it seems to have turned on its mount


class ImageQuality(Struct):
    columns: list[SectorState]  # from the left
    cause: Blindness | None


class NightView(Struct):
    """What the light finder can say of a picture, beside its lights."""

    crowded: list[bool]  # columns, as above, with too many lights to tell a vessel's among them
    monochrome: bool
    lens: Lens = "unproven"
