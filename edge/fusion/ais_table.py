"""Every AIS station that has been heard, and every man overboard, dead-reckoned to any time."""

import cmath
import itertools
import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from edge.fusion.own import UNKNOWN, OwnMotion
from edge.fusion.plots import Plots, estimates_of
from edge.fusion.sensor_tracks import Estimates, Report, SensorTrack
from edge.geometry.earth import KNOT_MPS, signed_deg
from edge.messages.instruments import Readings
from edge.messages.records import AisPosition, AisStatic, AisText, ManOverboard
from edge.messages.targets import SensorId

AIS, OVERBOARD = SensorId("ais"), SensorId("man_overboard")
MOST_STATIONS = 5000
_MOST_SHARING_AN_MMSI = 4
_DEGREE_M = 111_250.0

# Reports from a moving vessel have been logged nine minutes apart; a moored one sends every three.
_KEPT_S = {"aircraft": 60, "beacon": 3600, "base": 600, "aid": 1080}
_MOORED_KEPT_S, _MOVING_KEPT_S, _FAST_KEPT_S = 1080, 600, 420
_MOORED_KN, _FAST_KN = 2, 14
# One report that no other bears out, while another ship has its MMSI: a slow class B's interval.
_UNCONFIRMED_KEPT_S = 200
# Such a report is shown only where a ship could matter, which a corrupt one is unlikely to be.
_UNCONFIRMED_LISTED_M = 20_000
_TEST_KEPT_S = 60

# A report can follow another if the ship could have got there. Reports come up to half a minute
# late in real logs, and a ship may have gained speed since the last.
_LATE_S, _SPEED_MARGIN, _GAINED_MPS, _JUMP_MARGIN_M = 30.0, 1.5, 10.0, 100.0
_UNKNOWN_SPEED_MPS = 20.0

_FIX_SIGMA_M, _LONG_RANGE_SIGMA_M, _OWN_FIX_SIGMA_M = 8.0, 150.0, 5.0
_LONG_RANGE_TYPE, _LONG_RANGE_AFTER_S = 27, 180
# The error of a reported velocity: a floor, and a share of it. And how fast courses are altered.
_SPEED_SIGMA_MPS, _SPEED_SIGMA_SHARE, _TURNING_RAD_PER_S = 0.12, 0.03, 1e-3
_NO_VELOCITY_SIGMA_MPS = 5.0
_LEAST_BASE_S = 10.0  # for a velocity from two positions
_STILL_KN, _STEERAGE_KN = 0.5, 1.5
_OWN_ECHO_M = 150.0
_TESTING_STATUS = 15
_CLASS_B_USUAL_LONGEST_M = 40.0
_KINDS = {
    36: "sailboat",
    **dict.fromkeys(range(60, 70), "ferry"),
    **dict.fromkeys(range(70, 90), "ship"),
}


class _Heard(NamedTuple):
    """The numbers last heard of one station, or an array of each for all of them."""

    time_s: Any = -math.inf
    kept_s: Any = math.inf
    afloat: Any = False
    lat: Any = math.nan
    lon: Any = math.nan
    sigma_m: Any = _FIX_SIGMA_M
    north_mps: Any = math.nan
    east_mps: Any = math.nan
    heading_rad: Any = math.nan
    usual_longest_m: Any = math.nan
    # From the antenna.
    bow_m: Any = math.nan
    stern_m: Any = math.nan
    port_m: Any = math.nan
    starboard_m: Any = math.nan


_NOTHING_HEARD = _Heard()


@dataclass(slots=True, eq=False)
class _Station:
    key: Hashable
    track: SensorTrack
    heard: _Heard = _NOTHING_HEARD
    row: int = 0  # in the columns
    # The time and place from which a velocity is worked out, if it reports none.
    base: tuple[float, float, float] | None = None


class _Columns:
    """Every station's numbers as arrays, which last until a station comes or goes."""

    def __init__(self, stations: list[_Station]) -> None:
        self.stations, self.tracks = stations, [station.track for station in stations]
        numbers = itertools.chain.from_iterable(station.heard for station in stations)
        self._table = np.fromiter(numbers, float).reshape(-1, len(_NOTHING_HEARD)).T.copy()
        self.heard = _Heard(*self._table)
        for row, station in enumerate(stations):
            station.row = row

    def renew(self, station: _Station) -> None:
        self._table[:, station.row] = station.heard


def _run_m(from_lat: float, from_lon: float, lat: float, lon: float) -> complex:
    east_deg = signed_deg(lon - from_lon) * math.cos(math.radians(lat))
    return complex(lat - from_lat, east_deg) * _DEGREE_M


def _kept_s(report: AisPosition) -> float:
    if report.station in _KEPT_S:
        return _KEPT_S[report.station]
    speed_kn = report.sog or 0
    if speed_kn < _MOORED_KN:
        return _MOORED_KEPT_S
    return _FAST_KEPT_S if speed_kn > _FAST_KN and report.station == "class_a" else _MOVING_KEPT_S


def _reported_velocity_mps(report: AisPosition) -> complex:
    if report.sog is not None and report.cog is not None:
        return cmath.rect(report.sog * KNOT_MPS, math.radians(report.cog))
    still = report.station in ("aid", "base") or (report.sog is not None and report.sog < _STILL_KN)
    return 0j if still else UNKNOWN


def _is_repeated(heard: _Heard, report: AisPosition) -> bool:
    """A stuck gateway, or her own stuck GNSS, gives one place again while she says that she moves.

    Taken as news, it would hold her still while she comes on.
    """
    if (report.lat, report.lon) != (heard.lat, heard.lon) or report.type == _LONG_RANGE_TYPE:
        return False
    same_way = _reported_velocity_mps(report) == complex(heard.north_mps, heard.east_mps)
    return same_way and (report.sog or 0) > _MOORED_KN and report.station != "beacon"


def _share_of_reach(heard: _Heard, report: AisPosition, time_s: float) -> float:
    """Over 1, the station could not have got to where the report puts it."""
    if report.lat is None or report.lon is None or math.isnan(heard.lat):
        return 0.0
    speeds_mps = math.hypot(heard.north_mps, heard.east_mps), (report.sog or 0) * KNOT_MPS
    speed_mps = _UNKNOWN_SPEED_MPS if math.isnan(speeds_mps[0]) else speeds_mps[0]
    speed_mps = _SPEED_MARGIN * max(speed_mps, speeds_mps[1])
    apart_s = abs(time_s - heard.time_s)
    coarse = report.type == _LONG_RANGE_TYPE or heard.sigma_m == _LONG_RANGE_SIGMA_M
    reach_m = speed_mps * (apart_s + _LATE_S) + _GAINED_MPS * apart_s + _JUMP_MARGIN_M
    reach_m += 3 * _LONG_RANGE_SIGMA_M * coarse
    return float(abs(_run_m(heard.lat, heard.lon, report.lat, report.lon)) / reach_m)


class AisTable:
    def __init__(self) -> None:
        # By MMSI. Two ships may share one, and a corrupt report looks like a second ship.
        self._stations: dict[Hashable, list[_Station]] = {}
        self._unconfirmed: set[_Station] = set()
        self._count = 0
        self._particulars: LRUCache[int, AisStatic] = LRUCache(2 * MOST_STATIONS)
        self._centre: OwnMotion | None = None
        self._columns: _Columns | None = None

    def _all(self) -> list[_Station]:
        return list(itertools.chain.from_iterable(self._stations.values()))

    def _remove(self, station: _Station) -> None:
        self._stations[station.key].remove(station)
        self._unconfirmed.discard(station)
        self._count -= 1
        self._columns = None
        if not self._stations[station.key]:
            del self._stations[station.key]

    def _make_room(self) -> None:
        """The farthest go, or else the longest silent. A tenth at once, so a flood stays cheap."""
        stations = [station for station in self._all() if station.track.beacon != "distress"]
        stations = stations or self._all()
        remoteness = -np.array([station.heard.time_s for station in stations])
        if self._centre and self._centre.plane:
            places = np.array([(station.heard.lat, station.heard.lon) for station in stations])
            remoteness = np.nan_to_num(np.hypot(*self._centre.plane.north_east(places).T))
        for row in np.argsort(-remoteness, kind="stable")[: MOST_STATIONS // 10].tolist():
            self._remove(stations[row])

    def _add(self, key: Hashable, track: SensorTrack) -> _Station:
        if self._count >= MOST_STATIONS:
            self._make_room()
        sharing = self._stations.get(key, [])
        if len(sharing) >= _MOST_SHARING_AN_MMSI:
            self._remove(min(sharing, key=lambda s: (s not in self._unconfirmed, s.heard.time_s)))
        station = _Station(key=key, track=track)
        self._stations.setdefault(key, []).append(station)
        self._count += 1
        self._columns = None
        return station

    def _note(self, station: _Station, heard: _Heard) -> None:
        station.heard = heard
        if self._columns:
            self._columns.renew(station)

    def _sender(self, report: AisPosition, time_s: float) -> _Station:
        sharing = self._stations.get(report.mmsi, [])
        shares = [_share_of_reach(station.heard, report, time_s) for station in sharing]
        if shares and (min(shares) <= 1 or report.station == "aircraft"):
            station = sharing[shares.index(min(shares))]
            self._unconfirmed.discard(station)
            station.track.listed = True
            return station
        station = self._add(report.mmsi, SensorTrack(sensor=AIS, born_s=time_s, mmsi=report.mmsi))
        if shares:
            self._unconfirmed.add(station)
        return station

    def _describe(self, station: _Station) -> None:
        if static := self._particulars.get(station.track.mmsi or 0):
            station.track.name = static.name
            if station.track.kind not in _KEPT_S:
                station.track.kind = _KINDS.get(static.ship_type or 0, "vessel")
            bow, stern, port, starboard = static.dimensions_m or (math.nan,) * 4
            heard = station.heard._replace(
                bow_m=bow, stern_m=stern, port_m=port, starboard_m=starboard
            )
            self._note(station, heard)

    @staticmethod
    def _worked_velocity_mps(station: _Station, time_s: float, lat: float, lon: float) -> complex:
        since_s, from_lat, from_lon = station.base = station.base or (time_s, lat, lon)
        if time_s - since_s < _LEAST_BASE_S:
            return complex(station.heard.north_mps, station.heard.east_mps)
        station.base = time_s, lat, lon
        return _run_m(from_lat, from_lon, lat, lon) / (time_s - since_s)

    def _hear_position(self, report: AisPosition, time_s: float) -> None:
        # A beacon calls for help before it knows where it is.
        if report.lat is None and report.station != "beacon":
            return
        station, coarse = self._sender(report, time_s), report.type == _LONG_RANGE_TYPE
        track, heard = station.track, station.heard
        if time_s - heard.time_s < _LONG_RANGE_AFTER_S * coarse:
            return  # what we hold is newer, or finer
        if _is_repeated(heard, report):
            time_s = heard.time_s
        if report.lat is not None and report.lon is not None:
            velocity = _reported_velocity_mps(report)
            if cmath.isnan(velocity):
                velocity = self._worked_velocity_mps(station, time_s, report.lat, report.lon)
            else:
                station.base = time_s, report.lat, report.lon
            heard = heard._replace(
                lat=report.lat, lon=report.lon, north_mps=velocity.real, east_mps=velocity.imag
            )
        course_deg = report.cog if (report.sog or 0) > _STEERAGE_KN else None
        heading_deg = course_deg if report.heading is None else report.heading
        track.afloat = report.station not in ("base", "aircraft") and not report.virtual
        heard = heard._replace(
            time_s=time_s,
            afloat=track.afloat,
            kept_s=_UNCONFIRMED_KEPT_S if station in self._unconfirmed else _kept_s(report),
            sigma_m=_LONG_RANGE_SIGMA_M if coarse else _FIX_SIGMA_M,
            heading_rad=math.nan if heading_deg is None else math.radians(heading_deg),
            usual_longest_m=_CLASS_B_USUAL_LONGEST_M if report.station == "class_b" else math.nan,
        )
        self._note(station, heard)
        if report.station in _KEPT_S:
            track.kind = report.station
        if report.station == "beacon":
            track.beacon = "test" if report.status == _TESTING_STATUS else "distress"
        self._describe(station)

    def _drop_echo(self, ours: AisPosition) -> None:
        """Our own reports, heard before we knew where we were."""
        for station in list(self._stations.get(ours.mmsi, ())):
            if ours.lat is not None and ours.lon is not None:
                run_m = _run_m(station.heard.lat, station.heard.lon, ours.lat, ours.lon)
                if abs(run_m) < _OWN_ECHO_M:
                    self._remove(station)

    def _hear_overboard(self, alert: ManOverboard, time_s: float) -> None:
        key = OVERBOARD, alert.emitter
        known = self._stations.get(key)
        if alert.status == "cancelled":
            if known:
                self._remove(known[0])
            return
        track = SensorTrack(sensor=OVERBOARD, born_s=time_s, kind="beacon", afloat=False)
        station = known[0] if known else self._add(key, track)
        if alert.status == "test" and station.track.beacon == "distress":
            return
        station.track.beacon = "test" if alert.status == "test" else "distress"
        kept_s = _TEST_KEPT_S if alert.status == "test" else math.inf
        heard = station.heard._replace(time_s=time_s, kept_s=kept_s, north_mps=0.0, east_mps=0.0)
        if alert.lat is not None and alert.lon is not None:
            heard = heard._replace(lat=alert.lat, lon=alert.lon)
        elif not known and self._centre and self._centre.plane:
            # With no place of its own, it went over where we are.
            lat, lon = self._centre.plane.lat_lon(np.zeros(2)).tolist()
            heard = heard._replace(lat=lat, lon=lon)
        self._note(station, heard)

    def hear(self, readings: Readings) -> None:
        for record in readings.records:
            match record:
                case AisPosition(own=True):
                    self._drop_echo(record)
                case AisPosition():
                    self._hear_position(record, readings.time_s)
                case AisStatic(own=False):
                    self._particulars[record.mmsi] = record
                    for station in self._stations.get(record.mmsi, ()):
                        self._describe(station)
                case AisText():
                    for station in self._stations.get(record.mmsi, ()):
                        if station.track.beacon:
                            station.track.beacon = "test" if "TEST" in record.text else "distress"
                case ManOverboard():
                    self._hear_overboard(record, readings.time_s)

    def report(self, own: OwnMotion) -> Report | None:
        self._centre = own
        columns = self._columns or _Columns(self._all())
        silent = np.flatnonzero(own.time_s - columns.heard.time_s > columns.heard.kept_s)
        for row in silent.tolist():
            self._remove(columns.stations[row])
        columns = self._columns = _Columns(self._all()) if len(silent) else columns
        if not columns.stations:
            return None
        estimates = _reckon(columns.heard, own)
        for station in self._unconfirmed:
            station.track.listed = bool(estimates.range_m[station.row] < _UNCONFIRMED_LISTED_M)
        return Report(tracks=columns.tracks, estimates=estimates)


def _reckon(heard: _Heard, own: OwnMotion) -> Estimates:
    age_s = own.time_s - heard.time_s
    velocity = heard.north_mps + 1j * heard.east_mps
    speed = np.abs(velocity)
    to_middle_m = (heard.bow_m - heard.stern_m + 1j * (heard.starboard_m - heard.port_m)) / 2
    turned_m = to_middle_m * np.exp(1j * heard.heading_rad)
    run_m = np.where(np.isnan(speed), 0, velocity * age_s) + np.where(
        np.isnan(turned_m), 0, turned_m
    )

    speed_sigma = _SPEED_SIGMA_MPS + _SPEED_SIGMA_SHARE * speed
    drift_m = np.where(np.isnan(speed), _NO_VELOCITY_SIGMA_MPS, speed_sigma) * age_s
    turning_m = _TURNING_RAD_PER_S * np.fmax(speed, 0) * age_s**2 / 2
    # With no heading, the antenna may be at either end of the hull.
    unplaced_m = np.fmax(2 / 3 * np.abs(to_middle_m), 0) * np.isnan(turned_m)
    sigma_m = np.sqrt(
        heard.sigma_m**2 + _OWN_FIX_SIGMA_M**2 + unplaced_m**2 + drift_m**2 + turning_m**2
    )

    offset_m = np.full(len(age_s), UNKNOWN)
    if own.plane:
        # North there is not quite north here.
        swing = np.exp(-1j * own.plane.convergence_rad(heard.lon))
        north_m, east_m = own.plane.north_east(np.array([heard.lat, heard.lon]).T).T
        offset_m, velocity = north_m + 1j * east_m + run_m * swing, velocity * swing
    plots = Plots(
        measured_s=heard.time_s,
        offset_m=offset_m,
        along_sigma_m=sigma_m,
        across_sigma_m=sigma_m,
        velocity_mps=velocity,
        speed_sigma_mps=speed_sigma,
        heading_rad=heard.heading_rad,
        length_m=heard.bow_m + heard.stern_m,
        beam_m=heard.port_m + heard.starboard_m,
    )
    estimates = estimates_of(plots, own)
    estimates.plotted = heard.afloat > 0
    estimates.usual_longest_m = heard.usual_longest_m
    estimates.lat = heard.lat + run_m.real / _DEGREE_M
    estimates.lon = signed_deg(heard.lon + run_m.imag / _DEGREE_M / np.cos(np.radians(heard.lat)))
    return estimates
