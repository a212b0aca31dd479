"""What inference says."""

from edge.config.detector import RuntimeName
from edge.geometry.arrays import Floats, Ints
from edge.geometry.horizon import Horizon
from edge.messages.base import CameraMessage, Message


class Detections(CameraMessage):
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
    # The second look's log-odds that each box is a vessel, over all its looks at that object so
    # far. NaN where it has not looked yet, and None where there is no second look.
    judged: Floats | None = None


class DetectorLoad(Message):
    """How long a key frame took."""

    seconds: float
    slowdown: float = 1.0  # the clock's time over the processor's, which rises as cores run short


class RuntimeChosen(Message):
    """What a live run's detector is to use from now on, under `runtime = "auto"`."""

    runtime: RuntimeName


class Ready(Message):
    """The detector has loaded its model, on this runtime."""

    runtime: RuntimeName
