"""The mix of samples that a detector is trained on."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tools.training.data import coasts, pasting
from tools.training.data.chance import Chance, log_uniform, pick, pick_weighted
from tools.training.data.library import Library
from tools.training.data.photos import Photo
from tools.training.data.renders import rendered
from tools.training.data.sample import Sample
from tools.training.data.weather import any_weather

Size: TypeAlias = tuple[int, int]
Maker: TypeAlias = Callable[[Chance, Library, Size], Sample]

# The two views the appliance takes: a piece of the horizon strip, and a whole frame shrunk.
STRIP, FRAME = (384, 128), (384, 256)
_CAMERAS = {"livecams": 0.64, "coral": 0.18, "mardct": 0.18}
_CLOSE_UPS = {
    "small_craft": 0.45,
    "work_boats": 0.2,
    "ships": 0.15,
    "ship_types": 0.17,
    "boats": 0.03,
}
_SCENERY = {
    "scenery_buildings": 0.4,
    "scenery_sea": 0.4,
    "scenery_mountain": 0.1,
    "scenery_forest": 0.1,
}


def _photo(rng: Chance, library: Library, sets: dict[str, float]) -> Photo:
    return pick(rng, library.photos[pick_weighted(rng, sets)])


def composed(rng: Chance, library: Library, size: Size) -> Sample:
    scene, row = coasts.compose_coast(rng, library, size)
    for _ in range(rng.integers(3)):
        foot = np.array([rng.uniform(0, size[0]), row - rng.uniform(-1, 4)])
        pasting.paste_decoy(rng, library, scene, foot)
    pasting.float_fleet(rng, library, scene, int(rng.integers(8)), 0.8 * size[1] + 60)
    return scene


def real_shore(rng: Chance, library: Library, size: Size) -> Sample:
    """Pasted vessels off a real shore, seen from the water."""
    photo = _photo(rng, library, {"waterline": 0.7, "livecams": 0.2, "coral": 0.1})
    scene = photo.round_shore(rng, size, log_uniform(rng, 0.6, 2.2 if size == STRIP else 0.9))
    pasting.float_fleet(rng, library, scene, int(rng.integers(5)), 130)
    return scene


def camera_view(rng: Chance, library: Library, size: Size) -> Sample:
    photo = _photo(rng, library, _CAMERAS)
    if rng.random() < 0.15:
        scene = photo.anywhere(rng, size, log_uniform(rng, 0.3, 1.3))
    else:
        scene = photo.round_vessel(rng, size, log_uniform(rng, 14, 130))
    if rng.random() < 0.4:
        pasting.float_fleet(rng, library, scene, int(rng.integers(1, 4)), 100)
    return scene


def close_up(rng: Chance, library: Library, size: Size) -> Sample:
    side = log_uniform(rng, 0.3, 1.4) * size[0]
    return _photo(rng, library, _CLOSE_UPS).round_vessel(rng, size, side)


def mosaic(rng: Chance, library: Library, size: Size) -> Sample:
    """Small copies of close-ups, so that far vessels have real edges and real surroundings."""
    scene, x = Sample.blank(*size), 0
    while x < size[0]:
        rows = int(pick(rng, (1, 1, 2, 2, 3))) * size[1] // STRIP[1]
        height = size[1] // rows
        width = int(height * rng.uniform(1.2, 1.9))
        width = size[0] - x if size[0] - x < 1.4 * width else width
        for row in range(rows):
            tile = width, height if row + 1 < rows else size[1] - row * height
            if rng.random() < 0.25:
                part = _photo(rng, library, _SCENERY).anywhere(rng, tile, rng.uniform(0.4, 1))
            else:
                side = log_uniform(rng, 16, 0.8 * width)
                part = _photo(rng, library, _CLOSE_UPS).round_vessel(rng, tile, side)
            scene.place(part, x, row * height)
        x += width
    return scene


def rough_sea(rng: Chance, library: Library, size: Size) -> Sample:
    scene = _photo(rng, library, {"scenery_sea": 1}).round_shore(rng, size, 1)
    pasting.float_fleet(rng, library, scene, int(rng.integers(3)), 100)
    return scene


def simulated(rng: Chance, _: Library, size: Size) -> Sample:
    return rendered(rng, size, whole_frame=size == FRAME)


_MIXES: dict[Size, dict[Maker, float]] = {
    STRIP: {
        composed: 0.33,
        real_shore: 0.14,
        camera_view: 0.27,
        mosaic: 0.2,
        close_up: 0.03,
        rough_sea: 0.03,
        simulated: 0.05,
    },
    FRAME: {
        composed: 0.17,
        real_shore: 0.14,
        camera_view: 0.17,
        mosaic: 0.04,
        close_up: 0.43,
        rough_sea: 0.05,
        simulated: 0.07,
    },
}


def augmented(rng: Chance, scene: Sample) -> Sample:
    if rng.random() < 0.5:
        scene = scene.mirrored()
    if rng.random() < 0.3:
        scene = scene.rolled(rng.normal(0, 2.5 if scene.size == STRIP else 16))
    if rng.random() < (0.06 if scene.size == STRIP else 0.2):
        coasts.add_own_structure(rng, scene)
    scene.image = any_weather(rng, scene.image)
    return scene


def make_sample(library: Library, rng: Chance, size: Size) -> Sample:
    return augmented(rng, pick_weighted(rng, _MIXES[size])(rng, library, size))
