"""Own-ship state at any time, from whatever the instruments have said. Doubtful means unknown."""

import cmath
import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from edge.config.settings import Config
from edge.geometry.arrays import Floats
from edge.geometry.earth import KNOT_MPS, moved_nearby
from edge.messages.expiring import Expiring
from edge.messages.instruments import Readings
from edge.messages.records import (
    AisPosition,
    Attitude,
    Heading,
    Position,
    Record,
    Utc,
    Variation,
    Velocity,
)
from edge.navigation import positions, series
from edge.navigation.faults import ABSENT, Fault, Input, late
from edge.navigation.feeds import Chooser, Selector
from edge.navigation.positions import PositionFeed
from edge.navigation.series import AngleSeries, Estimate
from edge.navigation.utc import UtcClock
from edge.navigation.velocity import Motion, ReportedVelocity

_FIX_ERROR_M, _ACCELERATION_MPS2 = 5.0, 0.2
_UNKNOWN_SPEED_MPS = 5.0
_ATTITUDE_ERROR_DEG = 0.4
# On a research ship pitch moved 2.7° between samples a second apart, which is useless for range.
_SLOWEST_ATTITUDE_S = 0.3
# Until the fixes show our course, a speed under this is taken as rest, give or take that speed.
_DRIFTING_MPS = 1.5 * KNOT_MPS
# Above this our course shows whether we have turned.
_UNDER_WAY_MPS = 3 * KNOT_MPS
# Variation over most of the world's seas.
_UNKNOWN_VARIATION_DEG = 10.0
_VARIATION_PATIENCE_S = 60.0
# Ranks: the higher is preferred.
_TRANSPONDER, _RECEIVER = range(2)
_MAGNETIC_ALONE, _MAGNETIC, _TRUE = range(3)

_SLOW = Fault("slow", "comes too seldom to give range; it needs 4 readings a second")
_NO_VARIATION = Fault("no_variation", "is magnetic, with no variation: set ship.variation_deg")
_COURSE_DISPUTED = Fault(
    "disputed", "is worked out from our fixes, which contradict the receiver's"
)


class Fix(NamedTuple):
    lat_lon: Floats
    sigma_m: float
    age_s: float


class GroundVelocity(NamedTuple):
    north_east_mps: Floats
    sigma_mps: float
    age_s: float


class OwnShip:
    def __init__(self, config: Config) -> None:
        self._ship, self._shore = config.ship, config.shore
        self.heading = AngleSeries(
            swing=2.0, error_deg=self._ship.compass_error_deg, dispute_deg=15
        )
        self.roll = AngleSeries(swing=10.0, error_deg=_ATTITUDE_ERROR_DEG, dispute_deg=5)
        self.pitch = AngleSeries(swing=8.0, error_deg=_ATTITUDE_ERROR_DEG, dispute_deg=5)
        self._receivers = Selector(PositionFeed, positions.STALE_S)
        # From a source that gives no position.
        self._lone_velocity, self._lone_source = (
            ReportedVelocity(),
            Chooser(PositionFeed.patience_s),
        )
        self._course_deg: Expiring[float] = Expiring(positions.STALE_S)
        self._variation_deg = config.ship.variation_deg
        self._variation_source = Chooser(_VARIATION_PATIENCE_S)
        self._heard_zero_variation = False
        self._utc = UtcClock()

    @property
    def utc_offset_s(self) -> float | None:
        """Add it to the monotonic clock for Unix time."""
        return self._utc.offset_s

    def hear(self, readings: Readings) -> None:
        for record in readings.records:
            if readings.age_s > series.STALE_S and self._refuse_late(record, readings):
                continue
            self._hear(record, (readings.port, record.source), readings.time_s, readings.past)

    def _refuse_late(self, record: Record, readings: Readings) -> bool:
        fault, now_s = late(readings.age_s), readings.time_s + readings.age_s
        match record:
            case Heading():
                self.heading.feeds.refuse(fault, now_s)
            case Attitude():
                self.roll.feeds.refuse(fault, now_s)
            case Position() if readings.age_s > positions.STALE_S:
                self._receivers.refuse(fault, now_s)
            case Variation():
                return False  # it changes by a degree in a hundred miles
            case _:
                return readings.age_s > positions.STALE_S
        return True

    def _hear(self, record: Record, source: Hashable, time_s: float, past: bool) -> None:
        match record:
            case Attitude(roll, pitch):
                for angles, degrees in ((self.roll, roll), (self.pitch, pitch)):
                    if degrees is not None:
                        angles.add(source, time_s, degrees)
            case Heading():
                self._hear_heading(source, time_s, record)
            case Position():
                self._hear_position(source, _RECEIVER, time_s, record, past)
            case AisPosition(own_transponder=True, lat=float(lat), lon=float(lon)):
                position = Position(lat=lat, lon=lon, sog=record.sog, cog=record.cog)
                self._hear_position((source, _TRANSPONDER), _TRANSPONDER, time_s, position, past)
            case Velocity(sog, cog):
                if feed := self._receivers.latest_of(source, time_s):
                    feed.reported.hear(time_s, sog, cog)
                elif self._lone_source.accepts(source, time_s):
                    self._lone_velocity.hear(time_s, sog, cog)
            case Variation(degrees) if self._ship.variation_deg is None:
                # Devices with no magnetic model send zero.
                self._heard_zero_variation |= degrees == 0
                if degrees and self._variation_source.accepts(source, time_s):
                    self._variation_deg = degrees
            case Utc(unix_s) if self.fix_is_known(time_s):
                self._utc.hear(source, time_s, unix_s, past)

    def _hear_heading(self, source: Hashable, time_s: float, heading: Heading) -> None:
        if heading.reference == "true":
            rank, degrees = _TRUE, heading.degrees
        elif self._variation_deg is not None:
            rank, degrees = _MAGNETIC, heading.degrees + self._variation_deg
        elif self._heard_zero_variation:
            rank, degrees = _MAGNETIC_ALONE, heading.degrees
        else:
            self.heading.feeds.refuse(_NO_VARIATION, time_s)
            return
        self.heading.add((source, rank), time_s, degrees, rank, self._course_deg.at(time_s))

    def _hear_position(
        self, source: Hashable, rank: int, time_s: float, position: Position, past: bool
    ) -> None:
        speeds_mps = (reported.speed_mps.at(time_s) for reported in self._reports(time_s))
        speed_mps = next((mps for mps in speeds_mps if mps is not None), None)
        sample = positions.Sample(position=position, speed_mps=speed_mps, paced=past)
        feed = self._receivers.hear(source, rank, time_s, sample)
        if feed is not self._receivers.believed(time_s):
            return
        if feed.fitted and feed.is_moving_on:
            for reported in self._reports(time_s):
                reported.check(feed.fitted, time_s - feed.fitted_span_s, time_s)
        if (found := self._motion(time_s)) and abs(found[0].mps) > _UNDER_WAY_MPS:
            self._course_deg.set(math.degrees(cmath.phase(found[0].mps)), time_s)

    def _reports(self, time_s: float) -> list[ReportedVelocity]:
        """Best first. A receiver whose position is not sound is not asked."""
        believed = self._receivers.believed(time_s)
        if believed and self._receivers.has_one_feed and believed.rank == _RECEIVER:
            return [believed.reported, self._lone_velocity]
        feeds = sorted(self._receivers.live(time_s), key=lambda f: (f is not believed, -f.rank))
        agreeing = [f for f in feeds if believed and (f is believed or not believed.dispute(f))]
        reports = [feed.reported for feed in agreeing]
        reports.insert(sum(feed.rank == _RECEIVER for feed in agreeing), self._lone_velocity)
        return reports

    def _motion(self, time_s: float) -> tuple[Motion, float] | None:
        """And its age."""
        reports = self._reports(time_s)
        for reported in reports:
            if (motion := reported.motion.at(time_s)) and not reported.disputed:
                return motion, abs(reported.motion.age_s(time_s))
        if (feed := self._believed_receiver(time_s)) and feed.fitted:
            return feed.fitted, abs(time_s - feed.measured_s)
        for reported in reports:
            speed_mps = reported.speed_mps.at(time_s)
            if speed_mps is not None and speed_mps < _DRIFTING_MPS and not reported.disputed:
                return Motion(mps=0j, sigma_mps=speed_mps), abs(reported.speed_mps.age_s(time_s))
        return None

    def _believed_receiver(self, time_s: float) -> PositionFeed | None:
        feed = self._receivers.believed(time_s)
        return feed if feed and abs(time_s - feed.measured_s) <= positions.STALE_S else None

    def velocity(self, time_s: float) -> GroundVelocity | None:
        if self._shore:
            return GroundVelocity(north_east_mps=np.zeros(2), sigma_mps=0.0, age_s=0.0)
        if (found := self._motion(time_s)) is None:
            return None
        motion, age_s = found
        return GroundVelocity(
            north_east_mps=np.array([motion.mps.real, motion.mps.imag]),
            sigma_mps=math.hypot(motion.sigma_mps, _ACCELERATION_MPS2 * age_s),
            age_s=age_s,
        )

    def fix_is_known(self, time_s: float) -> bool:
        return bool(self._shore or self._believed_receiver(time_s))

    def fix(self, time_s: float) -> Fix | None:
        if self._shore:
            lat_lon = np.array([self._shore.latitude, self._shore.longitude])
            return Fix(lat_lon=lat_lon, sigma_m=0.0, age_s=0.0)
        if (feed := self._believed_receiver(time_s)) is None:
            return None
        since_s, velocity = time_s - feed.measured_s, self.velocity(time_s)
        run_m = velocity.north_east_mps * since_s if velocity else np.zeros(2)
        run_error_m = since_s * (velocity.sigma_mps if velocity else _UNKNOWN_SPEED_MPS)
        return Fix(
            lat_lon=moved_nearby(feed.position.lat, feed.position.lon, *run_m.tolist()),
            sigma_m=math.hypot(_FIX_ERROR_M, run_error_m),
            age_s=abs(since_s),
        )

    def heading_at(self, time_s: float) -> Estimate | None:
        """True heading. Course over ground never stands in for it."""
        if self._shore:
            return Estimate(value=self._shore.heading_deg, sigma=0.0, age_s=0.0)
        return self.heading.at(time_s)

    @property
    def _lacks_variation(self) -> bool:
        compass = self.heading.feeds.chosen
        return compass is not None and compass.rank == _MAGNETIC_ALONE

    @property
    def compass_error_deg(self) -> float:
        return math.hypot(self.heading.error_deg, _UNKNOWN_VARIATION_DEG * self._lacks_variation)

    @property
    def _attitude_is_slow(self) -> bool:
        return max(self.roll.period_s, self.pitch.period_s) > _SLOWEST_ATTITUDE_S

    def attitude_at(
        self, time_s: float, any_rate: bool = False
    ) -> tuple[Estimate, Estimate] | None:
        """Roll and pitch. With `any_rate`, even from a sensor that is too slow to give range."""
        if self._shore:
            level = Estimate(value=0.0, sigma=0.0, age_s=0.0)
            return level, level
        roll, pitch = self.roll.at(time_s), self.pitch.at(time_s)
        return (
            (roll, pitch) if roll and pitch and (any_rate or not self._attitude_is_slow) else None
        )

    def fault(self, which: Input, now_s: float) -> Fault | None:
        """Why it is unknown, or else what is wrong with it though it is known just now."""
        if self._shore:
            return None
        match which:
            case Input.POSITION:
                feed = self._receivers.believed(now_s)
                if feed and not self.fix_is_known(now_s):
                    return late(now_s - feed.measured_s)
                return self._receivers.fault(now_s)
            case Input.VELOCITY:
                if self._motion(now_s) is None:
                    return self.fault(Input.POSITION, now_s) or ABSENT
                given = [r for r in self._reports(now_s) if r.motion.at(now_s)]
                return _COURSE_DISPUTED if given and all(r.disputed for r in given) else None
            case Input.HEADING:
                fault = self.heading.feeds.fault(now_s)
                return fault or (_NO_VARIATION if self._lacks_variation else None)
            case Input.ATTITUDE:
                faults = [self.roll.feeds.fault(now_s), self.pitch.feeds.fault(now_s)]
                worst = max(filter(None, faults), key=lambda fault: fault.serious, default=None)
                return worst or (_SLOW if self._attitude_is_slow else None)
