"""Our own ship: as the sensors need her, and as she is published."""

import math
from typing import NamedTuple

from edge.geometry.earth import KNOT_MPS, LocalPlane, signed_deg
from edge.messages.motion import Sensor
from edge.messages.situation import InputFault, OwnInput
from edge.messages.targets import Own, Reading
from edge.navigation.faults import Input
from edge.navigation.own_ship import OwnShip
from edge.navigation.series import Estimate

UNKNOWN = complex(math.nan, math.nan)
_INPUTS: dict[OwnInput, Input] = {
    "position": Input.POSITION,
    "course": Input.VELOCITY,
    "heading": Input.HEADING,
    "attitude": Input.ATTITUDE,
}
_DISTRUSTED = "disagrees with the picture, and is left out; check its sign and axes"


class OwnMotion(NamedTuple):
    """At one moment. NaN is unknown."""

    time_s: float
    plane: LocalPlane | None  # centred on our antenna
    position_sigma_m: float
    velocity_mps: complex  # north + 1j * east, over the ground
    velocity_sigma_mps: float
    heading_rad: float
    compass_error_rad: float


def own_velocity_mps(ship: OwnShip, time_s: float) -> complex:
    velocity = ship.velocity(time_s)
    return complex(*velocity.north_east_mps) if velocity else UNKNOWN


def own_motion(ship: OwnShip, time_s: float, distrusted: tuple[Sensor, ...] = ()) -> OwnMotion:
    fix, velocity = ship.fix(time_s), ship.velocity(time_s)
    heading = None if "heading" in distrusted else ship.heading_at(time_s)
    return OwnMotion(
        time_s=time_s,
        plane=LocalPlane(*fix.lat_lon) if fix else None,
        position_sigma_m=fix.sigma_m if fix else math.nan,
        velocity_mps=complex(*velocity.north_east_mps) if velocity else UNKNOWN,
        velocity_sigma_mps=velocity.sigma_mps if velocity else math.nan,
        heading_rad=math.radians(heading.value) if heading else math.nan,
        compass_error_rad=math.radians(ship.compass_error_deg),
    )


def _reading(value: float, sigma: float, age_s: float) -> Reading:
    return Reading(value=round(value, 2), sigma=round(sigma, 2), age_s=round(age_s, 2))


def own_state(ship: OwnShip, distrusted: tuple[Sensor, ...], time_s: float) -> Own:
    own = Own()
    if fix := ship.fix(time_s):
        own.lat, own.lon = fix.lat_lon.round(7).tolist()
        own.position_sigma_m = round(fix.sigma_m, 1)
        own.position_age_s = round(fix.age_s, 2)
    if velocity := ship.velocity(time_s):
        north, east = velocity.north_east_mps.tolist()
        speed_mps, sigma_mps = math.hypot(north, east), velocity.sigma_mps
        own.speed_kn = _reading(speed_mps / KNOT_MPS, sigma_mps / KNOT_MPS, velocity.age_s)
        if speed_mps > sigma_mps:
            course_deg = math.degrees(math.atan2(east, north)) % 360
            sigma_deg = math.degrees(sigma_mps / speed_mps)
            own.course_deg = _reading(course_deg, sigma_deg, velocity.age_s)
    if "heading" not in distrusted and (heading := ship.heading_at(time_s)):
        sigma_deg = math.hypot(heading.sigma, ship.compass_error_deg)
        own.heading_deg = _reading(heading.value % 360, sigma_deg, heading.age_s)

    def tilt(angle: Estimate) -> Reading:
        sigma_deg = math.hypot(angle.sigma, ship.roll.error_deg)
        return _reading(signed_deg(angle.value), sigma_deg, angle.age_s)

    if "attitude" not in distrusted and (attitude := ship.attitude_at(time_s, any_rate=True)):
        own.roll_deg, own.pitch_deg = map(tilt, attitude)
    return own


def own_faults(
    ship: OwnShip, distrusted: tuple[Sensor, ...], now_s: float
) -> dict[OwnInput, InputFault]:
    faults: dict[OwnInput, InputFault] = {}
    for name, which in _INPUTS.items():
        if (fault := ship.fault(which, now_s)) and fault.cause != "absent":
            faults[name] = InputFault(text=fault.text, failing=fault.serious or name in distrusted)
        elif name in distrusted:
            faults[name] = InputFault(text=_DISTRUSTED, failing=True)
    return faults
