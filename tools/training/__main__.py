"""`python -m tools.training`: the commands that make the shipped models, and a user's own."""

from functools import partial
from pathlib import Path

import click
import cv2
import torch

from edge.config.detector import Detector as DetectorSettings
from edge.config.model_facts import DEFAULT_MODEL
from edge.errors import MastheadError
from edge.inference.models import open_model
from tools.training.batches import DEVICE
from tools.training.blending import blend
from tools.training.checkpoints import load_detector
from tools.training.data import library as sources
from tools.training.data.chance import Chance
from tools.training.data.cutouts import label_outlines
from tools.training.data.far_boats import label_far_boats
from tools.training.data.identities import vessel_crops
from tools.training.data.own_data import load_own, own_sample
from tools.training.data.photos import Photo
from tools.training.data.recipe import Size, make_sample, make_taught_sample
from tools.training.data.sample import Sample
from tools.training.data.stills import (
    CAMERA_SETS,
    CLOSE_UP_SETS,
    VESSEL_FREE_SETS,
    Still,
    load_yolo_set,
)
from tools.training.data.teacher import label_boats
from tools.training.data.water import label_clutter_water, label_water
from tools.training.distilling import Classroom, SecondLookPupil, Teacher, distil
from tools.training.evaluation import average_precisions, outcomes
from tools.training.foundation import Foundation
from tools.training.loop import Schedule
from tools.training.networks.detector import BACKBONES
from tools.training.networks.litae import SHAPES
from tools.training.second_look.network import SecondLookNetwork
from tools.training.second_look.shipping import ship_second_look
from tools.training.shipping import RANGE_SAMPLES, ship_detector
from tools.training.train_detector import Pupil, starting_network, train_detector
from tools.training.train_embedder import ship_embedder, train_embedder

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUT = click.Path(path_type=Path)
_stills = click.option("--stills", type=_FOLDER, default="../shared/data/stills", show_default=True)
_minutes = click.option("--minutes", type=click.FloatRange(0, min_open=True), required=True)
_dino = click.option(
    "--dino", is_flag=True, help="Distil DINOv2 too, which is slow without a GPU.",
    callback=lambda _, __, wanted: Foundation().to(DEVICE) if wanted else None,
)  # fmt: skip
_start = click.option("--start", type=_FILE, help="A checkpoint to go on from.")


def _scored(model: Path | None, stills: list[Still]) -> dict[str, float]:
    return average_precisions(
        outcomes(open_model(DetectorSettings(model=model), "onnxruntime"), stills)
    )


def _identities(stills: Path) -> list[Still]:
    return [still for name in (*CLOSE_UP_SETS, "mardct") for still in load_yolo_set(stills / name)]


@click.group()
@click.option("--threads", type=click.IntRange(1), help="Default: one for each core.")
def main(threads: int | None) -> None:
    """Train, quantise and score Masthead's models."""
    cv2.setNumThreads(1)
    if threads:
        torch.set_num_threads(threads)


@main.command()
@_stills
def label(stills: Path) -> None:
    """Model-label missing boats, water and outlines again, into model_labels/."""
    label_boats(stills, sources.TEACHER_FILE)
    label_water(stills, sources.WATER_FILE)
    label_outlines(stills, sources.OUTLINE_FILE)


@main.command("label-far-boats")
@click.argument("model", type=_FILE)
@_stills
def label_far_boats_command(model: Path, stills: Path) -> None:
    """Model-label far boats with MODEL, the .onnx file of a short run."""
    detector = open_model(DetectorSettings(model=model), "onnxruntime")
    label_far_boats(stills, detector, sources.FAR_BOATS_FILE)


@main.command("label-clutter-water")
@_stills
def label_clutter_water_command(stills: Path) -> None:
    """Model-label the water in the vessel-free pictures, with the shipped detector."""
    detector = open_model(DetectorSettings(), "onnxruntime")
    label_clutter_water(stills, detector, sources.CLUTTER_WATER_FILE)


@main.command()
@click.argument("folder", type=_OUT)
@_stills
@_minutes
@_start
@_dino
@click.option("--backbone", type=click.Choice(list(BACKBONES)), default="mobilenet")
@click.option("--teacher", type=_FILE, help="A checkpoint to distil from.")
@click.option("--neck", type=_FILE, help="A checkpoint whose neck and head to begin with.")
@click.option("--rate", default=Schedule.learning_rate, show_default=True)
@click.option("--compile", "compiled", is_flag=True, help="Faster steps after a slow start.")
def detector(
    folder: Path, stills: Path, minutes: float, backbone: str, dino: Foundation | None,
    start: Path | None, teacher: Path | None, neck: Path | None, rate: float, compiled: bool,
) -> None:  # fmt: skip
    """Train a detector in FOLDER. Run it again to resume."""
    begun = load_detector(start) if start else (starting_network(backbone, neck or teacher), 0)
    samples = partial(make_sample, sources.load_library(stills))
    schedule = Schedule(minutes=minutes, learning_rate=rate, seed=begun[1])
    train_detector(begun, samples, schedule, folder, teacher=teacher, dino=dino, compiled=compiled)


@main.command("blend")
@click.argument("out", type=_OUT)
@click.option(
    "--part",
    "parts",
    type=(_FILE, click.FloatRange(0, min_open=True)),
    multiple=True,
    required=True,
)
@_stills
def blend_command(out: Path, parts: list[tuple[Path, float]], stills: Path) -> None:
    """Write OUT, the mean of detector checkpoints. Each --part is a checkpoint and its share."""
    blend(dict(parts), partial(make_sample, sources.load_library(stills)), out)


@main.command("ship-detector")
@click.argument("checkpoint", type=_FILE)
@click.argument("out", type=_OUT)
@_stills
def ship_detector_command(checkpoint: Path, out: Path, stills: Path) -> None:
    """Write OUT, an INT8 .onnx file, with its calibration, and score it on held-out cameras."""
    held_out = sources.held_out_stills(stills)
    ship_detector(checkpoint, partial(make_sample, sources.load_library(stills)), held_out, out)
    click.echo(_scored(out, held_out))


@main.command("distil")
@click.argument("teacher", type=_FILE)
@click.argument("folder", type=_OUT)
@_stills
@_minutes
@click.option("--detector", "start", type=_FILE, default=DEFAULT_MODEL.with_suffix(".pt"))
@click.option("--second-look", type=_FILE, help="A checkpoint to go on from.")
@click.option("--proposer", "proposers", type=_FILE, multiple=True, help="A weaker detector.")
def distil_command(
    teacher: Path,
    folder: Path,
    stills: Path,
    minutes: float,
    start: Path,
    second_look: Path | None,
    proposers: list[Path],
) -> None:
    """Train the detector and the second look on TEACHER's answers. Run it again to resume."""
    guide, (network, seen) = Teacher(load_detector(teacher)[0]), load_detector(start)
    looker = SecondLookNetwork.load(second_look) if second_look else SecondLookNetwork()
    classroom = Classroom(Pupil(network, seen, guide.width), SecondLookPupil(looker, guide.width))
    weaker = [load_detector(path)[0] for path in proposers]
    samples = partial(make_taught_sample, sources.load_library(stills))
    distil(classroom, guide, weaker, samples, Schedule(minutes, 1e-3, seen), folder)


@main.command("ship-second-look")
@click.argument("checkpoint", type=_FILE)
@click.argument("out", type=_OUT)
@_stills
def ship_second_look_command(checkpoint: Path, out: Path, stills: Path) -> None:
    """Write OUT, an .onnx file, and how to weigh it against the shipped detector."""
    held_out = sources.held_out_stills(stills, (*CAMERA_SETS, *VESSEL_FREE_SETS))
    samples = partial(make_taught_sample, sources.load_library(stills))
    ship_second_look(checkpoint, open_model(DetectorSettings(), "openvino"), samples, held_out, out)


@main.command()
@click.argument("folder", type=_OUT)
@_stills
@_minutes
@_start
@_dino
@click.option("--shape", type=click.Choice(list(SHAPES)), default="small")
def embedder(
    folder: Path,
    stills: Path,
    minutes: float,
    start: Path | None,
    dino: Foundation | None,
    shape: str,
) -> None:
    """Train Li-TAE in FOLDER. Run it again to resume."""
    train_embedder(
        shape, start, vessel_crops(_identities(stills)), Schedule(minutes, 3e-3), folder, dino
    )


@main.command("ship-embedder")
@click.argument("checkpoint", type=_FILE)
@click.argument("out", type=_OUT)
@_stills
def ship_embedder_command(checkpoint: Path, out: Path, stills: Path) -> None:
    """Write OUT, an INT8 .onnx file, and COFF's scale for it."""
    crops = vessel_crops(_identities(stills)[::8])
    ship_embedder(checkpoint, crops, vessel_crops(sources.held_out_stills(stills)), out)


@main.command()
@click.argument("data", type=_FOLDER)
@click.argument("folder", type=_OUT)
@_minutes
@click.option("--start", type=_FILE, default=DEFAULT_MODEL.with_suffix(".pt"))
@click.option(
    "--samples", type=click.IntRange(2), default=RANGE_SAMPLES, show_default=True,
    help="How many samples the INT8 ranges are measured on.",
)  # fmt: skip
def finetune(data: Path, folder: Path, minutes: float, start: Path, samples: int) -> None:
    """Adapt the detector to DATA (YOLO or MOT layout), and write FOLDER/detector.onnx."""
    try:
        taught, held_out = load_own(data)
    except (MastheadError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    photos = [Photo(still) for still in taught]

    def sample(rng: Chance, size: Size) -> Sample:
        return own_sample(rng, photos, size)

    before, schedule = _scored(None, held_out), Schedule(minutes, 3e-4)
    checkpoint = train_detector(load_detector(start), sample, schedule, folder, keeps_water=True)
    ship_detector(checkpoint, sample, held_out, out := folder / "detector.onnx", samples)
    click.echo(
        f"On {len(held_out)} held-out pictures: before {before}, after {_scored(out, held_out)}"
    )


if __name__ == "__main__":
    main()
