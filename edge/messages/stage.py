"""What a stage is, and what it is given. A stage knows nothing of processes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, Protocol, TypeAlias

from edge.config.camera import Camera
from edge.config.settings import Config
from edge.messages.base import Message
from edge.messages.frames import Frame
from edge.messages.picture import Picture

Serial: TypeAlias = Literal["frame", "track", "target", "snapshot"]


class Pictures(Protocol):
    """The frame ring."""

    capacity: int  # the frames that it holds

    def write(self, picture: Picture) -> int:
        """Store a picture over the oldest ones, and return its offset."""

    def read(self, frame: Frame) -> Picture:
        """A view, to be trusted only if the frame is still `intact` after use."""

    def intact(self, frame: Frame) -> bool: ...


class Packets(Protocol):
    """The spool, through which the camera's packets reach the recorder."""

    def put(self, data: memoryview) -> int:
        """Store bytes over the oldest ones, and return their offset."""

    def copy(self, offset: int, size: int) -> bytes | None:
        """None if they have been overwritten."""


class Serials(Protocol):
    """Numbers that are never used twice in a run, however often a stage is restarted."""

    def take(self, serial: Serial, camera: int = 0) -> int:
        """Frames count for each camera apart. No two cameras give the same track id."""

    def taken(self) -> list[int]: ...


@dataclass(frozen=True)
class Job:
    """What was asked for, beyond the config."""

    live: bool
    boxes: Path | None = None
    video: Path | None = None
    logged: bool = True
    simulated: bool = False
    started_s: float = 0.0
    frame_size: tuple[int, int] | None = None  # where it is known before the first frame
    fps: float = 30.0
    token: str = field(default="", repr=False)
    faults: dict[str, str] = field(default_factory=dict)  # known at start, and held as alarms


@dataclass(frozen=True)
class Context:
    config: Config
    job: Job
    run_id: str
    rings: Mapping[str, Pictures]  # by camera id
    serials: Serials
    spools: Mapping[str, Packets] = field(default_factory=dict)
    # For a stage that each camera has: which of the config's cameras it serves.
    camera_index: int = 0
    # A stage asks through this whether work on a thread has ended, so that a replay can answer as
    # the run did. With no worker to keep moving the answer is yes, and the stage waits for it.
    has_ended: Callable[[bool], bool] = lambda _: True

    @property
    def camera(self) -> Camera:
        return self.config.cameras[self.camera_index]

    @property
    def pictures(self) -> Pictures:
        return self.rings[self.camera.id]


class Stage:
    """Messages in, messages out. Given the same messages, a stage gives the same answers."""

    listens: ClassVar[tuple[type[Message], ...]] = ()
    # Live, those of them that are not worth waking for. They come first in the next turn.
    unhurried: ClassVar[tuple[type[Message], ...]] = ()
    # The longest the stage should wait for a message before its next tick.
    wait_s: float = 0.25
    # Live, how long its process may leave messages waiting after a turn. Waking for each one costs
    # more than the work. The longest rest among a process's stages holds for them all.
    rest_s: float = 0.0
    # Whether it touches nothing but its messages and the ring, and so is run again in a replay.
    replayed: ClassVar[bool] = False
    # Whether each camera has one of its own.
    per_camera: ClassVar[bool] = False

    def handle(self, message: Message) -> Iterable[Message]:
        raise NotImplementedError

    def stop(self) -> None:
        """The run is ending in order. This comes before `close`, which also follows a crash."""

    def close(self) -> None:
        """Finish writing whatever must outlive the run."""


class Every:
    """True once in each period of the clock that it is shown."""

    def __init__(self, period_s: float) -> None:
        self._period_s, self._next_s = period_s, -float("inf")

    def due(self, time_s: float) -> bool:
        if time_s < self._next_s:
            return False
        on_time = time_s < self._next_s + self._period_s
        self._next_s = (self._next_s if on_time else time_s) + self._period_s
        return True

    def remaining_s(self, time_s: float) -> float:
        return max(self._next_s - time_s, 0.0)
