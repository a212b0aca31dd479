"""Model-labelled far boats, which both the sets' own labels and DETR leave out.

A long run learns by heart that these are background, and then misses real boats like them. A
detector trained only briefly has not yet done so, and still points them out.
"""

import json
from pathlib import Path

import cv2
import numpy as np

from edge.geometry import boxes as geometry
from edge.inference.found import without_doubles
from edge.inference.models import Model, wetness_at_feet
from tools.training.data.stills import CLOSE_UP_SETS, load_yolo_set

# The webcams are labelled with care, so there its mistakes are worth teaching against.
_SETS = (*CLOSE_UP_SETS, "mardct", "waterline")
_LONGEST_PX, _DOUBTFUL_SCORE = 80, 0.3


def label_far_boats(stills_folder: Path, model: Model, out: Path) -> None:
    """Write `{picture: [box, ...]}`, in fractions. Many are wrong, so they are only excused."""
    labels = {}
    for still in (still for name in _SETS for still in load_yolo_set(stills_folder / name)):
        image = still.read()
        scale = np.clip(1100 / max(image.shape), 1, 1.7)
        size = [max(64, round(side * scale / 64) * 64) for side in image.shape[1::-1]]
        found, water = model.look(cv2.resize(image, size))
        far = geometry.sizes(found.boxes).max(axis=1) < _LONGEST_PX
        afloat = wetness_at_feet(water, found.boxes) > 0.5
        found = without_doubles(found.only(far & afloat & (found.scores > _DOUBTFUL_SCORE)))
        boxes = geometry.clip(found.boxes / np.tile(size, 2), 1, 1)
        new = (geometry.share_inside(boxes, still.boxes) < 0.5).all(axis=1)
        if new.any():
            labels[still.key] = boxes[new].round(3).tolist()
    out.write_text(json.dumps(labels, separators=(",", ":")))
