"""One camera's use of the second look: what to ask it about, and what its answers change."""

from typing import NamedTuple

import numpy as np

from edge.config.model_facts import Weighing
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Pixels
from edge.geometry.horizon import Horizon
from edge.inference.candidates import Candidate, Candidates, patches
from edge.inference.found import NOTHING, Found, joined
from edge.inference.grey import is_colourless
from edge.inference.second_look import Opinion
from edge.inference.tiles import cut_tile, window_round
from edge.inference.views import strip_size
from edge.inference.weighing import Reviewed, weighed
from edge.kinds import MODEL_KINDS, VESSEL
from edge.messages.picture import Picture

LOWEST_CANDIDATE_SCORE, _MOST_CANDIDATES = 0.05, 48
# A box of this score may soon be a track, so it is judged before anything else is done.
_PRESSING_SCORE = 0.4
# It has seen no real thermal vessel. It takes a small grey one for surf, and a warm quay for a
# ship. So in a grey picture it judges only boxes of this size, and raises no score.
_LEAST_COLOURLESS_PX = 48
# An object is looked at a few times while its verdict is close, and then ever more seldom.
_CLOSE_ODDS, _LOOKS_TO_SETTLE = 1.5, 3
_SOONEST_AGAIN_S, _SETTLED_AGAIN_S, _LATEST_AGAIN_S = 0.35, 4.0, 20.0
# The sweep shows the horizon in tiles of this many of the strip's pixels, one now and then.
_SWEEP_TILE_PX, _SWEEP_STEP, _SWEEP_EVERY_S = 76, 0.75, 1.9
_WORTH_A_LOOK, _SURE_ALONE = 0.6, 0.6


class Question(NamedTuple):
    tile: Pixels
    window: Floats
    time_s: float
    candidate: Candidate | None  # None for a tile of the sweep
    box: Floats | None
    urgency: float


class Review:
    def __init__(self, weighing: Weighing, patient: bool = True) -> None:
        """If `patient`, a weak box must show twice to earn a look: a wave's crest does not last.

        If not, a box is also looked at again as soon as the detector draws it differently.
        """
        self._weighing, self._patient = weighing, patient
        self._candidates = Candidates()
        self._seen: list[Candidate] = []
        self._followed = self._others = NOTHING
        self._colourless = False
        self._sweep_finds: list[Floats] = []
        self._sweep_x, self._swept_s = 0.0, -np.inf

    def follow(self, picture: Picture, found: Found, time_s: float) -> None:
        """Take in a search's boxes, which come strongest first."""
        # The second look knows only vessels. It has nothing to say of a person or an obstacle.
        eligible = (found.scores > LOWEST_CANDIDATE_SCORE) & (found.kinds < len(MODEL_KINDS))
        self._colourless = is_colourless(picture)
        if self._colourless:
            eligible &= geometry.sizes(found.boxes).max(axis=1) >= _LEAST_COLOURLESS_PX
        rows = np.flatnonzero(eligible)[:_MOST_CANDIDATES]
        self._followed, self._others = found.only(rows), found.without(rows)
        self._seen = self._candidates.follow(picture, *self._followed[:2], time_s)
        for box in self._sweep_finds:
            self._adopt(picture, box, time_s)
        self._sweep_finds = []

    def _adopt(self, picture: Picture, box: Floats, time_s: float) -> None:
        boxes = geometry.clip(box[None], picture.width, picture.height)
        known = np.reshape([each.box for each in self._candidates.kept], (-1, 4))
        if geometry.sizes(boxes).min() > 2 and (geometry.share_inside(boxes, known) < 0.3).all():
            self._candidates.kept.append(
                Candidate(
                    box=boxes[0],
                    score=LOWEST_CANDIDATE_SCORE,
                    usual_score=LOWEST_CANDIDATE_SCORE,
                    patch=patches(picture, boxes)[0],
                    seen_s=time_s,
                    swept=True,
                )
            )

    def _swept(self) -> list[Candidate]:
        return [candidate for candidate in self._candidates.kept if candidate.swept]

    def _urgency(self, candidate: Candidate, time_s: float) -> float:
        """From 1 up it is pressing, under that it can wait for spare time, and 0 is not due."""
        pressing = candidate.score > _PRESSING_SCORE
        if candidate.swept:  # nothing else keeps it in sight
            return 1.0
        if not candidate.looks:
            if pressing:
                return 2 + candidate.score
            return candidate.score * (candidate.sightings > 1 or not self._patient)
        matters = max(candidate.score, candidate.weighed_score(self._weighing))
        redrawn = candidate.differs_from_last_look(candidate.sides)
        if redrawn and not self._patient and matters > _PRESSING_SCORE:
            return 1 + matters
        close = abs(candidate.verdict(self._weighing)) < _CLOSE_ODDS
        changed = candidate.resized or candidate.reshaping > 1
        unsettled = (close and candidate.looks < _LOOKS_TO_SETTLE) or changed
        waited_s = time_s - candidate.looked_s
        if unsettled and matters > _PRESSING_SCORE:
            return (1 + matters / 2) * (waited_s > _SOONEST_AGAIN_S)
        overdue = waited_s / min(_SETTLED_AGAIN_S * candidate.looks, _LATEST_AGAIN_S)
        # However busy the scene, no verdict on a strong box stands for ever.
        return min(0.2 * matters * overdue, 1.2) * (overdue > 1)

    def _sweep_window(self, picture: Picture, line: Horizon, strip_scale: float) -> Floats:
        side = _SWEEP_TILE_PX * strip_scale
        x = min(self._sweep_x, picture.width - side)
        self._sweep_x = x + _SWEEP_STEP * side if x + side < picture.width else 0.0
        y = float(line.y_at(np.array(x + side / 2))) - side / 2
        return np.array([x, y, x + side, y + side])

    def questions(
        self, picture: Picture, time_s: float, line: Horizon | None, pressing: int, spare: int
    ) -> list[Question]:
        """Up to `pressing` in all, of which only the first `spare` may be ones that can wait."""
        ranked = [(self._urgency(each, time_s), each) for each in self._seen + self._swept()]
        ranked.sort(key=lambda pair: -pair[0])
        asked: list[Question] = []
        for urgency, candidate in ranked:
            if urgency > 0 and len(asked) < (pressing if urgency >= 1 else spare):
                window = window_round(candidate.box)
                tile = cut_tile(picture, window, candidate.box)
                asked.append(Question(tile, window, time_s, candidate, candidate.box, urgency))
        sweep_due = time_s - self._swept_s > _SWEEP_EVERY_S and not self._colourless
        if line and sweep_due and len(asked) < spare:
            self._swept_s = time_s
            window = self._sweep_window(picture, line, picture.width / strip_size(picture.width)[0])
            asked.append(Question(cut_tile(picture, window), window, time_s, None, None, 0.0))
        return asked

    def hear(self, question: Question, opinion: Opinion) -> None:
        candidate = question.candidate
        if candidate is None or question.box is None:
            if opinion.likeliest_chance > _WORTH_A_LOOK:
                self._sweep_finds.append(opinion.likeliest_box)
            return
        candidate.hear(opinion, question.box, question.time_s)
        if candidate.swept and candidate in self._candidates.kept:
            candidate.box, candidate.correction = opinion.box, np.zeros(4)
            candidate.seen_s = question.time_s
            if (
                candidate.weighed_score(self._weighing) < _SURE_ALONE
                or not geometry.usable(opinion.box[None])[0]
            ):
                self._candidates.kept.remove(candidate)

    def result(self, picture: Picture) -> Reviewed:
        """The last search's boxes, in the light of every answer so far."""
        swept = [candidate for candidate in self._swept() if candidate.looks]
        finds = Found(
            boxes=np.reshape([candidate.box for candidate in swept], (-1, 4)),
            scores=np.full(len(swept), LOWEST_CANDIDATE_SCORE),
            kinds=np.full(len(swept), VESSEL),
        )
        found = joined([self._followed, finds, self._others])
        reviewed = weighed(found, self._seen + swept, self._weighing, picture.box)
        if self._colourless:
            np.minimum(reviewed.found.scores, reviewed.detector_scores, out=reviewed.found.scores)
        return reviewed
