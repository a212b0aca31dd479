"""Seeing at all, and seeing at night: simulated lights, real dark stills, and thermal counts."""

import itertools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from msgspec.structs import replace

from edge.capture.daylight import daylight_of
from edge.capture.recordings import image_paths, open_recording
from edge.config.camera import Camera
from edge.config.detector import Detector
from edge.config.settings import Config
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Pixels
from edge.geometry.masks import OwnStructure
from edge.inference.models import open_model
from edge.inference.search import Search
from edge.messages.detections import Detections
from edge.messages.frames import Frame
from edge.messages.motion import Motion
from edge.messages.picture import Picture
from edge.messages.tracks import Tracks
from edge.motion.image_quality import ImageQualityMeter
from edge.outputs.box_files import read_rows
from edge.simulation import scenarios
from edge.simulation.render import Renderer
from edge.simulation.talkers import Equipment
from tools.benchmarks import night_voyages as voyages
from tools.benchmarks.common import Figures, Options, masthead, percentile, share
from tools.benchmarks.night_stills import last_snapshot, watched
from tools.benchmarks.simulation_runner import simulate
from tools.training.data.stills import Still

_LEAST_LEAD_S = 45
_PASSAGE_S, _PASSAGES = 450, 16
# Model-labelled: the middle of each vessel in dusk_boats that shows a lamp, in picture fractions.
_LIT_VESSELS = {
    12: [(0.41, 0.6), (0.8, 0.58), (0.03, 0.6)],
    19: [(0.5, 0.72), (0.95, 0.7)],
    24: [(0.27, 0.52)],
    29: [(0.47, 0.63)],
    37: [(0.55, 0.58)],
    41: [(0.6, 0.42)],
    58: [(0.55, 0.42)],
}


def _sea_stills(options: Options) -> Path:
    return options.data / "stills/open_sea/images"


def _read(path: Path) -> Pixels:
    return Still(path).read()


def _encounters(trips: list[voyages.NightVoyage]) -> dict[str, object]:
    results = [voyages.encounter(trip, _LEAST_LEAD_S) for trip in trips]
    in_time = [result.lead_s >= _LEAST_LEAD_S for result in results]
    ashore = [hit for hit, trip in zip(in_time, trips, strict=True) if trip.voyage.coast]
    return {
        "vessels": len(trips),
        "alarmed 45 s ahead": sum(in_time),
        "of those off a lit coast": f"{sum(ashore)} of {len(ashore)}",
        "median lead s": percentile((result.lead_s for result in results), 50, 0),
        "sidelight right": share(right for result in results for right in result.colours_right),
        "sidelight wrong": share(false for result in results for false in result.colours_false),
        "missed seeds": [t.voyage.seed for t, hit in zip(trips, in_time, strict=True) if not hit],
    }


def collisions(options: Options) -> Figures:
    seeds = range(options.seed, options.seed + (10 if options.quick else 100))
    trips = [voyages.collision(seed, _sea_stills(options)) for seed in seeds]
    yield "simulated collision courses", _encounters(trips)


def _false_alarms(options: Options, coast: bool) -> dict[str, object]:
    seeds = range(options.seed, options.seed + (1 if options.quick else _PASSAGES))
    alarms, longest_list = set(), 0
    for seed in seeds:
        trip = voyages.passage(seed, _PASSAGE_S, coast, _sea_stills(options))
        for snapshot in trip.snapshots(sparing=True):
            alarms |= {(seed, alarm.id) for alarm in voyages.dangers(snapshot)}
            longest_list = max(longest_list, len(snapshot.targets))
    hours = len(seeds) * _PASSAGE_S / 3600
    return {
        "hours": hours,
        "false alarms an hour": round(len(alarms) / hours, 2),
        "most targets listed": longest_list,
        "seeds": sorted(seed for seed, _ in alarms),
    }


def at_sea(options: Options) -> Figures:
    yield "simulated passage at sea", _false_alarms(options, coast=False)


def off_a_coast(options: Options) -> Figures:
    yield "simulated passage off a lit coast", _false_alarms(options, coast=True)


def dark_stills(options: Options) -> Figures:
    paths = [path for path in image_paths(_sea_stills(options)) if Still(path).held_out]
    images = map(_read, image_paths(options.folder) if options.folder else paths)
    dark = [image for image in images if daylight_of(Picture.from_bgr(image)) != "day"]
    with_target = sum(bool(last_snapshot(image).targets) for image in dark)
    yield "real dark stills", {"pictures": len(dark), "with a target": with_target}


def lit_vessels(options: Options) -> Figures:
    found, lit = [], []
    for number, middles in _LIT_VESSELS.items():
        image = _read(options.data / f"stills/dusk_boats/images/{number:04}.jpg")
        targets = [target for target in last_snapshot(image).targets if target.box]
        boxes = np.reshape([target.box for target in targets], (-1, 4))
        for middle in np.multiply(middles, image.shape[1::-1]):
            reach_px = 0.03 * image.shape[1]
            on = ((boxes[:, :2] - reach_px < middle) & (middle < boxes[:, 2:] + reach_px)).all(1)
            found.append(on.any())
            lit.append(any(target.lights for target in itertools.compress(targets, on)))
    yield (
        "real lit vessels (model-labelled)",
        {"vessels": len(found), "found": int(sum(found)), "with their lights": sum(lit)},
    )
    clip = [p.bgr() for _, p in open_recording(str(options.data / "clips/night_canal.mp4"))]
    *_, last = watched(lambda time_s: clip[min(int(3 * time_s), len(clip) - 1)], 5)
    kinds = [target.kind for target in last.targets]
    yield "night_canal, with no vessel", {"targets": len(kinds), "lights": kinds.count("light")}


def _is_seen(search: Search, image: Pixels) -> bool:
    picture = Picture.from_bgr(image)
    found = search.run(picture, 0)
    size = picture.width, picture.height
    frame = Frame(1, 0, *size, offset=0, key=True, daylight=daylight_of(picture), camera_id="")
    motion = replace(Motion.unmeasured(frame, frame), waterline=found.waterline)
    grey = picture.luma.sampled((picture.width // 521).bit_length())
    quality = ImageQualityMeter(Camera()).measure(grey, motion, cast(Detections, found))
    return bool(quality and not quality.cause and quality.columns.count("seeing") >= 9)


def _covered(image: Pixels) -> Pixels:
    rows = round(0.65 * len(image))
    return np.vstack([np.full_like(image[:rows], 90), image[rows:]])


def seeing(options: Options) -> Figures:
    """Daylight views as they are, and spoilt. Each is judged from one frame."""
    model = open_model(Detector(), "onnxruntime", Config().cache_folder)
    spoilers: dict[str, Callable[[Pixels], Pixels]] = {
        "as they are": lambda image: image,
        "upside down": lambda image: image[::-1, ::-1].copy(),
        "top 65 % covered": _covered,
    }
    for name in ("open_sea", "waterline", "pond", "livecams", "coral"):
        paths = image_paths(options.data / "stills" / name / "images")
        images = map(_read, paths[1 :: len(paths) // 12][:12])
        by_day = [image for image in images if daylight_of(Picture.from_bgr(image)) == "day"]
        counts = {
            how: sum(_is_seen(Search(model, OwnStructure([])), spoil(image)) for image in by_day)
            for how, spoil in spoilers.items()
        }
        yield f"real {name} stills called seeing", {"pictures": len(by_day)} | counts


def _thermal_tracks(images: list[Pixels], folder: Path) -> Floats:
    (folder / "frames").mkdir(parents=True)
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"frames/{number}.png"), image)
    (folder / "masthead.toml").write_text('[camera]\nspectrum = "thermal"\nfps = 5\n')
    out = folder / "tracks.txt"
    masthead("track", folder / "frames", "--config", folder / "masthead.toml", "--out", out)
    return read_rows(out, 7, 7)


def thermal_depths(options: Options) -> Figures:
    """Each still is held for four seconds. Its 16-bit copy has counts from 28,500 to 29,520."""
    paths = image_paths(options.data / "thermal/far_boats/images")[15::30]
    greys = [cv2.cvtColor(_read(path), cv2.COLOR_BGR2GRAY) for path in paths for _ in range(20)]
    with tempfile.TemporaryDirectory() as folder:
        shallow = _thermal_tracks(greys, Path(folder, "8"))
        deep = _thermal_tracks(
            [28_500 + 4 * g.astype(np.uint16) for g in greys], Path(folder, "16")
        )
    overlap = geometry.iou(geometry.from_xywh(shallow[:, 2:6]), geometry.from_xywh(deep[:, 2:6]))
    same = (overlap > 0.7) & (shallow[:, :1] == deep[:, 0])
    yield (
        "real thermal boxes",
        {"8-bit": len(shallow), "16-bit": len(deep), "the same": int(same.any(axis=1).sum())},
    )


class _TimedRenderer(Renderer):
    spent_s = 0.0

    def frame(self, time_s: float) -> Pixels:
        start_s = time.process_time()
        image = super().frame(time_s)
        self.spent_s += time.process_time() - start_s
        return image


def cost(options: Options) -> Figures:
    """Every stage after decoding, at 1080p and 10 frames a second, once it has warmed up."""
    camera, costs = scenarios.masthead_camera((1920, 1080)), {}
    for name, night, coast in (
        ("day", False, False),
        ("night", True, False),
        ("lit coast", True, True),
    ):
        voyage = scenarios.open_water(options.seed, 10, camera=camera, night=night, coast=coast)
        renderer, spent_s = _TimedRenderer(voyage), []
        for message in simulate(voyage, Equipment(), True, renderer=renderer):
            if isinstance(message, Tracks):
                spent_s.append(time.process_time() - renderer.spent_s)
        costs[name] = round(1000 * float(np.diff(spent_s)[30:].mean()), 1)
    yield "ms of processor a frame", costs


PARTS = collisions, at_sea, off_a_coast, dark_stills, lit_vessels, seeing, thermal_depths, cost
