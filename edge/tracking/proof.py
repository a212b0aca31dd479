"""When a track has earned an identity, and what the second look has made of it."""

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Mask
from edge.geometry.horizon import Horizon
from edge.messages.tracks import Verdict
from edge.tracking.settings import TrackerSettings
from edge.tracking.table import TrackTable

# A box that scores this much is believed at once, wherever it lies.
_BEYOND_A_CREST = 0.85
_CONFIRMED, _DOUBTED = int(Verdict.CONFIRMED), int(Verdict.DOUBTED)


def confirmed(judgements: Floats) -> Mask:
    return np.asarray(judgements >= 0)


def verdicts(judgements: Floats) -> Ints:
    return np.where(judgements < 0, _DOUBTED, confirmed(judgements) * _CONFIRMED)


def add_proof(
    table: TrackTable, rows: Ints, scores: Floats, waterline: Horizon | None,
    settings: TrackerSettings,
) -> Mask:  # fmt: skip
    """Count a detection for each of these unproven tracks. Gives which are now proven."""
    assert settings.proof is not None
    doubt = settings.doubt_score
    evidence = np.log(scores / (1.001 - scores) * (1 - doubt) / doubt + 1e-9)
    vouched = confirmed(table.judgement[rows])
    table.proof[rows] += np.where(vouched, np.maximum(evidence, settings.proof), evidence)
    proven: Mask = table.proof[rows] >= settings.proof
    if waterline:
        # A vessel nearly always stands up through the waterline. A wave crest does not, nor last.
        boxes = table.boxes[rows]
        awash = boxes[:, 1] > waterline.y_at(geometry.centres(boxes)[:, 0])
        brief = table.detected_s[rows] - table.born_s[rows] < settings.crest_s
        proven &= ~(awash & brief & (table.scores[rows] < _BEYOND_A_CREST)) | vouched
    return proven
