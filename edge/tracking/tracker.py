"""The tracker: predict, correlate, associate, and keep the books."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge.config.model_facts import shipped_beta
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Mask, Pixels
from edge.geometry.horizon import Horizon
from edge.kinds import KINDS, VESSEL
from edge.messages.picture import Picture
from edge.messages.tracks import Verdict
from edge.tracking import inputs, proof
from edge.tracking.appearance import AppearanceGallery
from edge.tracking.association import Comparison, associate, common_shift
from edge.tracking.attention import Need
from edge.tracking.correlation import CorrelationTracker
from edge.tracking.inputs import Candidates
from edge.tracking.kalman import (
    GROWTH,
    RATE,
    RATE_VARIANCE,
    VALUE,
    VALUE_VARIANCE,
    BoxFilter,
    measurements,
)
from edge.tracking.lifetimes import Lifetimes
from edge.tracking.pace import Pace
from edge.tracking.reidentification import reidentify
from edge.tracking.settings import DEFAULT, TrackerSettings
from edge.tracking.shapes import cut_edges, review_shapes, uncut
from edge.tracking.table import TrackTable

_VOTES = np.eye(len(KINDS))  # a row for each kind
_MISS_PENALTY = 0.7  # log-odds
# How long SKCF rests between sightings. It does not rest when the variance of a track's place, or
# the error of the camera's motion, is large beside the track's size.
_REST_S, _PRESSING_NEED, _SHAKEN_SHARE = 0.19, 0.15, 0.2
_LONGEST_GAP_S = 0.5
_MOST_TRACKS, _DOUBLE_IOU = 4000, 0.5
# A track needs a search while the deviation of its place is this share of its size, and while it
# grows fast enough to reach us within a minute and a half.
_UNCERTAIN_SHARE, _CLOSING_PER_S = 0.4, 1 / 90
_CLEAR_SIGMAS = 1.5  # errors of size last for seconds, so the filter is a little too sure


class TrackedBoxes(NamedTuple):
    """Each array has a row for each track that is being reported, as in `Tracks`."""

    ids: Ints
    boxes: Floats
    scores: Floats
    kinds: Ints
    measured: Mask
    detected: Floats
    growth_per_s: Floats
    velocities: Floats
    cut: Mask
    hidden: Mask
    generation: Ints
    verdict: Ints


class Tracker:
    def __init__(
        self,
        settings: TrackerSettings = DEFAULT,
        *,
        fps: float = 30.0,
        new_id: Callable[[], int] | None = None,
    ) -> None:
        if not 0 < fps < math.inf:
            raise ValueError("fps must be a positive number")
        self._settings, self._period_s = settings, 1 / fps
        self._new_id = new_id or itertools.count(1).__next__
        self._filter, self._correlation = BoxFilter(settings), CorrelationTracker(settings)
        self._pace = Pace(settings.usual_surprise)
        self._gallery = AppearanceGallery(settings.beta or shipped_beta())
        self._table = TrackTable.born(np.empty((0, 5, 5)), 0, np.empty(0), 0)
        self._lifetimes = Lifetimes(settings, self._table, self._pace)
        self._born = self._searches = 0
        self._searched_s = self._correlated_s = -math.inf
        self._time_s: float | None = None
        self._frame: Floats | None = None
        self._no_tracks = self._report(np.empty((0, 4)), 0.0)

    def __len__(self) -> int:
        """How many tracks are held, whether reported or not."""
        return len(self._table)

    def update(
        self,
        boxes: ArrayLike | None,
        scores: ArrayLike | None = None,
        *,
        time_s: float | None = None,
        kinds: ArrayLike | None = None,
        embeddings: ArrayLike | None = None,
        motion: ArrayLike | None = None,
        motion_sigma_px: ArrayLike | None = None,
        image: Picture | Pixels | None = None,
        searched: Floats | None = None,
        judged: ArrayLike | None = None,
        waterline: Horizon | None = None,
        frame_size: tuple[int, int] | None = None,
    ) -> TrackedBoxes:
        """Step to the next frame. `boxes` is None on a frame that the detector did not see."""
        lowest = self._settings.lowest_score
        found = None
        if boxes is not None:
            found = inputs.candidates(boxes, scores, kinds, embeddings, judged, lowest)
        matrix = None if motion is None else inputs.camera_transform(motion)
        sigma_px = None if motion_sigma_px is None else inputs.motion_error(motion_sigma_px)
        picture = None if image is None else inputs.as_picture(image)
        if size := (picture.width, picture.height) if picture else frame_size:
            self._frame = np.array([0.0, 0.0, *size])
        now_s = self._predict(time_s, matrix, sigma_px)
        if not len(self._table) and (found is None or not len(found.boxes)):
            return self._idle(found is not None, now_s)
        if picture and self._settings.correlation:
            shake_px = 0.0 if sigma_px is None else float(sigma_px.max())
            self._correlate(picture, now_s, found is not None, shake_px)
        if found is None:
            detected = np.full((len(self._table), 4), np.nan)
        else:
            unmeasured = matrix is None or (sigma_px is not None and bool(sigma_px.max() > 2))
            detected = self._match(found, unmeasured, searched, waterline, now_s)
            if picture and self._settings.correlation:
                fresh = (self._table.detected_s == now_s) & (self._table.ids > 0)
                values = self._table.states[fresh, VALUE]
                self._correlation.anchor(picture, self._table.keys[fresh], values)
        report = self._report(detected, now_s)
        self._expire(now_s)
        return report

    @property
    def racing(self) -> bool:
        """Whether the scene runs so much faster than the clock that every frame is needed."""
        return self._pace.racing

    def embeddings(self, ids: Ints) -> Floats | None:
        """How those tracks look: a unit vector for each, NaN where it is unknown."""
        keys = dict(zip(self._table.ids.tolist(), self._table.keys.tolist(), strict=True))
        return self._gallery.of(np.array([keys.get(each, -1) for each in ids.tolist()], int))

    def need(self) -> Need:
        """What a search of the next frame could change."""
        table = self._table
        present = (table.missed_s == 0) & self._in_frame()
        believed = present & (table.ids > 0) & (proof.verdicts(table.judgement) != Verdict.DOUBTED)
        states = table.states[believed]
        lengths = states[:, VALUE, 2:4].max(axis=1) + self._settings.size_floor_px
        doubts = states[:, VALUE_VARIANCE, :2].max(axis=1) / lengths**2
        least_growth = states[:, RATE, GROWTH] - _CLEAR_SIGMAS * np.sqrt(
            states[:, RATE_VARIANCE, GROWTH]
        )
        return Need(
            tracks=bool(believed.any()),
            young=bool((present & (table.ids == 0)).any()),
            uncertain=bool((doubts > _UNCERTAIN_SHARE**2).any())
            or (self.racing and len(table) > 0),
            closing=bool((least_growth > _CLOSING_PER_S).any()),
        )

    def _idle(self, searched: bool, now_s: float) -> TrackedBoxes:
        """No tracks and no boxes, as on most frames at sea."""
        if searched:
            self._note_search(self._gap_since_search_s(now_s), now_s)
        return self._no_tracks

    def _gap_since_search_s(self, now_s: float) -> float:
        return min(now_s - self._searched_s, _LONGEST_GAP_S)

    def _note_search(self, gap_s: float, now_s: float) -> None:
        self._searched_s = now_s
        self._searches += 1
        self._lifetimes.note_search(gap_s)
        self._filter.note_search(gap_s)

    def _predict(self, time_s: float | None, matrix: Floats | None, sigma: Floats | None) -> float:
        before_s = self._time_s
        if time_s is None:
            time_s = 0.0 if before_s is None else before_s + self._period_s
        if not math.isfinite(time_s) or (before_s is not None and time_s <= before_s):
            raise ValueError(
                f"time_s must rise from frame to frame, but {time_s} follows {before_s}"
            )
        self._time_s = time_s
        if before_s is not None and len(self._table):
            self._filter.predict(
                self._table.states, min(time_s - before_s, 60), sigma, self._pace.factor
            )
            if matrix is not None:
                self._filter.compensate(self._table.states, matrix)
        return time_s

    def _correlate(self, picture: Picture, now_s: float, searched: bool, shake_px: float) -> None:
        table = self._table
        values = table.states[:, VALUE]
        # Need is doubt about a track's place, beside its size.
        need = (table.states[:, VALUE_VARIANCE, :2] / values[:, 2:4] ** 2).sum(axis=1)
        need *= self._lifetimes.missed_within(self._settings.carry_s) & self._in_frame()
        # The filter does well enough for a moment, and beside a detection.
        rested = now_s - np.maximum(table.detected_s, self._correlated_s) >= _REST_S
        shaken = values[:, 2:4].min(axis=1) * _SHAKEN_SHARE < shake_px
        need *= ((rested | shaken) & (not searched or table.missed_s > 0)) | (need > _PRESSING_NEED)
        if (missed := (need > 0) & (table.missed_s > 0)).any():
            # On top of a detected track, it would find that vessel and become its double.
            fresh = Comparison(table.states[table.missed_s == 0], values[missed], gate=0)
            need[missed] *= fresh.best_overlaps() < _DOUBLE_IOU
        if not need.any():
            return
        self._correlated_s = now_s
        rows, centres = self._correlation.find(picture, table.keys, values, need)
        if len(rows):
            measured = np.column_stack([centres, values[rows, 2:]])
            variances = self._filter.noise(measured, np.ones(len(rows)))
            variances[:, 2:] = np.inf
            self._filter.correct(table.states, rows, measured, variances)
            table.correlated_s[rows] = now_s

    def _compared(self, found: Candidates, measured: Floats, unmeasured: bool) -> Comparison:
        """If the camera's motion is `unmeasured`, the tracks first follow any jump of the boxes."""
        s, table = self._settings, self._table
        seen = Comparison(table.states, measured, s.wide_gate)
        if not (unmeasured and s.wide_gate) or seen.most_agree(len(table)):
            return seen
        hopeful = found.scores >= s.birth_score
        shift = common_shift(table.boxes[table.missed_s == 0], found.boxes[hopeful])
        if shift is None:
            return seen
        table.states[:, VALUE, :2] += shift
        return Comparison(table.states, measured, s.wide_gate)

    def _match(
        self,
        found: Candidates,
        unmeasured: bool,
        searched: Floats | None,
        waterline: Horizon | None,
        now_s: float,
    ) -> Floats:
        """Update, miss and bear tracks. Gives each row's detection."""
        s, table, measured = self._settings, self._table, measurements(found.boxes)
        seen = self._compared(found, measured, unmeasured)
        gap_s = self._gap_since_search_s(now_s)
        if len(table):
            sure = found.scores >= s.strong_score
            near = seen.within_reach((table.ids > 0) & (table.missed_s == 0))
            self._pace.note(seen.best_overlaps()[sure], near[sure], gap_s)
        self._note_search(gap_s, now_s)
        appearance = self._appearance(seen.rows, seen.columns, found)
        second_iou = s.sparse_second_iou + self._filter.wander * (
            s.second_iou - s.sparse_second_iou
        )
        missed_s = self._lifetimes.missed_s(now_s)
        rows, columns = associate(
            seen, found.scores, appearance, table.ids > 0, missed_s, table.scores, second_iou, s
        )
        self._correct(rows, columns, found, measured, now_s)
        matched = np.zeros(len(table), bool)
        matched[rows] = True
        if len(rows) < len(table):
            self._miss(~matched, searched, now_s)
        if len(columns) < len(measured):
            new = found.scores >= s.birth_score
            new[columns] = False
            new &= seen.best_overlaps(matched) <= s.birth_overlap
            new_columns = new.nonzero()[0][: _MOST_TRACKS - len(table)]
            rows = np.concatenate([rows, np.arange(len(new_columns)) + len(table)])
            columns = np.concatenate([columns, new_columns])
            self._bear(measured[new_columns], found.scores[new_columns], now_s)
        self._credit(rows, columns, found, now_s)
        self._prove(rows, found.scores[columns], waterline, now_s)
        detected = np.full((len(table), 4), np.nan)
        detected[rows] = found.boxes[columns]
        return detected

    def _bear(self, measured: Floats, scores: Floats, now_s: float) -> None:
        if len(measured):
            states = self._filter.born(measured, self._pace.factor)
            self._table.extend(TrackTable.born(states, self._born, scores, now_s))
            self._born += len(measured)

    def _appearance(self, rows: Ints, columns: Ints, found: Candidates) -> Floats | None:
        """The distance between each of those tracks and the detection beside it."""
        if found.embeddings is None or (known := self._gallery.of(self._table.keys)) is None:
            return None
        return self._gallery.distances((known[rows] * found.embeddings[columns]).sum(axis=1))

    def _correct(
        self, rows: Ints, columns: Ints, found: Candidates, measured: Floats, now_s: float
    ) -> None:
        table, boxes = self._table, found.boxes[columns]
        whole = uncut(boxes, self._frame)
        passed = review_shapes(table, rows, boxes, whole, now_s)
        if len(passed):
            table.votes[passed], table.judgement[passed] = 0, np.nan
            table.states[passed, RATE, GROWTH] = 0
            table.states[passed, VALUE_VARIANCE, GROWTH] = 1
            self._gallery.forget(table.keys[passed])
        # A vessel that is coming into view is not growing, so its size is taken as it comes.
        table.states[rows[table.hidden[rows] | ~whole], VALUE_VARIANCE, GROWTH] = 1
        measured = measured.take(columns, axis=0)
        variances = self._filter.noise(measured, found.scores[columns])
        self._filter.correct(table.states, rows, measured, variances)

    def _miss(self, missed: Mask, searched: Floats | None, now_s: float) -> None:
        """A small vessel is missed only where the search was sharp enough to find it."""
        table = self._table
        if searched is not None and self._frame is not None:
            in_sight = (geometry.share_inside(table.boxes, searched) > 0.5).any(axis=1)
            missed &= in_sight | (table.states[:, VALUE, 2:4].max(axis=1) > 0.05 * self._frame[2])
        table.missed_s[missed] = now_s - table.detected_s[missed]
        table.proof -= _MISS_PENALTY * missed
        table.states[missed, RATE, 2:4] = 0

    def _credit(self, rows: Ints, columns: Ints, found: Candidates, now_s: float) -> None:
        table, scores = self._table, found.scores[columns]
        table.detected_s[rows], table.missed_s[rows] = now_s, 0
        table.scores[rows] += 0.3 * (scores - table.scores[rows])
        votes = _VOTES.take(found.kinds[columns], axis=0) * scores[:, None]
        table.votes[rows] = 0.97 * table.votes.take(rows, axis=0) + votes
        if found.judged is not None:
            judged = found.judged[columns]
            table.judgement[rows] = np.where(np.isnan(judged), table.judgement[rows], judged)
        if found.embeddings is not None:
            # Half of a hidden vessel's crop shows the one that hides it.
            clear = ~np.isnan(found.embeddings[columns, 0]) & ~table.hidden[rows]
            for row, column in zip(rows[clear], columns[clear], strict=True):
                self._gallery.learn(int(table.keys[row]), found.embeddings[column])

    def _prove(self, rows: Ints, scores: Floats, waterline: Horizon | None, now_s: float) -> None:
        """Give an identity to those of the detected tracks that have now earned one."""
        s, table = self._settings, self._table
        unproven = table.ids[rows] == 0
        if not np.count_nonzero(unproven):
            return
        rows, scores = rows[unproven], scores[unproven]
        if s.proof is None:
            proven = rows[(table.born_s[rows] < now_s) | (self._searches == 1)]
        else:
            proven = rows[proof.add_proof(table, rows, scores, waterline, s)]
        if len(proven) and s.remembered_s:
            newcomers, elders = reidentify(table, proven, self._gallery, now_s)
            table.ids[newcomers], table.missed_s[elders] = table.ids[elders], np.inf
            table.generation[newcomers] = table.generation[elders]
        for row in proven:
            table.ids[row] = table.ids[row] or self._new_id()

    def _in_frame(self) -> Mask:
        centres = self._table.states[:, VALUE, :2]
        if self._frame is None:
            return np.ones(len(centres), bool)
        return np.asarray(((centres > 0) & (centres < self._frame[2:])).all(axis=1))

    def _report(self, detected: Floats, now_s: float) -> TrackedBoxes:
        table = self._table
        rows = (self._lifetimes.shown(now_s) & self._in_frame()).nonzero()[0]
        states, votes = table.states.take(rows, axis=0), table.votes.take(rows, axis=0)
        detected = detected.take(rows, axis=0)
        boxes = geometry.from_centres(states[:, VALUE])
        cut = cut_edges(boxes, self._frame) | cut_edges(detected, self._frame)
        if self._frame is not None:
            boxes = geometry.clip(boxes, *self._frame[2:])
        kinds = np.where(votes.max(axis=1) > 0.6 * votes.sum(axis=1), votes.argmax(axis=1), VESSEL)
        measured = np.maximum(table.detected_s, table.correlated_s)[rows] == now_s
        return TrackedBoxes(
            ids=table.ids[rows],
            boxes=boxes,
            scores=table.scores[rows],
            kinds=kinds,
            measured=measured,
            detected=detected,
            growth_per_s=states[:, RATE, GROWTH],
            velocities=states[:, RATE, :2],
            cut=cut,
            hidden=table.hidden[rows],
            generation=table.generation[rows],
            verdict=proof.verdicts(table.judgement[rows]),
        )

    def _expire(self, now_s: float) -> None:
        table = self._table
        if self._lifetimes.all_fresh(now_s):
            return
        alive = self._lifetimes.alive(now_s, self._gallery.knows(table.keys))
        if not alive.all():
            table.keep(alive)
            self._gallery.keep_only(table.keys)
            self._correlation.keep_only(table.keys)
