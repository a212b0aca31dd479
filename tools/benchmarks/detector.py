"""Both models together and apart: accuracy on clips and stills, and what INT8 costs and saves."""

import math
import os
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from edge.capture.thermal import ContrastStretch, ThermalPicture
from edge.config.detector import Detector as DetectorSettings
from edge.config.model_facts import DEFAULT_MODEL
from edge.config.settings import Config
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.geometry.masks import OwnStructure
from edge.inference.grey import Polarity
from edge.inference.models import open_model
from edge.inference.runtimes import RUNTIMES, OpenVinoNetwork
from edge.inference.search import Search
from edge.inference.second_look import SecondLook
from edge.inference.thorough import ThoroughSearch
from edge.inference.tiles import cut_tile
from edge.kinds import MODEL_KINDS, VESSEL
from edge.messages.picture import Picture
from tools.benchmarks.clips import Clip, scored, vessels_at_the_end
from tools.benchmarks.common import (
    AVX2,
    Figures,
    Options,
    milliseconds,
    percentile,
    share,
)
from tools.training.checkpoints import load_detector
from tools.training.data.library import held_out_stills
from tools.training.data.stills import CLOSE_UP_SETS, Still, load_yolo_set
from tools.training.data.weather import WEATHERS
from tools.training.evaluation import Outcome, average_precisions, outcomes
from tools.training.export import export_detector

_RCDN = DEFAULT_MODEL.with_name("rcdn.onnx")
# Stills come in many sizes, and this runtime need not compile for each.
_STILLS_RUNTIME = "onnxruntime"
_SMALL_PX, _NEAR_PX, _BELIEVED_SCORE = 32, 100, 0.4


def _float_copy(folder: Path) -> Path:
    path = folder / "float.onnx"
    export_detector(load_detector(DEFAULT_MODEL.with_suffix(".pt"))[0], path)
    path.with_suffix(".json").write_bytes(DEFAULT_MODEL.with_suffix(".json").read_bytes())
    return path


def accuracy(options: Options) -> Figures:
    """The defaults, on every frame."""
    with tempfile.TemporaryDirectory() as folder:
        for clip in ("harbour", "lake"):
            yield clip, scored(options, clip, Path(folder), 5 if options.quick else 1)


def variants(options: Options) -> Figures:
    """The small detectors alone, on every fifth frame."""
    with tempfile.TemporaryDirectory() as name:
        floats = _float_copy(folder := Path(name))
        for clip in ("harbour", "lake"):

            def alone(model: Path, runtime: str = "openvino") -> dict[str, float]:
                lines = f'model = "{model}"\nruntime = "{runtime}"\nsecond_look = false'
                return scored(options, clip, folder, 5, lines)

            yield f"{clip}, float", alone(floats)
            for runtime in RUNTIMES:
                yield f"{clip}, INT8, {runtime}", alone(DEFAULT_MODEL, runtime)
            with patch.dict(os.environ, AVX2):
                yield f"{clip}, INT8, openvino on AVX2", alone(DEFAULT_MODEL)
            yield f"{clip}, RCDN", alone(_RCDN)


def _both_models() -> partial[list[Outcome]]:
    model = open_model(DetectorSettings(), _STILLS_RUNTIME)
    return partial(outcomes, model, second_look=SecondLook(_STILLS_RUNTIME))


def _matches(results: list[Outcome], least_iou: float) -> list[tuple[Outcome, int, int]]:
    """Each label that a believed box lies on, and that box, by their rows."""
    pairs = []
    for result in results:
        believed = result.found.scores > _BELIEVED_SCORE
        for label, overlaps in enumerate(geometry.iou(result.truth, result.found.boxes) * believed):
            if overlaps.max(initial=0) > least_iou:
                pairs.append((result, label, int(overlaps.argmax())))
    return pairs


def lower_edge_errors(results: list[Outcome]) -> dict[str, float | None]:
    pairs = _matches(results, 0.3)
    truth = np.array([result.truth[label] for result, label, _ in pairs])
    errors = np.abs([result.found.boxes[row, 3] for result, _, row in pairs] - truth[:, 3])
    near = geometry.sizes(truth).max(axis=1) > _NEAR_PX
    return {
        "boxes": len(pairs),
        "all": percentile(errors, 50),
        "near": percentile(errors[near], 50),
    }


def _kinds(stills: list[Still], results: list[Outcome]) -> Figures:
    """Of the vessels found whose labels name a kind. Plain "vessel" is never wrong."""
    labels = {id(result): still.kinds for still, result in zip(stills, results, strict=True)}
    pairs = [(labels[id(r)][label], r.found.kinds[row]) for r, label, row in _matches(results, 0.5)]
    bits, said = np.array([pair for pair in pairs if int(pair[0]).bit_count() <= 2]).T
    right, named = (bits >> said) & 1, said != VESSEL
    yield "kinds", {"vessels": len(said), "named": share(named), "rightly": share(right[named])}
    for number, kind in enumerate(MODEL_KINDS):
        if (calls := named & (said == number)).any():
            yield f"called {kind}", {"times": int(calls.sum()), "rightly": share(right[calls])}


def stills(options: Options) -> Figures:
    """Held-out cameras, and held-out runs of the close-ups for the kinds."""
    search, step = _both_models(), 4 if options.quick else 1
    results = search(held_out_stills(options.data / "stills")[::step])
    yield "held out", average_precisions(results)
    yield "held out, median px off the lower edge", lower_edge_errors(results)
    close_ups = held_out_stills(options.data / "stills", CLOSE_UP_SETS)[::step]
    yield from _kinds(close_ups, search(close_ups))


def small_boats(options: Options) -> Figures:
    """How many labels of 32 px or less have a vessel's track, after each still sways for 3 s."""
    tracked: list[bool] = []
    for still in held_out_stills(options.data / "stills")[:: 12 if options.quick else 3]:
        image = still.read()
        truth: Floats = still.boxes * np.tile(image.shape[1::-1], 2)
        if len(small := truth[geometry.sizes(truth).max(axis=1) <= _SMALL_PX]):
            overlaps = geometry.iou(small, vessels_at_the_end(image, Config()))
            tracked += [row.max(initial=0) > 0.2 for row in overlaps]
    yield "held out, small boats", {"labels": len(tracked), "with a track": int(sum(tracked))}


def thermal(options: Options) -> Figures:
    """Each picture alone, as a thermal camera's frame."""
    model = open_model(DetectorSettings(), _STILLS_RUNTIME)
    search = Search(model, OwnStructure([]), camera_height_m=math.inf)
    second_look = SecondLook(_STILLS_RUNTIME)
    for title, inverted in (("thermal", False), ("thermal, inverted", True)):
        results = []
        for still in load_yolo_set(options.data / "thermal/far_boats"):
            grey = cv2.cvtColor(still.read(), cv2.COLOR_BGR2GRAY)
            counts = cv2.bitwise_not(grey) if inverted else grey
            picture = ThermalPicture(counts, ContrastStretch().levels(counts, 0))
            found = ThoroughSearch(search, second_look, Polarity()).run(picture, 0).found
            truth = still.boxes * picture.box[[2, 3, 2, 3]]
            results.append(Outcome(found, np.ones(len(found.scores)), truth, still.doubtful))
        yield title, average_precisions(results)


def weather(options: Options) -> Figures:
    """Simulated, at strength 0.6, on held-out cameras."""
    search = _both_models()
    pictures = held_out_stills(options.data / "stills")[:: 12 if options.quick else 4]
    yield "held out, as taken", average_precisions(search(pictures))
    for name, alter in WEATHERS.items():
        altered = partial(alter, np.random.default_rng(options.seed), strength=0.6)  # type: ignore[call-arg]
        yield f"held out, {name}", average_precisions(search(pictures, altered))


def speed(options: Options) -> Figures:
    planes = Clip.read(options, "harbour", 300).pictures[0].planes
    with tempfile.TemporaryDirectory() as folder:
        models = {"float": _float_copy(Path(folder)), "INT8": DEFAULT_MODEL, "RCDN INT8": _RCDN}
        for title, model in models.items():
            times = {}
            for runtime in RUNTIMES:
                search = Search(
                    open_model(DetectorSettings(model=model), runtime), OwnStructure([])
                )
                times[runtime] = milliseconds(lambda: search.run(Picture(*planes), 0), 20)
            yield f"ms a 1080p key frame, {title}", times
    window = np.array([900.0, 500.0, 1000.0, 560.0])
    tile = cut_tile(Picture(*planes), window)
    looks = {runtime: partial(SecondLook(runtime).ask, tile, window) for runtime in RUNTIMES}
    yield "ms a second look", {runtime: milliseconds(look, 20) for runtime, look in looks.items()}
    profiled = OpenVinoNetwork(DEFAULT_MODEL, 1, profiled=True)
    yield "convolution kernels", profiled.convolution_precisions((1, 128, 1920, 3))


PARTS = accuracy, variants, stills, small_boats, thermal, weather, speed
