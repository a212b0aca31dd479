"""From the second look's checkpoint to the two files that the appliance loads."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from edge.config.model_facts import Weighing
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Mask, Pixels
from edge.inference.models import Model, sigmoid
from edge.inference.review import LOWEST_CANDIDATE_SCORE
from edge.inference.second_look import SecondLook, belief, evidence
from edge.inference.tiles import cut_tile, window_round
from edge.messages.picture import Picture
from tools.training.data.recipe import FRAME
from tools.training.data.stills import Still
from tools.training.evaluation import COST_OF_A_MISS, RIGHT_IOU, logistic_fit, outcomes
from tools.training.progress import shown
from tools.training.second_look.export import export_second_look
from tools.training.second_look.network import SecondLookNetwork
from tools.training.train_detector import SampleMaker

_MOST_BOXES_A_PICTURE, _RANGE_TILES = 24, 96
# Of the true boxes that could start a track, the share that one look may doubt.
_TRUE_BOXES_DOUBTED, _STARTS_A_TRACK = 0.02, 0.6
# Of the unlabelled boxes that both models believe, about half are vessels or buoys after all.
_SHARE_REALLY_FALSE = 0.5


class _Trials(NamedTuple):
    """A row for each box that the detector proposed."""

    scores: Floats
    odds: Floats
    hits: Mask
    # In the box's own widths and heights: what the second look would move, and what it should.
    corrections: Floats
    errors: Floats


def _trials(second_look: SecondLook, detector: Model, stills: list[Still]) -> _Trials:
    rows = []
    for still, outcome in zip(
        shown(stills, "Second looks"), outcomes(detector, stills), strict=True
    ):
        picture, (boxes, scores, _) = Picture.from_bgr(still.read()), outcome.found
        hits, counted = outcome.judged(RIGHT_IOU)
        for row in np.flatnonzero(counted & (scores > LOWEST_CANDIDATE_SCORE))[
            :_MOST_BOXES_A_PICTURE
        ]:
            box, window = boxes[row], window_round(boxes[row])
            opinion = second_look.ask(cut_tile(picture, window, box), window)
            truth = (
                outcome.truth[geometry.iou(outcome.truth, box[None]).argmax()] if hits[row] else box
            )
            sides = np.tile(box[2:] - box[:2], 2)
            moves = (opinion.box - box) / sides, (truth - box) / sides
            rows.append((scores[row], opinion.odds, hits[row], *moves))
    return _Trials(*map(np.array, zip(*rows, strict=True)))


def fit_weighing(trials: _Trials) -> Weighing:
    columns = evidence(trials.scores, trials.odds)
    score = logistic_fit(columns, trials.hits, start=np.zeros(columns.shape[1]))
    score[-1] += np.log(COST_OF_A_MISS / _SHARE_REALLY_FALSE)
    strong = trials.hits & (np.maximum(trials.scores, sigmoid(columns @ score)) > _STARTS_A_TRACK)
    doubted_under = np.quantile(belief(trials.scores, trials.odds)[strong], _TRUE_BOXES_DOUBTED)
    gains = np.linspace(0, 1, 11)
    left_over = trials.errors[strong] - gains[:, None, None] * trials.corrections[strong]
    edge_gains = gains[np.abs(left_over).mean(axis=1).argmin(axis=0)]
    return Weighing(
        score=tuple(score.round(3).tolist()),
        doubted_under=round(float(doubted_under), 2),
        edge_gains=tuple(edge_gains.round(1).tolist()),
    )


def _sample_tiles(make_sample: SampleMaker, detector: Model) -> Iterator[Pixels]:
    """Round the detector's best box in each of many training samples, true or false."""
    rng = np.random.default_rng(0)
    while True:
        image = make_sample(rng, FRAME).image
        for box in detector.look(image)[0].boxes[:1]:
            yield cut_tile(Picture.from_bgr(image), window_round(box), box)


def ship_second_look(
    checkpoint: Path, detector: Model, make_sample: SampleMaker, held_out: list[Still], path: Path
) -> None:
    """It is weighed against `detector` on held-out pictures, with and without vessels."""
    tiles = list(islice(_sample_tiles(make_sample, detector), _RANGE_TILES))
    export_second_look(SecondLookNetwork.load(checkpoint), tiles, path)
    weighing = fit_weighing(_trials(SecondLook("openvino", path=path), detector, held_out))
    path.with_suffix(".json").write_bytes(msgspec.json.encode(weighing) + b"\n")
