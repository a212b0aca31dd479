"""Scoring a detector on labelled stills, and fitting its scores to the chance of being right."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from edge.config.model_facts import Calibration
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Mask, Pixels
from edge.geometry.masks import OwnStructure
from edge.inference.cells import STRIDES
from edge.inference.found import Found
from edge.inference.models import Model, sigmoid, wetness_at_feet
from edge.inference.search import Search
from edge.inference.second_look import SecondLook
from edge.inference.thorough import ThoroughSearch
from edge.messages.picture import Picture
from tools.training.data.stills import Still
from tools.training.progress import shown

RIGHT_IOU = 0.35
# Against a false box. A box that is right one time in three then scores a half.
COST_OF_A_MISS = 2.0


class Outcome(NamedTuple):
    """One picture's detections beside its labels, in pixels."""

    found: Found
    wetness: Floats
    truth: Floats
    doubtful: Floats

    def judged(self, least_iou: float) -> tuple[Mask, Mask]:
        """Which detections hit a label, and which count at all."""
        overlap, hits = (
            geometry.iou(self.truth, self.found.boxes),
            np.zeros(len(self.wetness), bool),
        )
        for column in np.argsort(-self.found.scores):
            if overlap[:, column].max(initial=0) >= least_iou:
                hits[column], overlap[overlap[:, column].argmax()] = True, 0
        excused = (geometry.share_inside(self.found.boxes, self.doubtful) > 0.5).any(axis=1)
        return hits, hits | ~excused


def outcomes(
    model: Model,
    stills: list[Still],
    alter: Callable[[Pixels], Pixels] = lambda image: image,
    second_look: SecondLook | None = None,
) -> list[Outcome]:
    """As `masthead detect` searches a frame."""
    results = []
    for still in shown(stills, "Scoring"):
        picture = Picture.from_bgr(alter(still.read()))
        everywhere = Search(model, OwnStructure([]), camera_height_m=math.inf)
        search = ThoroughSearch(everywhere, second_look)
        sighting, size = search.run(picture, 0), picture.box[[2, 3, 2, 3]]
        grid = cv2.resize(
            sighting.water, (picture.width // STRIDES[0], picture.height // STRIDES[0])
        )
        wetness = wetness_at_feet(grid, sighting.found.boxes)
        results.append(Outcome(sighting.found, wetness, still.boxes * size, still.doubtful * size))
    return results


def _pooled(results: list[Outcome], least_iou: float) -> tuple[Floats, Floats, Floats]:
    columns = []
    for result in results:
        hits, counted = result.judged(least_iou)
        columns.append(np.stack([result.found.scores, result.wetness, hits])[:, counted])
    scores, wetness, hits = np.hstack(columns)
    return scores, wetness, hits


def average_precisions(results: list[Outcome]) -> dict[str, float]:
    figures, wanted = {}, sum(len(result.truth) for result in results)
    for percent in (30, 50):
        scores, _, hits = _pooled(results, percent / 100)
        hits = hits[np.argsort(-scores)]
        precision = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
        figures[f"AP{percent}"] = round(float(precision @ hits) / max(wanted, 1), 3)
    return figures


def logistic_fit(features: Floats, hits: Floats | Mask, start: Floats) -> Floats:
    """By Newton's method, with weights drawn towards `start`."""
    weights = start
    for _ in range(25):
        chances = sigmoid(features @ weights)
        curvature = (features.T * chances * (1 - chances)) @ features + 2 * np.eye(len(start))
        slope = features.T @ (hits - chances) - 2 * (weights - start)
        weights = weights + np.linalg.solve(curvature, slope)
    return weights


def fit_calibration(results: list[Outcome]) -> Calibration:
    """Logistic regression on an uncalibrated model's results, drawn towards leaving it alone."""
    scores, wetness, hits = _pooled(results, RIGHT_IOU)
    features = np.column_stack([np.log(scores / (1.0001 - scores)), wetness, np.ones(len(hits))])
    weights = logistic_fit(features, hits, start=np.array([1.0, 0, 0]))
    weights += 0, -min(weights[1], 0), min(weights[1], 0) + np.log(COST_OF_A_MISS)
    return Calibration(1, *weights.round(3).tolist())
