"""What capture says: frames, and the packets that they came from."""

from typing import Literal, TypeAlias

from msgspec import Struct

from edge.messages.base import CameraMessage, Message

# By day the detector looks, by night the light finder does, and at dusk both do.
Daylight: TypeAlias = Literal["day", "dusk", "night"]
# A new vessel is promised a track within 2 s. It may need this wait, and two more searches at once.
LONGEST_SEARCH_GAP_S = 1.0


class Codec(Struct):
    name: str
    extradata: bytes | None
    width: int
    height: int
    pixel_format: str | None
    pixel_aspect: float = 1.0


class End(Message):
    """A recording has no more frames. `problem` says why, if it ended too soon."""

    frames: int
    problem: str | None = None


class SearchGaps(Struct, frozen=True):
    """The least time between one camera's searches that the detector's budget allows."""

    urgent_s: float = 0.0  # while a track is closing, or its place is in doubt
    routine_s: float = 0.0


class Frame(CameraMessage):
    """A picture waits in the ring. Numbers count from 1, and skip the frames not tracked."""

    number: int
    time_s: float
    width: int
    height: int
    offset: int
    key: bool  # tracking may ask for it to be searched
    daylight: Daylight = "day"  # always day for a thermal camera
    levels: tuple[float, float] | None = None  # the thermal counts that were made black and white
    search_gaps: SearchGaps | None = None  # on key frames


class Released(CameraMessage):
    """Nothing will read this frame's pixels again, or those of any before it."""

    number: int


class Packet(CameraMessage):
    """One of the camera's packets waits in the spool. `frame` is what decoding it gave, or 0."""

    time_s: float
    offset: int
    size: int
    frame: int
    codec: Codec | None  # on those that a decoder can start from
    first: bool  # of a connection
    lead_s: float = 0.0  # how long after it is decoded it is shown
