"""`python -m tools.training`: the commands that make the shipped models."""

from pathlib import Path

import click
import cv2
import torch

from tools.training.checkpoints import load_detector
from tools.training.data import library as sources
from tools.training.data.cutouts import cut_vessels
from tools.training.data.recipe import make_sample
from tools.training.data.teacher import label_boats
from tools.training.data.water import label_water
from tools.training.loop import Schedule
from tools.training.networks.detector import BACKBONES
from tools.training.train_detector import starting_network, train_detector

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUT = click.Path(path_type=Path)
_stills = click.option("--stills", type=_FOLDER, default="../shared/data/stills", show_default=True)
_prepared = click.option("--prepared", type=_OUT, default="work/prepared", show_default=True)
_minutes = click.option("--minutes", type=click.FloatRange(0, min_open=True), required=True)


@click.group()
@click.option("--threads", type=click.IntRange(1), help="Default: one for each core.")
def main(threads: int | None) -> None:
    """Train, quantise and score Masthead's models."""
    cv2.setNumThreads(1)
    if threads:
        torch.set_num_threads(threads)


@main.command()
@_stills
@_prepared
def prepare(stills: Path, prepared: Path) -> None:
    """Model-label missing boats and water, and cut vessels out for composed scenes."""
    prepared.mkdir(parents=True, exist_ok=True)
    label_boats(stills, prepared / sources.TEACHER_FILE)
    label_water(stills, prepared / sources.WATER_FILE)
    cut_vessels(stills, prepared / sources.CUTOUT_FOLDER)


@main.command()
@click.argument("folder", type=_OUT)
@_stills
@_prepared
@_minutes
@click.option("--backbone", type=click.Choice(list(BACKBONES)), default="mobilenet")
@click.option("--start", type=_FILE, help="A checkpoint to go on from.")
@click.option("--teacher", type=_FILE, help="A checkpoint to distil from.")
@click.option("--rate", default=Schedule.learning_rate, show_default=True)
@click.option("--compile", "compiled", is_flag=True, help="Faster steps after a slow start.")
def detector(
    folder: Path, stills: Path, prepared: Path, minutes: float, backbone: str,
    start: Path | None, teacher: Path | None, rate: float, compiled: bool,
) -> None:  # fmt: skip
    """Train a detector in FOLDER. Run it again to resume."""
    library = sources.load_library(stills, prepared)
    network, samples = load_detector(start) if start else (starting_network(backbone, teacher), 0)
    train_detector(
        (network, samples),
        lambda rng, size: make_sample(rng, library, size),
        Schedule(minutes, rate, seed=samples),
        folder,
        teacher=teacher,
        compiled=compiled,
    )


if __name__ == "__main__":
    main()
