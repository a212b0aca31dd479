"""One camera as a sensor: its tracks in the terms that every sensor shares."""

import cmath
import math
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from edge.config.camera import Camera
from edge.config.settings import Config
from edge.fusion.contacts import Contact, Contacts, boxes_of
from edge.fusion.coverage import CameraWatch
from edge.fusion.measurements import outlines
from edge.fusion.own import OwnMotion, own_velocity_mps
from edge.fusion.polar_filter import BEARING, BEARING_RATE, MOTION, SIZES
from edge.fusion.sensor_tracks import INTERVAL_SIGMAS, Estimates, Report
from edge.fusion.viewpoint import Viewpoint, Viewpoints
from edge.geometry.approach import Rates, draws_of
from edge.geometry.arrays import Floats, Mask
from edge.kinds import KINDS
from edge.messages.approaches import CameraApproach
from edge.messages.targets import CameraView, Lights, SensorId
from edge.messages.tracks import LightColour, Tracks, Verdict
from edge.navigation.own_ship import OwnShip

# An installer's tape measure, and the boat's loading, put the camera's height out by this share.
_HEIGHT_ERROR = 0.05
# A range is given once its sigma is under the first share of it, and until it passes the second.
_RANGED_UNDER, _STILL_RANGED_UNDER = 0.26, 0.34
_UNCALIBRATED_RAD = math.radians(10)
# A track that had been watched for so long is still shown for so long after it was last seen,
# which is about one swing of the bow or one wave.
_ESTABLISHED_S, _SHOWN_UNSEEN_S = 3.0, 2.0
_KNOWN_AGAIN_S = 10.0
# Beyond what its filter says, a lost track's bearing and size are in doubt by so much. Its last
# boxes were seldom whole.
_LOST_BEARING_SIGMA_RAD, _LOST_WIDTH_SHARE, _LOST_SIZE_SIGMA = math.radians(0.3), 0.15, 0.15
# CPA is given once it has been watched for a moment, and is known to this share of the range.
_LEAST_WATCH_S, _VAGUEST_CPA_SHARE = 2.0, 0.3
_FARTHEST_DRAW = 0.3  # of the mean inverse range, so that no draw lies beyond the horizon
# Growth that has stood clear of jitter counts for so long.
_GROWN_FOR_S = 8.0
# No vessel closes faster, so what the waterline puts far off cannot grow fast: land, say.
_FASTEST_CLOSING_MPS = 35.0
# A doubted thing is shown when it is this near, in time or in distance.
_OBSTACLE_SHOWN_S, _OBSTACLE_SHOWN_M = 60.0, 100.0
# A detector often stops short of the frame's edge, by this and this share of a cut vessel's width.
_NEAR_EDGE_PX, _NEAR_EDGE_SHARE = 8.0, 0.15
_LIGHT_GROWTH_SIGMA = 0.2  # as a share of what the light finder gives
_SIDELIGHTS = LightColour.RED | LightColour.GREEN
_LIGHT_NAMES: dict[int, Lights] = {
    _SIDELIGHTS: "red_and_green",
    LightColour.RED: "red",
    LightColour.GREEN: "green",
    LightColour.WHITE: "white",
    LightColour.UNKNOWN: "no_colour",
}


class _Motion(NamedTuple):
    """One track's row of `Rates`."""

    bearing_rate: float
    range_rate: float
    inverse_range: float


def _rows(rates: Rates) -> Iterator[_Motion]:
    return map(_Motion, *(column.tolist() for column in rates))


class CameraReport(NamedTuple):
    report: Report
    approaches: list[CameraApproach]  # for each track


@cache
def _lights_named(colours: int) -> Lights | None:
    return next((name for each, name in _LIGHT_NAMES.items() if colours & each == each), None)


def _describe(contact: Contact, tracks: Tracks, row: int, camera_id: str) -> None:
    track, colours = contact.track, int(tracks.lights[row])
    left, top, right, bottom = (round(edge, 1) for edge in tracks.boxes[row].tolist())
    track.view = CameraView(
        camera_id=camera_id,
        track_id=contact.key.track_id,
        box=(left, top, right, bottom),
        measured=bool(tracks.measured[row]),
    )
    track.kind = "buoy" if colours and colours & LightColour.FLASHING else KINDS[tracks.kinds[row]]
    track.lights = _lights_named(colours)
    to_edge_px = min(left, tracks.motion.frame.width - right)
    near_edge = to_edge_px < _NEAR_EDGE_PX + _NEAR_EDGE_SHARE * (right - left)
    track.partial = bool(tracks.hidden[row] or near_edge or any(tracks.cut[row].tolist()))
    track.tapped = bool(tracks.tapped[row])
    verdict = int(tracks.verdict[row])
    track.doubted = verdict == Verdict.DOUBTED and not track.tapped
    if verdict == Verdict.CONFIRMED or track.tapped:
        contact.ashore = 0.0
    contact.light_growth_per_s = float(tracks.growth_per_s[row]) * track.lit
    since_s = min(contact.sidelights_since_s, contact.tracked_s)
    contact.sidelights_since_s = since_s if track.lights == "red_and_green" else math.inf


def _could_grow(contact: Contact, mean: _Motion, sigma: _Motion) -> bool:
    """Whether it is on the water, and near enough to be closing as fast as it seems to."""
    nearest = max(mean.inverse_range, 0) + 2 * sigma.inverse_range
    return contact.on_water and bool(-mean.range_rate < _FASTEST_CLOSING_MPS * nearest)


def _decide_listing(contact: Contact, contact_s: float, range_m: float, now_s: float) -> None:
    track = contact.track
    near = bool(contact_s < _OBSTACLE_SHOWN_S or range_m < _OBSTACLE_SHOWN_M)
    track.closing_on_us = contact.on_water and near
    track.lost = track.view is None
    coasts = contact.watched_s > _ESTABLISHED_S and now_s - contact.tracked_s < _SHOWN_UNSEEN_S
    track.listed = coasts or not track.lost


def _courses(estimates: Estimates, draws: Rates, own: OwnMotion, settled: Mask) -> None:
    """Velocity and closest approach, for the ranged tracks of a steadied camera."""
    range_m = estimates.range_m
    ranges_m = 1 / np.maximum(draws.inverse_range, _FARTHEST_DRAW / range_m[:, None])
    towards = np.exp(1j * estimates.true_bearing_rad)[:, None]
    velocities = (draws.range_rate + 1j * draws.bearing_rate) * ranges_m * towards
    count = velocities.shape[1]
    mean = velocities.sum(axis=1) / count
    errors = velocities - mean[:, None]
    north, east = errors.real, errors.imag
    estimates.velocity_mps = mean + own.velocity_mps
    estimates.velocity_nn = np.vecdot(north, north) / count + own.velocity_sigma_mps**2
    estimates.velocity_ne = np.vecdot(north, east) / count
    estimates.velocity_ee = np.vecdot(east, east) / count + own.velocity_sigma_mps**2

    miss_share, tcpas_s = draws.closest_approach()
    cpa_m, cpa_sigma_m = _median_and_sigma(miss_share * ranges_m)
    tcpa_s, tcpa_sigma_s = _median_and_sigma(tcpas_s)
    # Until its motion is known, a target could pass anywhere within its range.
    known = settled & (cpa_sigma_m < _VAGUEST_CPA_SHARE * range_m)
    estimates.cpa_m, estimates.cpa_sigma_m, estimates.tcpa_s, estimates.tcpa_sigma_s = np.where(
        known, [cpa_m, cpa_sigma_m, tcpa_s, tcpa_sigma_s], math.nan
    )


def _median_and_sigma(draws: Floats) -> tuple[Floats, Floats]:
    """By the middle two thirds, since the tails of a ratio are long."""
    count = draws.shape[1]
    low, middle, high = np.sort(draws, axis=1)[:, [count // 6, count // 2, -1 - count // 6]].T
    return middle, (high - low) / 2


class CameraSensor:
    def __init__(self, config: Config, camera: Camera, ship: OwnShip) -> None:
        self.id = SensorId("camera", camera.id)
        self.watch, self.viewpoints = CameraWatch(camera), Viewpoints(config, ship, camera)
        self._ship, self._contacts = ship, Contacts(camera.id)
        self._newest: Tracks | None = None

    def hear(self, tracks: Tracks) -> None:
        view = self.viewpoints.of(tracks.motion)
        self.watch.hear(tracks)
        # A frozen picture is no evidence that anything is still there.
        if self.watch.tracks(tracks.motion.frame.time_s):
            self._contacts.update(view, tracks, partial(own_velocity_mps, self._ship, view.time_s))
            self._newest = tracks

    def _motions(self, view: Viewpoint) -> tuple[Rates, Floats]:
        """The filters' rates and inverse ranges at the frame's time, and their covariances."""
        contacts, (states, covariances) = self._contacts.followed, self._contacts.filters
        means = Rates(*states[:, MOTION].T.copy())
        spread = covariances[:, MOTION, MOTION].copy()
        means.inverse_range[:] *= 1 - means.range_rate * (view.time_s - self._contacts.time_s)
        lasting = np.array([contact.lasting_sigma for contact in contacts])
        spread[:, 2, 2] += (
            np.minimum(np.hypot(lasting, _HEIGHT_ERROR * means.inverse_range), 1) ** 2
        )
        for row, contact in enumerate(contacts):
            if contact.light_growth_per_s:
                means.range_rate[row] = -contact.light_growth_per_s
                spread[row, 1, :] = spread[row, :, 1] = 0
                spread[row, 1, 1] = (_LIGHT_GROWTH_SIGMA * contact.light_growth_per_s) ** 2
        return means, spread

    def _outlines(self, view: Viewpoint, now_s: float) -> Estimates:
        """Bearing and size: by its box for a track in the picture, and predicted for the rest."""
        contacts, (states, covariances) = self._contacts.followed, self._contacts.filters
        coasted_s = view.time_s - self._contacts.time_s
        bearing = states[:, BEARING] + states[:, BEARING_RATE] * coasted_s
        bearing -= math.radians(view.yaw_deg)
        sizes = np.exp(states[:, SIZES])
        sigma = np.sqrt(covariances[:, BEARING, BEARING] + _LOST_BEARING_SIGMA_RAD**2)
        sigma = np.hypot(sigma, _LOST_WIDTH_SHARE * sizes[:, 0])
        size_sigma = np.full(len(contacts), _LOST_SIZE_SIGMA)
        unseen_sigma = np.zeros(len(contacts))
        for contact in contacts:
            contact.track.view, contact.track.aimed = None, view.camera.calibrated
        if self.watch.tracks(now_s) and (tracks := self._newest) and len(tracks.ids):
            place = {contact: index for index, contact in enumerate(contacts)}
            rows = np.array([place[contact] for contact in self._contacts.newest])
            for row, contact in enumerate(self._contacts.newest):
                _describe(contact, tracks, row, self.id.key)
            seen = outlines(view, boxes_of(tracks, np.arange(len(rows)), tracks.boxes))
            bearing[rows], sigma[rows], sizes[rows] = seen.bearing, seen.bearing_sigma, seen.sizes
            size_sigma[rows], unseen_sigma[rows] = seen.jitter[:, 0], seen.unseen_sigma
        sizes[[contact.track.lit or contact.track.tapped for contact in contacts]] = math.nan
        return Estimates.of(
            len(contacts),
            measured_s=np.array([contact.detected_s for contact in contacts]),
            sighted=np.ones(len(contacts), bool),
            relative_bearing_rad=bearing,
            bearing_sigma_rad=sigma,
            relative_sigma_rad=np.hypot(sigma, unseen_sigma),
            width_rad=sizes[:, 0],
            height_rad=sizes[:, 1],
            size_sigma=size_sigma,
        )

    @staticmethod
    def _aim(estimates: Estimates, view: Viewpoint, own: OwnMotion) -> None:
        mount, sigma = view.camera.settings, estimates.relative_sigma_rad
        heading_rad, lever_m = math.nan, 0j
        if view.heading and view.camera.calibrated:
            heading_rad = math.radians(view.heading.value)
            lever_m = complex(mount.forward_m, mount.starboard_m) * cmath.exp(1j * heading_rad)
            compass_rad = math.hypot(own.compass_error_rad, math.radians(view.heading.sigma))
            estimates.true_sigma_rad = np.hypot(sigma, compass_rad)
        estimates.origin_m = np.full(len(sigma), lever_m)
        estimates.true_bearing_rad = estimates.relative_bearing_rad + heading_rad
        uncalibrated_rad = 0 if view.camera.calibrated else _UNCALIBRATED_RAD
        estimates.relative_sigma_rad = np.hypot(sigma, uncalibrated_rad)

    def _range(self, estimates: Estimates, means: Rates, sigmas: Rates) -> Mask:
        contacts = self._contacts.followed
        limits = np.where([c.ranged for c in contacts], _STILL_RANGED_UNDER, _RANGED_UNDER)
        ranged: Mask = sigmas.inverse_range < limits * means.inverse_range
        for contact, is_ranged in zip(contacts, ranged.tolist(), strict=True):
            contact.ranged = is_ranged
        inverse_range = np.where(ranged, means.inverse_range, math.nan)
        estimates.inverse_range = means.inverse_range
        estimates.inverse_range_sigma = sigmas.inverse_range
        estimates.range_m = 1 / inverse_range
        estimates.range_sigma_m = sigmas.inverse_range / inverse_range**2
        estimates.range_low_m = 1 / (inverse_range + INTERVAL_SIGMAS * sigmas.inverse_range)
        estimates.range_high_m = 1 / (inverse_range - INTERVAL_SIGMAS * sigmas.inverse_range)
        return ranged

    def report(self, own: OwnMotion) -> CameraReport | None:
        view, contacts, now_s = self.viewpoints.last, self._contacts.followed, own.time_s
        if not (view and contacts) or now_s - self._contacts.time_s > _KNOWN_AGAIN_S:
            return None
        estimates = self._outlines(view, now_s)
        self._aim(estimates, view, own)
        means, spread = self._motions(view)
        sigmas = Rates(*np.sqrt(np.einsum("nii->in", spread)))
        ranged = self._range(estimates, means, sigmas)
        draws = draws_of(means, spread)
        steadied = view.steadied_by != "unavailable"
        if steadied:
            estimates.bearing_rate = means.bearing_rate
            estimates.bearing_rate_sigma = sigmas.bearing_rate
            if ranged.any():
                settled = np.array([each.watched_s > _LEAST_WATCH_S for each in contacts])
                _courses(estimates, draws, own, settled)
        estimates.range_rate, estimates.range_rate_sigma = means.range_rate, sigmas.range_rate

        estimates.time_to_contact_s = np.full(len(contacts), math.nan)
        approaches = []
        sizes_rad = np.fmax(estimates.width_rad, estimates.height_rad).tolist()
        motions = zip(contacts, _rows(means), _rows(sigmas), strict=True)
        for row, (contact, mean, sigma) in enumerate(motions):
            could_grow = _could_grow(contact, mean, sigma)
            grown = now_s - contact.grown_s < _GROWN_FOR_S or contact.light_growth_per_s > 0
            if could_grow and grown and mean.range_rate < -2 * sigma.range_rate:
                estimates.time_to_contact_s[row] = -1 / mean.range_rate
            _decide_listing(
                contact, estimates.time_to_contact_s[row], estimates.range_m[row], now_s
            )
            approach = CameraApproach(
                draws=Rates(*(each[row] for each in draws)),
                watched_s=contact.watched_s,
                in_view=not contact.track.lost,
                steadied=steadied,
                ranged=contact.ranged and contact.on_water,
                grows=could_grow and grown,
                size_rad=sizes_rad[row],
                surge_per_s=contact.surge_per_s if could_grow else 0.0,
                sidelights_s=max(contact.tracked_s - contact.sidelights_since_s, 0.0),
            )
            approaches.append(approach)
        tracks = [contact.track for contact in contacts]
        return CameraReport(Report(tracks=tracks, estimates=estimates), approaches)
