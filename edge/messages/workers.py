"""What worker processes say of themselves."""

from typing import Literal, TypeAlias

from edge.messages.base import Message

# A message that replay makes again: its type, its camera or port, and its frame or time.
Reference: TypeAlias = tuple[str, str, float]


class Journal(Message):
    """One turn of a worker, as replay needs it."""

    worker: str
    time_s: float
    inputs: list[bytes | Reference]
    intact: list[bool]  # the answers that hung on timing, such as the ring's, if any was no
    serials: list[int] | None  # on a process's first turn


FinishingStage: TypeAlias = Literal["capture", "tracking", "boxes", "video", "fusion", "logbook"]


class Finished(Message):
    """A stage has dealt with the whole of a recording."""

    stage: FinishingStage


class Failure(Message):
    """A worker is about to exit because of this."""

    worker: str
    text: str
