"""Every setting, with its type, limits and default. docs/config.md explains each."""

import os
from pathlib import Path
from typing import Annotated, Literal, TypeAlias
from urllib.parse import urlsplit

from msgspec import Meta, Struct, field

from edge.kinds import KINDS

FORMAT_VERSION = 1
Fraction: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Polygon: TypeAlias = Annotated[list[tuple[Fraction, Fraction]], Meta(min_length=3, max_length=200)]
Side: TypeAlias = Annotated[int, Meta(ge=32, le=8192)]
Offset: TypeAlias = Annotated[float, Meta(ge=-500, le=500)]
Baud: TypeAlias = Annotated[int, Meta(ge=300, le=4_000_000)]
Text: TypeAlias = Annotated[str, Meta(min_length=1, max_length=2000)]
Axis: TypeAlias = Literal["roll", "-roll", "pitch", "-pitch"]
RuntimeName: TypeAlias = Literal["openvino", "onnxruntime"]
Profile: TypeAlias = Literal["open_water", "harbour", "berthed"]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


def _check_address(address: str, schemes: tuple[str, ...]) -> None:
    if "://" not in address:
        return
    url = urlsplit(address)
    if url.scheme not in schemes:
        raise ValueError(f"an address must start with one of {', '.join(schemes)}, or be a path")
    try:
        port = url.port
    except ValueError:
        raise ValueError("the port must be a number from 1 to 65535") from None
    if url.scheme in ("tcp", "udp") and not port:
        raise ValueError(f"the address needs a port, as in {url.scheme}://192.168.1.5:10110")


class Lens(Section, frozen=True):
    """An OpenCV calibration, in pixels of the picture it was made from."""

    size: tuple[Side, Side]
    focal_px: tuple[Annotated[float, Meta(ge=10, le=1e6)], Annotated[float, Meta(ge=10, le=1e6)]]
    centre_px: tuple[Annotated[float, Meta(ge=0, le=8192)], Annotated[float, Meta(ge=0, le=8192)]]


class Camera(Section, frozen=True):
    source: Text | None = None
    id: Annotated[str, Meta(pattern="^[A-Za-z0-9_-]{1,32}$")] = "camera"
    size: tuple[Side, Side] | None = None
    fps: Annotated[float, Meta(ge=0.1, le=240)] | None = None
    largest_frame: tuple[Side, Side] = (3840, 2160)
    field_of_view_deg: Annotated[float, Meta(ge=2, le=150)] | None = None
    lens: Lens | None = None
    distortion: Annotated[list[Annotated[float, Meta(ge=-50, le=50)]], Meta(max_length=5)] = []
    height_m: Annotated[float, Meta(ge=0.2, le=500)] | None = None
    yaw_deg: Annotated[float, Meta(ge=-180, le=360)] | None = None
    pitch_deg: Annotated[float, Meta(ge=-60, le=60)] | None = None
    roll_deg: Annotated[float, Meta(ge=-45, le=45)] | None = None
    forward_m: Offset = 0.0
    starboard_m: Offset = 0.0
    latency_s: Annotated[float, Meta(ge=0, le=2)] = 0.0
    mask: Annotated[list[Polygon], Meta(max_length=20)] = []

    def __post_init__(self) -> None:
        if self.field_of_view_deg and self.lens:
            raise ValueError("give field_of_view_deg or lens, not both")
        _check_address(self.source or "", ("rtsp", "rtsps", "http", "https", "tcp", "udp"))


class Ship(Section, frozen=True):
    mmsi: Annotated[int, Meta(ge=1, le=999_999_999)] | None = None
    compass_error_deg: Annotated[float, Meta(ge=0.01, le=30)] = 2.0
    variation_deg: Annotated[float, Meta(ge=-180, le=180)] | None = None


class Shore(Section, frozen=True):
    """Where a camera that never moves stands, and the true bearing that its yaw counts from."""

    latitude: Annotated[float, Meta(ge=-90, le=90)]
    longitude: Annotated[float, Meta(ge=-180, le=180)]
    heading_deg: Annotated[float, Meta(ge=0, le=360)]


class Instrument(Section, frozen=True):
    source: Text
    baud: Baud = 4800
    protocol: Literal["nmea", "witmotion", "bno08x"] = "nmea"
    require_checksum: bool = True
    roll_from: Axis = "roll"
    pitch_from: Axis = "pitch"

    def __post_init__(self) -> None:
        _check_address(self.source, ("tcp", "udp"))
        if self.roll_from.lstrip("-") == self.pitch_from.lstrip("-"):
            raise ValueError("roll_from and pitch_from must name different axes")


class Detector(Section, frozen=True):
    model: Path | None = None
    classes: dict[str, str] = {}
    runtime: Literal["auto", "openvino", "onnxruntime"] = "auto"
    key_frames_hz: Annotated[float, Meta(ge=0.5, le=240)] = 5.0
    threads: Annotated[int, Meta(ge=1, le=64)] = 1

    def __post_init__(self) -> None:
        for number, kind in self.classes.items():
            if not number.isdecimal() or kind.lower() not in KINDS:
                raise ValueError(f"classes must map class numbers to {', '.join(KINDS)}")


class Tracker(Section, frozen=True):
    profile: Literal["default", "paper"] = "default"
    compensation: Literal["similarity", "affine", "projective", "none"] = "similarity"
    appearance: bool = True
    correlation: bool = True


class Alarms(Section, frozen=True):
    profile: Profile = "open_water"
    cpa_m: Annotated[float, Meta(ge=5, le=10_000)] = 200.0
    tcpa_s: Annotated[float, Meta(ge=30, le=3600)] = 360.0
    guard_zone_m: Annotated[float, Meta(ge=0, le=10_000)] = 60.0
    buzzer: list[Text] = []


class Plotter(Section, frozen=True):
    output: Text
    baud: Baud = 38400
    target_numbers: tuple[Annotated[int, Meta(ge=0)], Annotated[int, Meta(le=999)]] = (50, 99)

    def __post_init__(self) -> None:
        _check_address(self.output, ("tcp", "udp"))
        if self.target_numbers[0] > self.target_numbers[1]:
            raise ValueError("target_numbers must be the lowest and then the highest")


class Display(Section, frozen=True):
    enabled: bool = True
    host: Text = "0.0.0.0"
    port: Annotated[int, Meta(ge=1, le=65535)] = 8780


class Log(Section, frozen=True):
    folder: Path | None = None
    size_mb: Annotated[float, Meta(ge=1, le=1e8)] = 4000.0


class Recording(Section, frozen=True):
    folder: Path | None = None
    size_mb: Annotated[float, Meta(ge=1, le=1e8)] = 8000.0
    keep: Literal["everything", "alarms"] = "everything"


def _default_state_folder() -> Path:
    if systemd_folder := os.environ.get("STATE_DIRECTORY"):
        return Path(systemd_folder)
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "masthead"


class Config(Section, frozen=True):
    version: int = FORMAT_VERSION
    state_folder: Path = field(default_factory=_default_state_folder)
    camera: Camera = Camera()
    ship: Ship = Ship()
    shore: Shore | None = None
    instruments: Annotated[list[Instrument], Meta(max_length=32)] = []
    detector: Detector = Detector()
    tracker: Tracker = Tracker()
    alarms: Alarms = Alarms()
    plotter: Plotter | None = None
    display: Display = Display()
    log: Log = Log()
    recording: Recording | None = None

    def __post_init__(self) -> None:
        if self.version != FORMAT_VERSION:
            raise ValueError(
                f"version must be {FORMAT_VERSION}; a later one needs a later Masthead"
            )
        sources = [instrument.source for instrument in self.instruments]
        if len(set(sources)) < len(sources):
            raise ValueError("two instruments have the same source")

    @property
    def cache_folder(self) -> Path:
        return self.state_folder / "cache"

    @property
    def log_folder(self) -> Path:
        return self.log.folder or self.state_folder / "log"

    @property
    def recording_folder(self) -> Path:
        return (self.recording and self.recording.folder) or self.state_folder / "recordings"
