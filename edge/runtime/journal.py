"""What a worker writes down of each turn, so that replay can take the same turns."""

import dataclasses

from edge.messages.base import Message
from edge.messages.codec import encode
from edge.messages.detections import Detections, Ready
from edge.messages.frames import Frame
from edge.messages.instruments import Readings
from edge.messages.motion import Motion
from edge.messages.picture import Picture
from edge.messages.stage import Context, Pictures, Stage
from edge.messages.tracks import Tracks
from edge.messages.workers import Journal, Reference


def reference(message: Message) -> Reference | None:
    """For the messages that replay works out again."""
    match message:
        case Detections(number) | Motion(Frame(number)) | Tracks(Motion(Frame(number))):
            return type(message).__name__, message.camera_id, number
        case Readings(port, time_s):
            return "Readings", str(port), time_s
    return None


class _WitnessedPictures:
    """A ring, with its answers noted: whether a frame was overwritten is a matter of timing."""

    def __init__(self, ring: Pictures, answers: list[bool]) -> None:
        self._ring, self.capacity = ring, ring.capacity
        self._answers = answers

    def write(self, picture: Picture) -> int:
        return self._ring.write(picture)

    def read(self, frame: Frame) -> Picture:
        return self._ring.read(frame)

    def intact(self, frame: Frame) -> bool:
        self._answers.append(self._ring.intact(frame))
        return self._answers[-1]


class Journalist:
    """Holds back what a turn says, as its journal must reach the recorder before what it caused."""

    def __init__(self, worker: str, context: Context) -> None:
        self._worker = worker
        self._serials: list[int] | None = context.serials.taken()
        self._answers: list[bool] = []
        self._said: list[Message] = []
        self._from_outside: list[Message] = []
        rings = {key: _WitnessedPictures(r, self._answers) for key, r in context.rings.items()}
        self.context = dataclasses.replace(context, rings=rings, has_ended=self._witness)

    def _witness(self, answer: bool) -> bool:
        self._answers.append(answer)
        return answer

    def hold(self, message: Message, speaker: Stage) -> None:
        self._said.append(message)
        if not speaker.replayed:
            self._from_outside.append(message)

    def end_turn(self, heard: list[Message], now_s: float) -> list[Message]:
        """Everything to publish, in order."""
        journal = Journal(
            worker=self._worker,
            time_s=now_s,
            inputs=[reference(each) or encode(each) for each in heard + self._from_outside],
            intact=[] if all(self._answers) else self._answers.copy(),
            serials=self._serials,
        )
        # Ready goes first, so that replay has the runtime before it loads the model.
        said = sorted([journal, *self._said], key=lambda each: not isinstance(each, Ready))
        self._answers.clear()
        self._said, self._from_outside, self._serials = [], [], None
        return said
