"""Everything that training samples are made from, loaded once."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Pixels
from tools.training.data.cutouts import load_cutouts
from tools.training.data.photos import Photo
from tools.training.data.stills import (
    CAMERA_SETS,
    CLOSE_UP_SETS,
    MORE_LABELLED_SETS,
    UNLABELLED_SETS,
    VESSEL_FREE_SETS,
    Still,
    load_yolo_set,
)
from tools.training.data.teacher import add_missing_boats
from tools.training.data.water import DRY_SETS, drawn_mask
from tools.training.progress import shown

_MODEL_LABELS = Path(__file__).parent.parent / "model_labels"
TEACHER_FILE, WATER_FILE = _MODEL_LABELS / "boats.json", _MODEL_LABELS / "water.npz"
OUTLINE_FILE, FAR_BOATS_FILE = _MODEL_LABELS / "outlines.npz", _MODEL_LABELS / "far_boats.json"
CLUTTER_WATER_FILE = _MODEL_LABELS / "clutter_water.npz"
_LEAST_TEXTURE_ROWS = 36
_Boxes = dict[str, list[list[float]]]


@dataclass
class Library:
    photos: dict[str, list[Photo]] = field(default_factory=dict)
    cutouts: list[tuple[Pixels, int]] = field(default_factory=list)  # BGRA, and kind bits
    seas: list[Pixels] = field(default_factory=list)  # water and nothing else
    backdrops: list[Pixels] = field(default_factory=list)  # real sky and shore, with no boat


def _harvest(photo: Photo, library: Library) -> None:
    """Take the open water below every boat in a picture, and what lies above them all."""
    boxes = np.vstack([photo.still.boxes, photo.still.doubtful])
    wet = (photo.water[..., 0] > 0).mean(axis=1)
    # Black bars count as dry, so look only at the rows between them.
    last = int(photo.content[3] * len(wet)) - 2
    dry_rows = np.flatnonzero(wet[:last] < 0.9)
    top = max((dry_rows.max(initial=0) + 3) / len(wet), boxes[:, 3].max(initial=0) + 0.04)
    if len(sea := photo.region(top, 1)) >= _LEAST_TEXTURE_ROWS:
        library.seas.append(sea)
    first_wet = np.flatnonzero(wet > 0.2).min(initial=len(wet)) / len(wet)
    backdrop = photo.region(0, min(first_wet, boxes[:, 1].min(initial=1) - 0.02))
    if len(backdrop) >= 2 * _LEAST_TEXTURE_ROWS:
        library.backdrops.append(backdrop)


def _excuse_boats_ashore(still: Still, wetness: Pixels) -> None:
    """A hull in a boatyard, half behind trees, would teach that any clutter is a vessel."""
    near_water = cv2.dilate(wetness, np.ones((3, 3), np.uint8))
    feet = np.column_stack([geometry.centres(still.boxes)[:, 0], still.boxes[:, 3]])
    columns, rows = (feet.clip(0, 0.999) * wetness.shape[::-1]).astype(int).T
    ashore = near_water[rows, columns] < 100
    still.doubtful = np.vstack([still.doubtful, still.boxes[ashore]])
    still.boxes, still.kinds = still.boxes[~ashore], still.kinds[~ashore]


@cache
def _model_labels() -> tuple[_Boxes, dict[str, Pixels], _Boxes]:
    teacher, far_boats = (json.loads(path.read_text()) for path in (TEACHER_FILE, FAR_BOATS_FILE))
    return teacher, {**np.load(WATER_FILE), **np.load(CLUTTER_WATER_FILE)}, far_boats


def _completed_set(folder: Path, held_out: bool) -> list[Still]:
    teacher, wetness, far_boats = _model_labels()
    stills = [still for still in load_yolo_set(folder) if still.held_out == held_out]
    for still in stills:
        add_missing_boats(still, teacher.get(still.key, []))
        still.doubtful = np.vstack([still.doubtful, *far_boats.get(still.key, [])])
        if folder.name == "livecams":
            _excuse_boats_ashore(still, wetness[still.key])
    return stills


def held_out_stills(stills_folder: Path, sets: tuple[str, ...] = CAMERA_SETS) -> list[Still]:
    return [still for name in sets for still in _completed_set(stills_folder / name, True)]


def _read(photos: list[Photo]) -> None:
    """Now, so that the processes which make batches share one copy."""
    with ThreadPoolExecutor() as readers:
        list(readers.map(lambda photo: photo.levels, photos))


def load_library(stills_folder: Path) -> Library:
    library, wetness = Library(), _model_labels()[1]
    for name in shown(
        (*CAMERA_SETS, *CLOSE_UP_SETS, *DRY_SETS, "waterline", "scenery_sea"), "Reading"
    ):
        photos = []
        for still in _completed_set(stills_folder / name, False):
            mask = np.zeros((1, 1), np.uint8) if name in DRY_SETS else drawn_mask(still)
            exact = mask is not None
            photos.append(Photo(still, mask if exact else wetness[still.key], exact))
        _read(photos)
        if name in (*CLOSE_UP_SETS, "waterline", "scenery_sea"):
            for photo in photos:
                _harvest(photo, library)
        if photos:
            library.photos[name] = photos
    for name in (*MORE_LABELLED_SETS, *VESSEL_FREE_SETS, *UNLABELLED_SETS):
        stills = _completed_set(stills_folder / name, False)
        for still in stills if name in UNLABELLED_SETS else []:
            still.doubtful = np.array([[0.0, 0.0, 1.0, 1.0]])
        library.photos[name] = [Photo(still, wetness.get(still.key)) for still in stills]
        _read(library.photos[name])
    library.cutouts = load_cutouts(stills_folder, OUTLINE_FILE)
    return library
