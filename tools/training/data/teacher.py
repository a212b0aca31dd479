"""Model-labelled boats for the sets whose own labels leave some out."""

import json
from pathlib import Path

import cv2
import numpy as np
import torch

from edge.geometry import boxes as geometry
from tools.training.data.stills import ANY_VESSEL, Still, load_yolo_set
from tools.training.networks.blocks import normalise

TEACHER = "facebook/detr-resnet-50"
# The longer side at which the teacher sees each set.
_SIDES = {
    "small_craft": 512,
    "waterline": 512,
    "mardct": 448,
    "distant_ships": 800,
    "scenery_sea": 224,
    "ship_types": 320,
    "ships": 320,
    "boats": 320,
    "work_boats": 352,
}
_DOUBTFUL_SCORE, _SURE_SCORE = 0.3, 0.93


@torch.inference_mode()
def label_boats(stills_folder: Path, out: Path) -> None:
    """Write `{picture: [[left, top, right, bottom, score], ...]}`, in fractions of the picture."""
    from transformers import AutoModelForObjectDetection

    model = AutoModelForObjectDetection.from_pretrained(TEACHER).eval()
    model = model.to(torch.bfloat16, memory_format=torch.channels_last)
    boat = model.config.label2id["boat"]
    found = {}
    for name, side in _SIDES.items():
        for still in load_yolo_set(stills_folder / name):
            image = still.read()
            scale = side / max(image.shape)
            width, height = (max(32, round(n * scale / 32) * 32) for n in image.shape[1::-1])
            pixels = torch.from_numpy(cv2.resize(image, (width, height)))[None]
            answer = model(pixel_values=normalise(pixels).bfloat16())
            scores = answer.logits[0].float().softmax(-1)[:, boat].numpy()
            boxes = geometry.clip(geometry.from_centres(answer.pred_boxes[0].float().numpy()), 1, 1)
            rows = np.column_stack([boxes, scores])[scores > _DOUBTFUL_SCORE]
            found[still.key] = rows.astype(float).round(3).tolist()
        out.write_text(json.dumps(found, separators=(",", ":")))


def add_missing_boats(still: Still, found: list[list[float]]) -> None:
    """Adopt the teacher's sure boxes that have no label, and excuse its unsure ones."""
    for row in sorted(found, key=lambda row: -row[4]):
        box = np.array([row[:4]])
        if (geometry.iou(box, still.boxes) > 0.5).any():
            continue
        touches_label = (geometry.share_inside(box, still.boxes) > 0.4).any() or (
            geometry.share_inside(still.boxes, box) > 0.6
        ).any()
        if row[4] > _SURE_SCORE and not touches_label:
            still.boxes = np.vstack([still.boxes, box])
            still.kinds = np.append(still.kinds, ANY_VESSEL)
        elif not (geometry.share_inside(box, still.boxes) > 0.8).any():
            still.doubtful = np.vstack([still.doubtful, box])
