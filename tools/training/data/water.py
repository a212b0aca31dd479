"""Model-labelled water maps: by a probe on DINOv2, fitted to places known wet or dry, and then by
a detector that has learned from those."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from edge.geometry.arrays import Floats, Pixels
from edge.inference.models import Model
from tools.training.data.stills import CLOSE_UP_SETS, Still, load_yolo_set
from tools.training.foundation import PATCH, Foundation

DRY_SETS = ("scenery_buildings", "scenery_forest", "scenery_mountain")
# Patches along the longer side of each set's pictures.
_PATCHES = {"livecams": 32, "coral": 28, "waterline": 18, "mardct": 16, "distant_ships": 20}
_PATCHES |= dict.fromkeys(CLOSE_UP_SETS, 15) | dict.fromkeys((*DRY_SETS, "scenery_sea"), 10)
_DRY_PICTURES = 120
_CLUTTER_SETS, _CLUTTER_SIZE = ("open_sea", "bridges", "coasts", "pond", "thermal_surf"), (384, 256)


def drawn_mask(still: Still) -> Pixels | None:
    """The set's own water mask for this picture, if it has one."""
    path = still.path.parent.parent / "water" / f"{still.path.stem}.png"
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) if path.exists() else None


def _known(still: Still, rows: int, columns: int) -> Floats:
    """1 where a patch is surely water, 0 where it surely is not, and NaN elsewhere."""
    if (mask := drawn_mask(still)) is not None:
        return cv2.resize((mask > 0) * 1.0, (columns, rows), interpolation=cv2.INTER_AREA)
    known = np.full((rows, columns), 0.0 if still.set_name in DRY_SETS else np.nan)
    y, x = np.meshgrid((np.arange(rows) + 0.5) / rows, (np.arange(columns) + 0.5) / columns)
    y, x = y.T, x.T
    for left, top, right, bottom in still.boxes:
        across = abs(x - (left + right) / 2) < max(0.35 * (right - left), 0.5 / columns)
        known[across & (y > bottom + 0.5 / rows) & (y < min(bottom + 2.5 / rows, 0.8))] = 1
        if still.set_name in CLOSE_UP_SETS and top > 0.25:
            known[0, ::3] = 0
    for left, top, right, bottom in still.boxes:
        inside = abs(x - (left + right) / 2) < 0.25 * (right - left)
        known[inside & (abs(y - 0.35 * top - 0.65 * bottom) < 0.2 * (bottom - top))] = 0
    return known


def _fit_probe(features: Tensor, wet: Tensor) -> nn.Linear:
    probe = nn.Linear(features.shape[1], 1)
    optimiser = torch.optim.AdamW(probe.parameters(), 2e-3, weight_decay=0.1)
    for _ in range(1500):
        batch = torch.randint(len(wet), (1024,))
        logits = probe(features[batch].float())[:, 0]
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.binary_cross_entropy_with_logits(logits, wet[batch]))
        optimiser.step()
    return probe


def label_water(stills_folder: Path, out: Path) -> None:
    """Write one small map of the chance of water, 0 to 255, for each picture."""
    model = Foundation()
    features, known_features, known_wet = {}, [], []
    for name, patches in _PATCHES.items():
        stills = load_yolo_set(stills_folder / name)
        for still in stills[:_DRY_PICTURES] if name in DRY_SETS else stills:
            image = still.read()
            rows, columns = (max(2, round(n * patches / max(image.shape))) for n in image.shape[:2])
            size = (columns * PATCH, rows * PATCH)
            pixels = torch.from_numpy(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
            tokens = model(pixels[None], PATCH)
            features[still.key] = tokens[0, 1:].reshape(rows, columns, -1)
            known = torch.from_numpy(_known(still, rows, columns)).float()
            known_features.append(features[still.key][~known.isnan()])
            known_wet.append(known[~known.isnan()])
    probe = _fit_probe(torch.cat(known_features), torch.cat(known_wet)).requires_grad_(False)
    maps = {key: probe(grid.float())[..., 0].sigmoid() * 255 for key, grid in features.items()}
    np.savez_compressed(out, **{key: grid.byte().numpy() for key, grid in maps.items()})


def label_clutter_water(stills_folder: Path, detector: Model, out: Path) -> None:
    """The same for vessel-free pictures, in three levels: dry, unknown and wet."""
    maps = {}
    for still in (still for name in _CLUTTER_SETS for still in load_yolo_set(stills_folder / name)):
        water = detector.look(cv2.resize(still.read(), _CLUTTER_SIZE, interpolation=cv2.INTER_AREA))
        maps[still.key] = (127 * np.digitize(water[1], (0.1, 0.85))).astype(np.uint8)
    np.savez_compressed(out, allow_pickle=False, **maps)
