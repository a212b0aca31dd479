"""What a worker writes down of each turn, so that replay can take the same turns."""

from edge.codec import encode
from edge.messages import Detections, Frame, Message, Motion, Readings, Reference, Tracks
from edge.picture import Picture
from edge.stage import Pictures


def reference(message: Message) -> Reference | None:
    """For the messages that replay works out again."""
    match message:
        case Detections(number) | Motion(Frame(number)) | Tracks(Motion(Frame(number))):
            return type(message).__name__, number, 0.0
        case Readings(port, time_s):
            return "Readings", port, time_s
    return None


def noted(message: Message) -> bytes | Reference:
    return reference(message) or encode(message)


class WitnessedPictures:
    """The ring, with its answers noted: whether a frame was overwritten is a matter of timing."""

    def __init__(self, ring: Pictures) -> None:
        self._ring, self.capacity = ring, ring.capacity
        self._answers: list[bool] = []

    def write(self, picture: Picture) -> int:
        return self._ring.write(picture)

    def read(self, frame: Frame) -> Picture:
        return self._ring.read(frame)

    def intact(self, frame: Frame) -> bool:
        self._answers.append(self._ring.intact(frame))
        return self._answers[-1]

    def answers(self) -> list[bool]:
        answers, self._answers = self._answers, []
        return [] if all(answers) else answers
