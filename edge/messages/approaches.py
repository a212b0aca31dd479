"""How each target approaches us, as the collision rules need it."""

from msgspec import Struct

from edge.geometry.approach import Rates
from edge.geometry.arrays import Floats, Ints, Mask


class CameraApproach(Struct, kw_only=True):
    """By one camera's track. A target that two cameras see has two."""

    target_id: int = 0
    doubted: bool = False
    plotted: bool = False  # AIS or radar gives the same target a closest approach
    draws: Rates  # many equally likely values
    watched_s: float
    in_view: bool  # as against lost, and coasting
    steadied: bool  # its bearing does not swing with our boat
    ranged: bool
    grows: bool  # by more than a box's jitter, on the water, and at a speed that is possible
    size_rad: float  # NaN for lights, and for a finger's box
    surge_per_s: float  # how fast it has just grown by a large factor, or 0
    sidelights_s: float  # for how long it has shown red and green together


class PlottedApproaches(Struct, kw_only=True):
    """A row for each target that AIS or radar places. NaN is unknown."""

    target_ids: Ints
    range_m: Floats
    cpa_m: Floats
    tcpa_s: Floats
    length_m: Floats
    speed_mps: Floats
    doubted: Mask


class Approaches(Struct):
    camera: list[CameraApproach] = []
    plotted: PlottedApproaches | None = None
