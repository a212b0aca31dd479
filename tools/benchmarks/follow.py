"""One target followed from its first box, as `masthead follow` does it."""

import time
from collections.abc import Iterable, Iterator

import numpy as np

from edge.capture.recordings import open_recording
from edge.config.detector import Detector
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.inference.models import Model, open_model
from edge.messages.picture import Picture
from edge.runtime.following import HelpedFollower
from edge.simulation.render import Renderer
from edge.simulation.scenarios import Traffic, masthead_camera
from edge.simulation.voyage import Voyage
from edge.tracking.settings import DEFAULT, PAPER, SkcfSettings
from tools.benchmarks.clips import Clip
from tools.benchmarks.common import Figures, Options
from tools.benchmarks.crossings import simulated_crossing
from tools.benchmarks.glitter import simulated_glitter

Sequence = Iterable[tuple[Picture, Floats | None]]


def measures(
    settings: SkcfSettings, sequences: Iterable[Sequence], model: Model | None = None
) -> dict[str, float]:
    """The paper's RMSE is the error's deviation, which a steady offset escapes."""
    rows, seconds, steps = [], 0.0, 0
    for sequence in sequences:
        follower, pairs = None, []
        for picture, truth in sequence:
            picture, start_s = Picture(*picture.planes), time.process_time()
            if follower:
                box = follower.follow(picture)
                seconds, steps = seconds + time.process_time() - start_s, steps + 1
                pairs += [(box, truth)] if truth is not None else []
            elif truth is not None:
                follower = HelpedFollower(settings, model, picture, truth)
        ours, theirs = np.array(pairs).transpose(1, 0, 2)
        errors = geometry.centres(ours) - geometry.centres(theirs)
        distances = np.hypot(*errors.T)
        spread = np.abs(distances - distances.mean()).mean()
        relative = 100 * np.abs(errors / geometry.centres(theirs)).mean()
        rows.append(
            (
                np.diag(geometry.iou(ours, theirs)).mean(),
                distances.mean(),
                distances.std(),
                spread,
                relative,
            )
        )
    means = np.mean(rows, axis=0).round(3).tolist()
    return dict(zip(("IoU", "centre_px", "RMSE", "MAD", "MAPE"), means, strict=True)) | {
        "ms": round(1000 * seconds / steps, 3)
    }


def _both(title: str, sequences: list[list[tuple[Picture, Floats | None]]]) -> Figures:
    yield f"{title}, default", measures(DEFAULT.skcf, sequences, open_model(Detector(), "openvino"))
    yield f"{title}, no detector", measures(DEFAULT.skcf, sequences)
    yield f"{title}, paper", measures(PAPER.skcf, sequences)


def harbour(options: Options) -> Figures:
    clip, sequences = Clip.read(options, "harbour"), []
    scored = clip.truth[clip.truth[:, 6] != 0]
    for target in np.unique(scored[:, 1]):
        rows = scored[scored[:, 1] == target]
        boxes = dict(zip(rows[:, 0].astype(int) - 1, geometry.from_xywh(rows[:, 2:6]), strict=True))
        sequences.append(
            [(clip.pictures[n], boxes.get(n)) for n in range(min(boxes), max(boxes) + 1)]
        )
    yield from _both("harbour", [each for each in sequences if len(each) > 1])


def glare(options: Options) -> Figures:
    boxes = geometry.from_xywh(np.loadtxt(options.data / "single/glare.boxes.txt", delimiter=","))
    frames = zip(open_recording(str(options.data / "single/glare.mp4")), boxes, strict=False)
    yield from _both(
        "glare",
        [[(Picture(*(p.copy() for p in picture.planes)), box) for (_, picture), box in frames]],
    )


def simulated_zoom(seed: int, visibility_m: float) -> Iterator[tuple[Picture, Floats | None]]:
    """A vessel comes from 240 m to 60 m in 150 frames."""
    traffic = Traffic(
        Voyage(seed, 10, masthead_camera((640, 360), 40), 0, roll_deg=1, visibility_m=visibility_m)
    )
    kind = ("vessel", "sailboat", "vessel")[seed % 3]
    vessel = traffic.add(kind, 10, (0, 240, 0), (60 + 20 * (seed % 4), 0))
    vessel.__dict__["velocity_mps"] = (
        (traffic.voyage.pose(0).position_m - vessel.place_m) * 0.75 / 5
    )
    renderer = Renderer(traffic.voyage)
    for time_s in 5 * (1 - 4 ** -np.linspace(0, 1, 150)) / 0.75:
        yield Picture.from_bgr(renderer.frame(time_s)), traffic.voyage.placed(time_s)[0].box


def zoom(options: Options) -> Figures:
    for weather, visibility_m in (("clear", 30_000), ("fog", 500)):
        inward = [list(simulated_zoom(options.seed + n, visibility_m)) for n in range(10)]
        yield from _both(f"simulated zoom in, {weather}", inward)
        yield from _both(f"simulated zoom out, {weather}", [each[::-1] for each in inward])


def glitter(options: Options) -> Figures:
    seeds = range(options.seed, options.seed + (4 if options.quick else 12))
    yield from _both("simulated glitter", [list(simulated_glitter(seed)) for seed in seeds])


def crossings(options: Options) -> Figures:
    seeds = range(options.seed, options.seed + (8 if options.quick else 24))
    sequences = [list(simulated_crossing(options.data, seed)) for seed in seeds]
    yield from _both("simulated crossings", sequences)


PARTS = harbour, glare, glitter, crossings, zoom
