"""What every sensor reports, in one form: its tracks, and what it estimates of each."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edge.geometry.arrays import Floats, Ints, Mask
from edge.messages.targets import CameraView, Lights, SensorId

# A 95 % interval reaches so many standard deviations each way.
INTERVAL_SIGMAS = 1.96


@dataclass(slots=True, eq=False, kw_only=True)
class SensorTrack:
    """One thing, for as long as one sensor follows it."""

    sensor: SensorId
    born_s: float
    kind: str = "vessel"
    mmsi: int | None = None
    name: str | None = None
    beacon: Literal["distress", "test"] | None = None
    afloat: bool = True  # not ashore, in the air or virtual
    view: CameraView | None = None  # while a camera has it in the picture
    aimed: bool = True  # its sensor's mounting is known, so its bearings can be compared
    lit: bool = False  # known by its lights alone
    lights: Lights | None = None
    embedding: Floats | None = None  # how it looks, as a unit vector
    partial: bool = False  # cut or hidden, so it may be larger than it looks
    tapped: bool = False
    doubted: bool = False
    closing_on_us: bool = False  # near enough, and on the water, to matter even if doubted
    lost: bool = False  # no longer seen, and kept so that it can be known again
    listed: bool = True  # enough by itself to show a target
    # Kept by the store: the target that it is part of, and the id that it has had when alone.
    target_id: int | None = None
    own_id: int | None = None


@dataclass(slots=True)
class Estimates:
    """A row for each track. NaN is unknown. Places and velocities are north + 1j * east."""

    measured_s: Floats
    sighted: Mask  # by a camera or a radar, which cannot say who it is
    plotted: Mask  # afloat, and placed by AIS or radar
    origin_m: Floats  # of the sensor, from our antenna; bearings and ranges are from there
    relative_bearing_rad: Floats
    true_bearing_rad: Floats
    bearing_sigma_rad: Floats  # but for the compass and the mounting
    relative_sigma_rad: Floats  # with them, as each bearing is published
    true_sigma_rad: Floats
    range_m: Floats
    range_sigma_m: Floats
    range_low_m: Floats
    range_high_m: Floats
    lat: Floats  # where the sensor gives it
    lon: Floats

    # The terms in which a bearing-only track can be compared with any other.
    bearing_rate: Floats  # radians a second
    bearing_rate_sigma: Floats
    range_rate: Floats  # over the range, so negative when it closes
    range_rate_sigma: Floats
    inverse_range: Floats  # of its nearest waterline, per metre
    inverse_range_sigma: Floats
    width_rad: Floats
    height_rad: Floats
    size_sigma: Floats  # as a share
    length_m: Floats
    usual_longest_m: Floats  # for its class, where its length is not known

    velocity_mps: Floats  # over the ground
    velocity_nn: Floats  # its covariance
    velocity_ne: Floats
    velocity_ee: Floats
    cpa_m: Floats
    cpa_sigma_m: Floats
    tcpa_s: Floats
    tcpa_sigma_s: Floats
    time_to_contact_s: Floats

    @classmethod
    def of(cls, count: int, **known: NDArray[Any]) -> Self:
        """What is not given is unknown, or false."""
        columns: dict[str, Any] = dict.fromkeys(_COLUMNS, np.full(count, math.nan))
        columns["sighted"] = columns["plotted"] = np.zeros(count, bool)
        return cls(**columns | known)

    @classmethod
    def joined(cls, parts: Sequence["Estimates"]) -> Self:
        return cls(*map(np.concatenate, zip(*map(_columns_of, parts), strict=True)))

    def take(self, rows: Ints) -> "Estimates":
        return Estimates(*[column[rows] for column in _columns_of(self)])


_COLUMNS = tuple(column.name for column in fields(Estimates))
_columns_of = attrgetter(*_COLUMNS)


class Report(NamedTuple):
    """What one sensor, or all of them, can say at one moment."""

    tracks: list[SensorTrack]
    estimates: Estimates

    @classmethod
    def joined(cls, reports: Sequence["Report | None"]) -> "Report":
        given = [report for report in reports if report is not None]
        if len(given) == 1:
            return given[0]
        tracks = list(itertools.chain.from_iterable(report.tracks for report in given))
        parts = [report.estimates for report in given] or [Estimates.of(0)]
        return cls(tracks=tracks, estimates=Estimates.joined(parts))
