"""What callers hand the tracker, checked and put in one form."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Pixels
from edge.kinds import KINDS
from edge.messages.picture import Picture

MOST_DETECTIONS = 2000
_SMALLEST_BOX = np.array([0, 0, 0.01, 0.01])


class Candidates(NamedTuple):
    """The usable detections, the surest first."""

    boxes: Floats
    scores: Floats
    kinds: Ints
    embeddings: Floats | None
    judged: Floats | None  # the second look's log-odds of a vessel, or NaN


def candidates(
    boxes: ArrayLike,
    scores: ArrayLike | None,
    kinds: ArrayLike | None,
    embeddings: ArrayLike | None,
    judged: ArrayLike | None,
    lowest_score: float,
) -> Candidates:
    rows = np.asarray(boxes, float)
    if rows.size and (rows.ndim != 2 or rows.shape[1] != 4):
        raise ValueError(
            f"boxes must be rows of left, top, right, bottom, not of shape {rows.shape}"
        )
    rows = rows.reshape(-1, 4)
    chances = np.ones(len(rows)) if scores is None else np.asarray(scores, float)
    numbers = np.zeros(len(rows), int) if kinds is None else np.asarray(kinds, int)
    odds = None if judged is None else np.asarray(judged, float)
    vectors: Floats | None
    vectors = None if embeddings is None or not len(rows) else np.asarray(embeddings, np.float32)
    if not chances.shape == numbers.shape == (len(rows),):
        raise ValueError(f"there must be one score and one kind for each of the {len(rows)} boxes")
    if odds is not None and odds.shape != (len(rows),):
        raise ValueError(f"judged must have a number for each of the {len(rows)} boxes")
    if kinds is not None and ((numbers < 0) | (numbers >= len(KINDS))).any():
        raise ValueError(f"kinds must be from 0 to {len(KINDS) - 1}")
    if vectors is not None and (vectors.ndim != 2 or len(vectors) != len(rows)):
        raise ValueError(f"there must be one embedding for each of the {len(rows)} boxes")
    sound = geometry.usable(rows - _SMALLEST_BOX)
    kept = (sound & (chances >= lowest_score)).nonzero()[0]
    if len(kept) > MOST_DETECTIONS:
        raise ValueError(f"{len(kept)} boxes in one frame; the limit is {MOST_DETECTIONS}")
    kept = kept[(-chances[kept]).argsort(kind="stable")]
    if vectors is not None:
        lengths = np.linalg.norm(vectors[kept], axis=1, keepdims=True)
        vectors = vectors[kept] / np.where((lengths > 0) & (lengths < np.inf), lengths, np.nan)
    return Candidates(
        boxes=rows.take(kept, axis=0),
        scores=np.minimum(chances[kept], 1),
        kinds=numbers[kept],
        embeddings=vectors,
        judged=None if odds is None else odds[kept],
    )


def camera_transform(motion: ArrayLike) -> Floats | None:
    """As 3x3, or None if it is nothing that a camera could do between two frames."""
    given, matrix = np.asarray(motion, float), np.eye(3)
    if given.shape not in ((2, 3), (3, 3)):
        raise ValueError(f"motion must be a 2x3 or 3x3 matrix, not of shape {given.shape}")
    matrix[: len(given)] = given
    (a, b, _), (c, d, _), (e, f, g) = matrix.tolist()
    sound = np.abs(matrix).max() < 1e5 and max(abs(e), abs(f)) < 1e-3 and 0.5 < g < 2
    return matrix if sound and 0.25 < a * d - b * c < 4 else None


def motion_error(sigma_px: ArrayLike) -> Floats:
    """NaN counts as no error."""
    return np.asarray(np.minimum(np.fmax(sigma_px, 0.0), 1e4))


def as_picture(image: Picture | Pixels) -> Picture:
    if isinstance(image, Picture):
        return image
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        raise ValueError("image must be 8-bit grey or BGR")
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    # The tracker looks at brightness alone.
    return Picture(grey, grey[::2, ::2], grey[::2, ::2])
