"""What stages send one another. Times are seconds on the one monotonic clock."""

from typing import Literal, TypeAlias

from msgspec import Struct

from edge.arrays import Floats, Ints, Mask
from edge.config.settings import Profile, RuntimeName
from edge.geometry.horizon import Horizon
from edge.records import Record
from edge.situation import Sight, State, Status, Target

# A message that replay makes again: its type, and the numbers that tell it from the others.
Reference: TypeAlias = tuple[str, int, float]


class Codec(Struct, array_like=True):
    name: str
    extradata: bytes | None
    width: int
    height: int
    pixel_format: str | None


class Message(Struct, tag=True, array_like=True):
    """Sent to every stage that listens for its type."""


class Tick(Message):
    """Follows each batch of messages, and comes alone when a stage has waited long enough."""

    time_s: float


class End(Message):
    """A recording has no more frames. `problem` says why, if it ended too soon."""

    frames: int
    problem: str | None = None


class Frame(Message):
    """A picture waits in the ring. Numbers rise through a run, and start from 1."""

    number: int
    time_s: float
    width: int
    height: int
    offset: int
    key: bool
    previous_key: int  # the last key frame before this one, or 0


class Released(Message):
    """Nothing will read this frame's pixels again, or those of any before it."""

    number: int


class Detections(Message):
    """What the detector made of a key frame. Each array has a row for each box."""

    number: int
    time_s: float
    boxes: Floats
    scores: Floats
    kinds: Ints
    embedded: Ints  # which boxes the embeddings belong to
    embeddings: Floats
    water: Floats  # the chance of water, on a coarse grid over the whole frame
    waterline: Horizon | None
    searched: Floats  # boxes in which a far vessel could have been seen


class DetectorLoad(Message):
    """How long a key frame took."""

    seconds: float


class ExpectedHorizon(Message):
    """Where the instruments put the horizon."""

    time_s: float
    line: Horizon


Sensor: TypeAlias = Literal["attitude", "heading"]
Blindness: TypeAlias = Literal["dark", "frozen", "fogged", "obscured"]


class Clarity(Struct, array_like=True):
    columns: list[Sight]  # equal shares of the picture's width, from the left
    cause: Blindness | None


class Motion(Message):
    """How the picture moved since frame `since`."""

    frame: Frame
    since: int
    matrix: Floats  # 3x3, from that frame's pixels to this one's
    sigma_px: tuple[float, float]
    source: Literal["flow", "aided", "attitude", "horizon", "none"]
    horizon: Horizon | None = None  # the true one, never a shoreline, in undistorted pixels
    waterline: Horizon | None = None  # roughly where the water ends, at the horizon or a shore
    delay_s: float = 0.0  # how long before the frame's time its light arrived
    distrusted: tuple[Sensor, ...] = ()  # those that the picture contradicts
    clarity: Clarity | None = None  # on key frames


class Tracks(Message):
    """Every track on one frame. Each array has a row for each."""

    motion: Motion
    searched: bool  # the detector saw this frame
    ids: Ints
    boxes: Floats
    scores: Floats
    kinds: Ints
    measured: Mask  # seen on this frame, as against predicted
    detected: Floats  # the detector's own box on this frame, or NaN
    growth_per_s: Floats  # of the logarithm of its size


class Lock(Message):
    """A tap on the video: follow what is in this box, given in fractions of the frame."""

    box: tuple[float, float, float, float]
    number: int  # the frame that was on the screen


class TrackPicture(Message):
    track_id: int
    time_s: float
    quality: float
    jpeg: bytes


class Received(Message):
    """Bytes from one of the config's instruments, stamped on arrival. No bytes is a broken link."""

    port: int
    time_s: float
    data: bytes
    past: bool = False  # from a log file, whose dates may be old
    fault: str = ""


class Readings(Message):
    port: int
    time_s: float
    records: list[Record]
    past: bool = False


class Snapshot(Message):
    """The whole situation, so that a lost one loses nothing. The most dangerous target is first."""

    status: Status
    targets: list[Target]


class Sounding(Message):
    """Comes with each snapshot: whether any alarm is unacknowledged."""

    on: bool


class Acknowledge(Message):
    alarm_id: str


class ChooseProfile(Message):
    profile: Profile


class AlarmTest(Message):
    pass


class Packet(Message):
    """One of the camera's packets waits in the spool. `frame` is what decoding it gave, or 0."""

    time_s: float
    offset: int
    size: int
    frame: int
    codec: Codec | None  # on those that a decoder can start from
    first: bool  # of a connection


class Journal(Message):
    """One turn of a worker, as replay needs it."""

    worker: str
    time_s: float
    inputs: list[bytes | Reference]
    intact: list[bool]  # what the ring answered, if it ever answered no
    serials: list[int] | None  # on a process's first turn


class Ready(Message):
    """The detector has loaded its model, on this runtime."""

    runtime: RuntimeName


class Health(Message):
    """Repeated, so that silence means trouble too."""

    name: str
    time_s: float
    state: State
    detail: str = ""


class Finished(Message):
    """A stage has dealt with the whole of a recording."""

    stage: str


class Failure(Message):
    """A worker is about to exit because of this."""

    worker: str
    text: str
