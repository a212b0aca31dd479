"""What one camera has followed: a filter and a history for each of the tracker's tracks."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from cachetools import TTLCache

from edge.fusion import polar_filter
from edge.fusion.growth import Side, SizeHistory
from edge.fusion.measurements import Boxes, Measurements, measure
from edge.fusion.polar_filter import RANGE_RATE, STATES, Filters
from edge.fusion.sensor_tracks import SensorTrack
from edge.fusion.viewpoint import Viewpoint
from edge.geometry.arrays import Floats, Ints
from edge.kinds import LIGHT
from edge.messages.targets import SensorId
from edge.messages.tracks import Tracks

_LEAST_STEP_S = 0.09
# A filter coasts for so long. The track's id is kept for as long as the tracker may bring it back.
_COASTED_S, _REMEMBERED_S = 10.0, 35.0
_MOST_REMEMBERED = 8000
# Of the waterline's error, the share that no watching averages out. One frame with no horizon
# does not undo a range, but a few seconds of them do: this grows by the factor each second.
_LASTING_SHARE, _LASTING_GROWTH = 0.72, 1.6
# Growth is checked often while the filter has a contact within so many seconds, and else seldom.
_CLOSING_WITHIN_S, _CLOSING_CHECK_S, _OTHERWISE_CHECK_S = 200.0, 0.35, 1.0
_OVERRULING_S = 8.0  # over a shorter span, only a surge overrules the filter
# A surge is growth by a third, which no real box's jitter has reached steadily.
_SURGE_LOG_FACTOR = 0.3
# A foot is ashore when it stands above the water's far edge by this angle and this share of the
# height. The edge is found to about a third of a degree.
_ASHORE_RAD, _ASHORE_SHARE, _ASHORE_MEMORY_S = 0.008, 0.2, 3.0


class _Key(NamedTuple):
    """A track that has passed to another vessel is another contact."""

    track_id: int
    generation: int


@dataclass(slots=True, eq=False, kw_only=True)
class Contact:
    track: SensorTrack
    key: _Key
    tracked_s: float
    detected_s: float
    watched_since_s: float
    lasting_sigma: float = math.inf  # of its inverse range
    ranged: bool = False
    ashore: float = 0.0  # the share of recent boxes that stood above the water's edge
    sizes: SizeHistory = field(default_factory=SizeHistory)
    checked_s: float = -math.inf
    grown_s: float = -math.inf  # when its growth last stood clear of jitter
    surge_per_s: float = 0.0  # how fast, if it has just grown by a large factor
    light_growth_per_s: float = 0.0
    sidelights_since_s: float = math.inf

    @property
    def watched_s(self) -> float:
        return self.detected_s - self.watched_since_s

    @property
    def on_water(self) -> bool:
        return bool(self.ashore < 0.5)


def boxes_of(tracks: Tracks, rows: Ints, corners: Floats) -> Boxes:
    return Boxes(
        corners=corners[rows],
        cut=tracks.cut[rows],
        hidden=tracks.hidden[rows],
        tapped=tracks.tapped[rows] & np.isnan(tracks.detected[rows, 0]),
        lit=tracks.kinds[rows] == LIGHT,
    )


def _keys(tracks: Tracks) -> list[_Key]:
    return list(map(_Key, tracks.ids.tolist(), tracks.generation.tolist()))


def _ashore(view: Viewpoint, tracks: Tracks, corners: Floats) -> Floats:
    line = tracks.motion.waterline or tracks.motion.horizon
    if line is None:
        return np.zeros(len(corners))
    left, top, right, bottom = corners.T
    above_px = np.minimum(line.y_at(left), line.y_at(right)) - bottom
    margin_px = _ASHORE_RAD * view.camera.focal_px + 2 * line.sigma_px
    flags: Floats = above_px > np.maximum(margin_px, _ASHORE_SHARE * (bottom - top))
    return flags


class Contacts:
    def __init__(self, camera_id: str) -> None:
        self._sensor = SensorId("camera", camera_id)
        self._frame_s = 0.0
        self._departed: TTLCache[_Key, SensorTrack] = TTLCache(
            _MOST_REMEMBERED, _REMEMBERED_S - _COASTED_S, lambda: self._frame_s
        )
        # Those whose filters still run, with a row of the filters for each.
        self.followed: list[Contact] = []
        self.filters = Filters(np.empty((0, STATES)), np.empty((0, STATES, STATES)))
        self.time_s = -math.inf  # of the filters
        self.newest: list[Contact] = []  # for each row of the last tracks
        self._epoch, self._own_mps = 0, complex(math.nan)

    def _keep(self, which: list[bool]) -> None:
        if not all(which):
            for contact in (c for c, kept in zip(self.followed, which, strict=True) if not kept):
                self._departed[contact.key] = contact.track
            self.followed = [c for c, kept in zip(self.followed, which, strict=True) if kept]
            self.filters = Filters(*(part[which] for part in self.filters))

    def _advance(self, view: Viewpoint, own_mps: complex) -> None:
        now_s = view.time_s
        change_mps = own_mps - self._own_mps
        felt = view.steadied_by == "compass" and not cmath.isnan(change_mps)
        if self.followed:
            polar_filter.predict(self.filters, now_s - self.time_s, change_mps if felt else 0j)
            if view.epoch != self._epoch:
                polar_filter.forget_bearings(self.filters)
        self.time_s, self._epoch, self._own_mps = now_s, view.epoch, own_mps

    def _start(self, view: Viewpoint, tracks: Tracks, rows: list[int]) -> list[Contact]:
        """A new filter for each. One that the tracker has brought back is the same sensor track."""
        keys, now_s, started = _keys(tracks), view.time_s, []
        for row in rows:
            track = self._departed.pop(keys[row], None)
            contact = Contact(
                track=track or SensorTrack(sensor=self._sensor, born_s=now_s),
                key=keys[row],
                tracked_s=now_s,
                detected_s=now_s,
                watched_since_s=now_s,
            )
            contact.track.lit = bool(tracks.kinds[row] == LIGHT)
            started.append(contact)
        self.followed += started
        seen = measure(view, boxes_of(tracks, np.array(rows), tracks.boxes))
        felt = view.steadied_by == "compass" and not cmath.isnan(self._own_mps)
        fresh = polar_filter.born(seen, math.radians(view.yaw_deg), self._own_mps if felt else 0j)
        self.filters = Filters(*map(np.concatenate, zip(self.filters, fresh, strict=True)))
        return started

    def _followed_as(self, tracks: Tracks) -> list[Contact | None]:
        """For each row. A filter for an outline does not serve for lights, nor the other way."""
        by_key = {contact.key: contact for contact in self.followed}
        contacts = [by_key.get(key) for key in _keys(tracks)]
        lit = (tracks.kinds == LIGHT).tolist()
        changed = [c for c, now in zip(contacts, lit, strict=True) if c and c.track.lit != now]
        if not changed:
            return contacts
        self._keep([contact not in changed for contact in self.followed])
        return [None if contact in changed else contact for contact in contacts]

    def _note(
        self, contacts: list[Contact], boxes: Boxes, seen: Measurements, ashore: Floats
    ) -> None:
        now_s = self.time_s
        log_sizes, jitters = np.log(seen.sizes).tolist(), seen.jitter.tolist()
        for row, contact in enumerate(contacts):
            since_s, contact.detected_s = now_s - contact.detected_s, now_s
            grown_sigma = contact.lasting_sigma * _LASTING_GROWTH ** min(since_s, _COASTED_S)
            sigma = _LASTING_SHARE * float(seen.inverse_range_sigma[row])
            contact.lasting_sigma = min(sigma, grown_sigma)
            if boxes.lit[row]:
                continue
            contact.ashore += (float(ashore[row]) - contact.ashore) * min(
                since_s / _ASHORE_MEMORY_S, 1
            )
            left, top, right, bottom = boxes.cut[row].tolist()
            (log_width, log_height), (width_jitter, height_jitter) = log_sizes[row], jitters[row]
            width_whole = not (left or right or boxes.hidden[row])
            contact.sizes.add(
                now_s,
                width=Side(log_size=log_width, whole=width_whole, usual_jitter=width_jitter),
                height=Side(
                    log_size=log_height, whole=not (top or bottom), usual_jitter=height_jitter
                ),
            )

    def _check_growth(self) -> None:
        closing = (self.filters.states[:, RANGE_RATE] < -1 / _CLOSING_WITHIN_S).tolist()
        for row, contact in enumerate(self.followed):
            period_s = _CLOSING_CHECK_S if closing[row] else _OTHERWISE_CHECK_S
            if contact.detected_s - contact.checked_s < period_s:
                continue
            contact.checked_s, growths = contact.detected_s, contact.sizes.growths()
            surges = (each.per_s for each in growths if each.log_factor > _SURGE_LOG_FACTOR)
            contact.surge_per_s = max(surges, default=0.0)
            if growths:
                contact.grown_s = self.time_s
            lasting = (each.per_s for each in growths if each.span_s >= _OVERRULING_S)
            if sure_per_s := contact.surge_per_s or min(lasting, default=0.0):
                polar_filter.follow_growth(self.filters, row, sure_per_s)

    def _correct(self, view: Viewpoint, tracks: Tracks) -> None:
        # Only the detector's own boxes are evidence, since a tracker's are smoothed already. But a
        # tapped target has no other, and nor may a light.
        undetected = np.isnan(tracks.detected[:, 0])
        stands_in = undetected & tracks.measured & (tracks.tapped | (tracks.kinds == LIGHT))
        rows = np.flatnonzero(~undetected | stands_in)
        if not len(rows):
            return
        corners = np.where(undetected[:, None], tracks.boxes, tracks.detected)
        boxes = boxes_of(tracks, rows, corners)
        seen = measure(view, boxes)
        contacts = [self.newest[row] for row in rows.tolist()]
        place = {contact: index for index, contact in enumerate(self.followed)}
        places = np.array([place[contact] for contact in contacts])
        filters = Filters(*(part[places] for part in self.filters))
        steadied = view.steadied_by != "unavailable"
        polar_filter.correct(filters, seen, math.radians(view.yaw_deg) if steadied else None)
        self.filters.states[places], self.filters.covariances[places] = filters
        self._note(contacts, boxes, seen, _ashore(view, tracks, boxes.corners))
        self._check_growth()

    def update(self, view: Viewpoint, tracks: Tracks, own_mps: Callable[[], complex]) -> None:
        """`own_mps` gives our velocity, which most frames do not need."""
        self._frame_s = view.time_s
        if view.time_s < self.time_s - _COASTED_S:  # the clock has begun again
            self._keep([False] * len(self.followed))
            self.time_s = -math.inf
        has_news = tracks.searched or tracks.tapped.any() or (tracks.kinds == LIGHT).any()
        due = has_news and view.time_s - self.time_s >= _LEAST_STEP_S
        self._keep([view.time_s - contact.tracked_s < _COASTED_S for contact in self.followed])
        contacts = self._followed_as(tracks)
        new_rows = [row for row, contact in enumerate(contacts) if contact is None]
        if (due or new_rows) and view.time_s > self.time_s:
            self._advance(view, own_mps())
        started = iter(self._start(view, tracks, new_rows) if new_rows else ())
        self.newest = [contact or next(started) for contact in contacts]
        if due or new_rows:
            self._correct(view, tracks)
        for row, contact in enumerate(self.newest):
            contact.tracked_s = view.time_s
            if tracks.embeddings is not None and np.isfinite(tracks.embeddings[row, 0]):
                contact.track.embedding = tracks.embeddings[row]
