"""The bytes that a voyage's instruments would send, with their noise, delay, bias and gaps."""

import heapq
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from pyais.encode import encode_dict

from edge.config.instruments import Instrument
from edge.geometry.earth import KNOT_MPS, bearing_of, unit
from edge.messages.sentences import sentence
from edge.simulation.voyage import Vessel, Voyage

NAVIGATION, AIS, IMU = range(3)
DEPARTURE = datetime(2026, 6, 21, 10, 0, tzinfo=UTC)
# Gaps between a moving target's reports, as a research ship's receiver logged them.
_GAP_SHARES, _GAPS_S = (0, 0.5, 0.8, 0.95, 0.995, 1), (2, 12, 30, 81, 240, 538)
_ANTENNA_AFT = 0.3  # of the length, from amidships
_SHIP_TYPES = {"ship": 70, "ferry": 60, "sailboat": 36}
Stream = Iterator[tuple[float, int, bytes]]


@dataclass(frozen=True)
class Equipment:
    """What is on board, and what is wrong with it."""

    imu: bool = True
    compass_bias_deg: float = 1.5
    roll_sign: int = 1
    compass_hz: float = 10.0
    imu_hz: float = 25.0

    def instruments(self, sources: list[str]) -> list[Instrument]:
        ports = [Instrument(source=source, baud=38400) for source in sources[:IMU]]
        return (
            ports + [Instrument(source=sources[IMU], baud=115200, protocol="witmotion")] * self.imu
        )


def _degrees_and_minutes(angle: float, digits: int, signs: str) -> str:
    degrees, minutes = divmod(round(abs(angle) * 60, 4), 60)
    return f"{degrees:0{digits}.0f}{minutes:07.4f},{signs[angle < 0]}"


def _gnss(voyage: Voyage, rng: np.random.Generator) -> Stream:
    error_m = np.zeros(2)
    for second in range(int(voyage.duration_s)):
        pose, utc = voyage.pose(second), DEPARTURE + timedelta(seconds=second)
        error_m = 0.98 * error_m + rng.normal(0, 0.4, 2)
        lat, lon = voyage.plane.lat_lon(pose.position_m + error_m).tolist()
        velocity = pose.velocity_mps + rng.normal(0, 0.06, 2)
        place = f"{_degrees_and_minutes(lat, 2, 'NS')},{_degrees_and_minutes(lon, 3, 'EW')}"
        way = f"{np.hypot(*velocity) / KNOT_MPS:.2f},{bearing_of(velocity):.1f}"
        body = f"GPRMC,{utc:%H%M%S}.00,A,{place},{way},{utc:%d%m%y},,,A"
        yield second + 0.12, NAVIGATION, sentence(body)


def _compass(voyage: Voyage, fit: Equipment, rng: np.random.Generator) -> Stream:
    for time_s in np.arange(0, voyage.duration_s, 1 / fit.compass_hz).tolist():
        wander = 0.15 * math.sin(time_s / 11) + rng.normal(0, 0.04)
        heading = (voyage.heading_at_deg(time_s) + fit.compass_bias_deg + wander) % 360
        yield time_s + rng.uniform(0.005, 0.012), NAVIGATION, sentence(f"HEHDT,{heading:.2f},T")


def _imu(voyage: Voyage, fit: Equipment, rng: np.random.Generator) -> Stream:
    bias = rng.normal(0, 0.2, 2)
    for time_s in np.arange(0, voyage.duration_s * fit.imu, 1 / fit.imu_hz).tolist():
        errors = bias + rng.normal(0.1 * math.sin(time_s / 7), 0.015, 2)
        roll_error, pitch_error = errors.tolist()
        roll_deg = fit.roll_sign * voyage.roll_at_deg(time_s) + roll_error
        # A WitMotion sensor lying with x forward has y to port, so its pitch is bow down.
        angles = roll_deg, pitch_error - voyage.pitch_at_deg(time_s), 0
        body = struct.pack("<BB4h", 0x55, 0x53, *(round(a / 180 * 32768) for a in angles), 0)
        yield time_s + rng.uniform(0.002, 0.006), IMU, body + bytes([sum(body) & 0xFF])


def _radio(fields: dict[str, Any]) -> bytes:
    return "".join(f"{line}\r\n" for line in encode_dict(fields, "AI", "VDM")).encode()


def _particulars(vessel: Vessel, class_a: bool) -> bytes:
    length, beam = round(vessel.length_m), round(vessel.hull.beam_m)
    to_bow = round(length * (0.5 + _ANTENNA_AFT))
    hull = {"to_bow": to_bow, "to_stern": length - to_bow, "to_port": beam // 2}
    hull |= {"to_starboard": beam - beam // 2, "ship_type": _SHIP_TYPES.get(vessel.kind, 37)}
    if class_a:
        return _radio({"type": 5, "mmsi": vessel.mmsi, "shipname": vessel.name} | hull)
    parts = {"partno": 0, "shipname": vessel.name}, {"partno": 1} | hull
    return b"".join(_radio({"type": 24, "mmsi": vessel.mmsi} | part) for part in parts)


def _transponder(voyage: Voyage, vessel: Vessel, rng: np.random.Generator) -> Stream:
    class_a, named_s = vessel.length_m > 25, -math.inf
    time_s = max(vessel.present_s[0], 0) + rng.uniform(1, 4)
    while time_s < min(vessel.present_s[1], voyage.duration_s):
        course_deg = vessel.course_at_deg(time_s)
        aft = unit(course_deg) * _ANTENNA_AFT * vessel.length_m
        lat, lon = voyage.plane.lat_lon(vessel.position_m(time_s) - aft + rng.normal(0, 3, 2))
        report = {
            "type": 1 if class_a else 18, "mmsi": vessel.mmsi, "lat": lat, "lon": lon, "status": 0,
            "speed": max(0, vessel.speed_kn + rng.normal(0, 0.12)), "second": int(time_s) % 60,
            "course": (course_deg + rng.normal(0, 1.0)) % 359.9,
            "heading": round(course_deg) % 360 if class_a else 511,
        }  # fmt: skip
        data = _radio(report)
        if time_s - named_s > 360:
            data, named_s = data + _particulars(vessel, class_a), time_s
        yield time_s + 0.3, AIS, data
        time_s += float(np.interp(rng.random(), _GAP_SHARES, _GAPS_S))


def instrument_bytes(voyage: Voyage, fit: Equipment) -> Stream:
    """Time of arrival, port and bytes, in order."""
    chances = (np.random.default_rng([voyage.seed, 3, n]) for n in range(len(voyage.vessels) + 3))
    streams = [
        _gnss(voyage, next(chances)),
        *(t(voyage, fit, next(chances)) for t in (_compass, _imu)),
    ]
    streams += [_transponder(voyage, v, next(chances)) for v in voyage.vessels if v.mmsi]
    return heapq.merge(*streams)
