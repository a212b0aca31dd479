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
from tools.training.data.weather import any_weather, monochrome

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
_HARBOURS = {"split_harbour": 0.75, "windsurfers": 0.25}
_VESSEL_FREE = {
    "open_sea": 0.2,
    "bridges": 0.27,
    "coasts": 0.22,
    "towers": 0.12,
    "pond": 0.08,
    "streets": 0.08,
    "thermal_surf": 0.03,
}
_CLUTTERED_WATER = {
    "open_sea": 0.27,
    "bridges": 0.25,
    "coasts": 0.22,
    "pond": 0.1,
    "thermal_surf": 0.16,
}
_UNLABELLED = {"ship_photos": 0.33, "web_boats": 0.3, "dusk_boats": 0.12, "fog": 0.15, "birds": 0.1}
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


def harbour_view(rng: Chance, library: Library, size: Size) -> Sample:
    side = log_uniform(rng, 16, 220 if size == STRIP else 400)
    return _photo(rng, library, _HARBOURS).round_vessel(rng, size, side)


def middling(rng: Chance, library: Library, size: Size) -> Sample:
    """A vessel that fills much of the strip, which must not be taken for several."""
    return _photo(rng, library, _CLOSE_UPS).round_vessel(rng, size, log_uniform(rng, 60, 330))


def _view(rng: Chance, photo: Photo, size: Size) -> Sample:
    scale = log_uniform(rng, 1.0, 2.6 if size == STRIP else 1.6) * size[0] / photo.size[0]
    if rng.random() < 0.6:
        scale *= max(1.0, photo.size[0] / 1000)
    point = np.array([rng.random(), rng.normal(0.5, 0.17)])
    return photo.window(size, np.full(2, scale), point, np.full(2, 0.5))


def _side_by_side(rng: Chance, library: Library, size: Size, sets: dict[str, float]) -> Sample:
    """Whole photographs made small: far vessels and shores in their real surroundings."""
    scene = Sample.blank(*size)
    x = 0
    while x < size[0]:
        height = STRIP[1] // pick(rng, (1, 1, 2))
        width = int(height * rng.uniform(1.1, 1.9))
        width = size[0] - x if size[0] - x < 1.4 * width else width
        for y in range(0, size[1], height):
            photo = _photo(rng, library, sets)
            scale = log_uniform(rng, 1, 1.5) * width / photo.size[0]
            scene.place(photo.anywhere(rng, (width, height), scale), x, y)
        x += width
    return scene


def vessel_free(rng: Chance, library: Library, size: Size) -> Sample:
    return _view(rng, _photo(rng, library, _VESSEL_FREE), size)


def among_clutter(rng: Chance, library: Library, size: Size) -> Sample:
    """Vessels pasted on vessel-free pictures, so that no kind of picture can be taken for empty."""
    photo = _photo(rng, library, _CLUTTERED_WATER)
    scene = photo.round_shore(rng, size, log_uniform(rng, 1.0, 2.2) * size[0] / photo.size[0])
    pasting.float_fleet(rng, library, scene, int(rng.integers(1, 4)), 130)
    if photo.still.set_name == "thermal_surf":
        scene.image = monochrome(rng, scene.image)
    return scene


def shrunk(rng: Chance, library: Library, size: Size) -> Sample:
    return _side_by_side(rng, library, size, _HARBOURS | _VESSEL_FREE)


def unlabelled(rng: Chance, library: Library, size: Size) -> Sample:
    if rng.random() < 0.5:
        clutter = {name: share / 2 for name, share in _VESSEL_FREE.items()}
        return _side_by_side(rng, library, size, _UNLABELLED | clutter)
    return _view(rng, _photo(rng, library, _UNLABELLED), size)


_EITHER_SIZE: dict[Maker, float] = {
    real_shore: 0.14,
    harbour_view: 0.18,
    vessel_free: 0.16,
    among_clutter: 0.16,
    shrunk: 0.12,
}
_MIXES: dict[Size, dict[Maker, float]] = {
    STRIP: {
        **_EITHER_SIZE,
        composed: 0.2,
        camera_view: 0.27,
        mosaic: 0.2,
        middling: 0.07,
        close_up: 0.03,
        rough_sea: 0.03,
        simulated: 0.035,
    },
    FRAME: {
        **_EITHER_SIZE,
        composed: 0.1,
        camera_view: 0.17,
        mosaic: 0.04,
        close_up: 0.43,
        rough_sea: 0.05,
        simulated: 0.05,
    },
}
_UNLABELLED_SHARE, _MONOCHROME_SHARE = 0.2, 1 / 8


def augmented(rng: Chance, scene: Sample) -> Sample:
    if rng.random() < 0.5:
        scene = scene.mirrored()
    if rng.random() < 0.3:
        scene = scene.rolled(rng.normal(0, 2.5 if scene.size == STRIP else 16))
    if rng.random() < (0.06 if scene.size == STRIP else 0.2):
        coasts.add_own_structure(rng, scene)
    scene.image = any_weather(rng, scene.image)
    if rng.random() < _MONOCHROME_SHARE:
        scene.image = monochrome(rng, scene.image)
    return scene


def make_sample(library: Library, rng: Chance, size: Size) -> Sample:
    return augmented(rng, pick_weighted(rng, _MIXES[size])(rng, library, size))


def make_taught_sample(library: Library, rng: Chance, size: Size) -> Sample:
    """For a detector with a teacher, which can learn from pictures that have no labels too."""
    if rng.random() < _UNLABELLED_SHARE:
        return augmented(rng, unlabelled(rng, library, size))
    return make_sample(library, rng, size)
