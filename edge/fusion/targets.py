"""The published targets. Each takes every figure from the track that knows it best."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import structs

from edge.fusion.own import OwnMotion
from edge.fusion.sensor_tracks import Estimates, Report, SensorTrack
from edge.fusion.store import Group
from edge.geometry.arrays import Floats, Ints
from edge.geometry.earth import KNOT_MPS
from edge.messages.targets import BEACON_NAMES, Target

# Beyond this a vessel is not looked for in the picture, and nothing about her changes in a second
# that could matter. So her published figures are renewed only that often.
REMOTE_M, _REMOTE_RENEWED_S = 10_000.0, 0.9
# A velocity, or a course, that is vaguer than this is left out.
_VAGUEST_SPEED_MPS, _VAGUEST_COURSE_DEG = 3.0, 60.0
_RANGE_SOURCES = {"camera": "waterline", "radar": "radar", "ais": "ais"}
_SOURCES: dict[str, Literal["camera", "radar", "ais"]] = {"camera": "camera", "radar": "radar"}


class Spokesmen(NamedTuple):
    """For each target, the row of the report that speaks for it on each matter."""

    bearing: Ints  # a camera knows best where it bears from the bow
    place: Ints  # and AIS or radar where it is, and where it is going


def spokesmen(groups: list[Group], report: Report) -> Spokesmen:
    tracks, estimates = report

    def for_bearing(row: int) -> tuple[Any, ...]:
        return tracks[row].view is None, estimates.relative_sigma_rad[row]

    def for_place(row: int) -> tuple[Any, ...]:
        by_camera, sigma_m = tracks[row].sensor.kind == "camera", estimates.range_sigma_m[row]
        unranged = math.isnan(sigma_m)
        return by_camera, unranged, math.isnan(estimates.cpa_m[row]), 0 if unranged else sigma_m

    first = np.array([group.rows[0] for group in groups], int)
    speakers = Spokesmen(bearing=first, place=first.copy())
    # Only a track that is sighted can have been linked with another.
    shared = len(tracks) > len(groups) and estimates.sighted.any()
    for index, group in enumerate(groups) if shared else ():
        if len(group.rows) > 1:
            speakers.bearing[index] = min(group.rows, key=for_bearing)
            speakers.place[index] = min(group.rows, key=for_place)
    return speakers


class _Figure(NamedTuple):
    """One of a target's fields, for every target. Several parts make a tuple."""

    decimals: int
    parts: Sequence[Floats]


def _figure(decimals: int, *parts: Floats) -> _Figure:
    return _Figure(decimals, parts)


def _listed(figures: dict[str, _Figure]) -> dict[str, list[Any]]:
    """Rounded, with None for the unknown. All at once, since each call to numpy costs."""
    values = np.array([part for figure in figures.values() for part in figure.parts])
    scales = np.array([[10.0**f.decimals] for f in figures.values() for _ in f.parts])
    rows = (np.rint(values * scales) / scales).tolist()
    unknown = ~np.isfinite(values)
    gaps: list[list[int]] = [[] for _ in rows]
    for row, target in zip(*(each.tolist() for each in unknown.nonzero()), strict=True):
        gaps[row].append(target)
    columns, first = {}, 0
    for name, figure in figures.items():
        end = first + len(figure.parts)
        column = rows[first] if end == first + 1 else list(zip(*rows[first:end], strict=True))
        for target in itertools.chain(*gaps[first:end]):
            column[target] = None
        columns[name], first = column, end
    return columns


def _where(known: Floats, values: Floats) -> Floats:
    return np.where(np.isnan(known), math.nan, values)


def _compass_deg(decimals: int, radians: Floats) -> _Figure:
    # Rounded before it is wrapped too, so that nothing reads 360.
    return _figure(decimals, np.degrees(radians).round(decimals) % 360)


def _bearing_figures(aim: Estimates, place: Estimates) -> dict[str, _Figure]:
    relative = (aim.relative_bearing_rad + math.pi) % math.tau - math.pi
    sharper = (aim.true_sigma_rad < place.true_sigma_rad) | np.isnan(place.true_bearing_rad)
    true = np.where(sharper, aim.true_bearing_rad, place.true_bearing_rad)
    true_sigma = np.where(sharper, aim.true_sigma_rad, place.true_sigma_rad)
    relative_sigma = _where(relative, aim.relative_sigma_rad)
    return {
        "relative_bearing_deg": _figure(2, np.degrees(relative)),
        "relative_bearing_sigma_deg": _figure(2, np.degrees(relative_sigma)),
        "true_bearing_deg": _compass_deg(2, true),
        "true_bearing_sigma_deg": _figure(2, np.degrees(_where(true, true_sigma))),
    }


def _place_figures(place: Estimates, own: OwnMotion) -> dict[str, _Figure]:
    north, east = np.cos(place.true_bearing_rad), np.sin(place.true_bearing_rad)
    position_m = place.origin_m + place.range_m * (north + 1j * east)
    along_m2 = place.range_sigma_m**2
    # Close alongside, an angle no longer describes the error.
    across_m2 = (place.range_m * np.tan(np.minimum(place.true_sigma_rad, 1.55))) ** 2
    excess_m2 = along_m2 - across_m2
    covariance_m2 = (
        across_m2 + excess_m2 * north**2,
        excess_m2 * north * east,
        across_m2 + excess_m2 * east**2,
    )
    lat, lon = place.lat.copy(), place.lon.copy()
    if own.plane and (rows := np.isnan(lat) & ~np.isnan(position_m)).any():
        offsets_m = np.array([position_m.real[rows], position_m.imag[rows]]).T
        lat[rows], lon[rows] = own.plane.lat_lon(offsets_m).T
    sigma_m = np.where(np.isnan(place.lat), np.sqrt(along_m2 + across_m2), place.range_sigma_m)
    return {
        "range_m": _figure(0, place.range_m),
        "range_low_m": _figure(0, place.range_low_m),
        "range_high_m": _figure(0, place.range_high_m),
        "lat": _figure(6, lat),
        "lon": _figure(6, lon),
        "position_sigma_m": _figure(0, _where(lat, sigma_m)),
        "position_m": _figure(1, position_m.real, position_m.imag),
        "position_covariance_m2": _figure(1, *covariance_m2),
    }


def _motion_figures(place: Estimates) -> dict[str, _Figure]:
    # The longer axis of the velocity's error.
    middle = (place.velocity_nn + place.velocity_ee) / 2
    sigma_mps = np.sqrt(middle + np.hypot(place.velocity_nn - middle, place.velocity_ne))
    velocity = place.velocity_mps
    speed_mps = np.where(sigma_mps < _VAGUEST_SPEED_MPS, np.abs(velocity), math.nan)
    course_sigma_deg = np.degrees(sigma_mps / np.maximum(speed_mps, 1e-9))
    course_sigma_deg[course_sigma_deg > _VAGUEST_COURSE_DEG] = math.nan
    # One unknown part makes the whole unknown.
    covariance = _where(velocity, place.velocity_nn), place.velocity_ne, place.velocity_ee
    return {
        "course_deg": _compass_deg(1, _where(course_sigma_deg, np.angle(velocity))),
        "course_sigma_deg": _figure(1, course_sigma_deg),
        "speed_kn": _figure(1, speed_mps / KNOT_MPS),
        "speed_sigma_kn": _figure(1, _where(speed_mps, sigma_mps) / KNOT_MPS),
        "velocity_mps": _figure(2, velocity.real, velocity.imag),
        "velocity_covariance_m2ps2": _figure(4, *covariance),
        "cpa_m": _figure(0, place.cpa_m),
        "cpa_sigma_m": _figure(0, place.cpa_sigma_m),
        "tcpa_s": _figure(0, place.tcpa_s),
        "tcpa_sigma_s": _figure(0, place.tcpa_sigma_s),
    }


def _label(target: Target) -> str:
    if target.mmsi and (beacon := BEACON_NAMES.get(target.mmsi // 1_000_000)):
        return f"{beacon} {target.mmsi}"
    if target.mmsi:
        return target.name or f"MMSI {target.mmsi}"
    if target.beacon:
        return "Man overboard"
    if target.source == "radar" and not target.doubted:
        return f"Radar target {target.id}"
    return f"{target.kind.replace('_', ' ').capitalize()} {target.id}"


def _describe_by_many(target: Target, members: list[SensorTrack], seen_by: SensorTrack) -> None:
    """What it is, from the best that knows: AIS, then an outline, then lights."""
    present = [track for track in members if not track.lost] or members
    best = min(
        present,
        key=lambda t: (t.mmsi is None, t.sensor.kind == "radar", t.doubted, t.tapped, t.lit),
    )
    kinds = {track.sensor.kind for track in present}
    target.source = "fused" if len(kinds) > 1 else _SOURCES.get(best.sensor.kind, "ais")
    target.kind = "obstacle" if best.doubted else best.kind
    target.mmsi, target.name = best.mmsi, best.name
    target.sensors = tuple(sorted({track.sensor for track in present}))
    target.tapped = all(track.tapped for track in present)
    target.lights = next((track.lights for track in present if track.lights), None)
    in_view = sorted(present, key=lambda track: track is not seen_by)
    target.views = tuple(track.view for track in in_view if track.view)


def _published(
    groups: list[Group], report: Report, speakers: Spokesmen, own: OwnMotion
) -> list[Target]:
    tracks, estimates = report
    aim = place = estimates.take(speakers.place)
    if (speakers.bearing != speakers.place).any():
        aim = estimates.take(speakers.bearing)
    measured_s = np.maximum(aim.measured_s, place.measured_s)
    placed_by = [tracks[row] for row in speakers.place.tolist()]
    figures = _bearing_figures(aim, place) | _place_figures(place, own) | _motion_figures(place)
    figures["age_s"] = _figure(1, np.maximum(own.time_s - measured_s, 0))
    figures["measured_time_s"] = _figure(3, measured_s)
    figures["time_to_contact_s"] = _figure(0, aim.time_to_contact_s)
    columns = _listed(figures)
    sources = [_SOURCES.get(track.sensor.kind, "ais") for track in placed_by]
    columns |= {
        "id": [group.id for group in groups],
        "source": sources,
        "kind": [track.kind for track in placed_by],
        "mmsi": [track.mmsi for track in placed_by],
        "name": [track.name for track in placed_by],
        "beacon": [track.beacon for track in placed_by],
        "sensors": [(track.sensor,) for track in placed_by],
        "danger": ["unknown" if cpa_m is None else "clear" for cpa_m in columns["cpa_m"]],
        "range_source": [
            None if range_m is None else _RANGE_SOURCES[source]
            for source, range_m in zip(sources, columns["range_m"], strict=True)
        ],
    }
    targets = _targets_of(columns, len(groups))
    for target, group, row in zip(targets, groups, speakers.bearing.tolist(), strict=True):
        if len(group.rows) > 1 or target.source == "camera":
            _describe_by_many(target, [tracks[each] for each in group.rows], tracks[row])
        if target.views:
            view = target.views[0]
            target.camera_id, target.track_id, target.box = view.camera_id, view.track_id, view.box
            target.measured = any(each.measured for each in target.views)
        elif target.source == "camera":
            target.camera_id = tracks[row].sensor.key
        if group.doubted:
            target.doubted, target.kind = True, "obstacle"
        if target.beacon:
            target.danger = "caution"
        target.former_ids = group.former_ids
        target.label = _label(target)
    return targets


def _targets_of(columns: dict[str, list[Any]], count: int) -> list[Target]:
    """From columns that are named as its fields. By keyword, a thousand would take far longer."""
    every = (columns.get(name) or [_DEFAULTS[name]] * count for name in Target.__struct_fields__)
    return list(map(Target, *every))


_DEFAULTS = {field.name: field.default for field in structs.fields(Target)}


class Publisher:
    def __init__(self) -> None:
        self._remote: dict[int, Target] = {}
        self._renewed_s = -math.inf

    def published(
        self, groups: list[Group], report: Report, speakers: Spokesmen, own: OwnMotion
    ) -> list[Target]:
        """A target for each group, in their order."""
        estimates = report.estimates
        remote = (estimates.range_m > REMOTE_M) & ~estimates.sighted
        remote = (remote[speakers.place] & remote[speakers.bearing]).tolist()
        if not 0 <= own.time_s - self._renewed_s < _REMOTE_RENEWED_S:
            listed = _published(groups, report, speakers, own)
            self._remote = {target.id: target for target in itertools.compress(listed, remote)}
            self._renewed_s = own.time_s
            return listed
        known = self._remote.get
        kept: list[Any] = [far and known(g.id) for g, far in zip(groups, remote, strict=True)]
        due = [index for index, target in enumerate(kept) if not target]
        chosen = Spokesmen(*np.array(speakers)[:, due])
        fresh = _published([groups[index] for index in due], report, chosen, own) if due else []
        for index, target in zip(due, fresh, strict=True):
            kept[index] = target
        return kept
