"""Crying wolf: tracks on real pictures that hold no vessel, and on real clips that hold a few."""

import csv
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.capture.recordings import open_recording
from edge.config.settings import Config
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.messages.situation import Snapshot
from edge.outputs.box_files import read_rows
from tools.benchmarks.clips import vessels_at_the_end, watched
from tools.benchmarks.common import Figures, Options, masthead, share
from tools.training.data.stills import VESSEL_FREE_SETS, load_yolo_set

# Model-labelled, on a few frames of each clip. A row with no name is too small or too cut to
# demand: a track on it is neither wanted nor false.
_LABELS = Path(__file__).with_name("clip_vessels.csv")
_ON_A_VESSEL_IOU = 0.2
# Model-labelled, from among the held-out pictures in which the models were surest of one.
HOLD_A_VESSEL = {
    *(f"bridges/{number:04}.jpg" for number in (96, 190, 198, 199, 295, 382, 383, 384, 681)),
    *(f"coasts/{number:04}.jpg" for number in (93, 193)),
}


class _Label(NamedTuple):
    frame: int
    vessel: str
    box: Floats  # in fractions of the frame


def stills(options: Options) -> Figures:
    """Held-out buoys and runs of files, or every picture under --folder's images/."""
    folders = [options.data / "stills" / name for name in VESSEL_FREE_SETS]
    everywhere: dict[str, bool] = {}
    for folder in [options.folder] if options.folder else folders:
        chosen = [still for still in load_yolo_set(folder) if options.folder or still.held_out]
        chosen = chosen[:: 4 if options.quick else 1]
        # By size, since the runtime compiles its kernels anew for each.
        chosen.sort(key=lambda still: still.read().shape)
        tracked = {
            still.key: len(vessels_at_the_end(still.read(), Config())) > 0 for still in chosen
        }
        everywhere |= tracked
        if tracked:
            yield (
                folder.name,
                {"pictures": len(tracked), "with a vessel track": sum(tracked.values())},
            )
    empty = [found for key, found in everywhere.items() if key not in HOLD_A_VESSEL]
    yield "share of stills with a vessel track", share(everywhere.values())
    yield "the same, less those that hold a vessel", share(empty)


def _labels() -> dict[str, list[_Label]]:
    labels = defaultdict(list)
    with _LABELS.open() as file:
        for row in csv.DictReader(file):
            box = np.array([row[edge] for edge in ("left", "top", "right", "bottom")], float)
            labels[row["clip"]].append(_Label(int(row["frame"]), row["vessel"], box))
    return labels


def _judge_tracks(clip: Path, rows: Floats, labels: list[_Label]) -> dict[str, int]:
    recording = open_recording(str(clip))
    frame_box = next(iter(recording))[1].box
    ids, lengths = np.unique(rows[:, 1], return_counts=True)
    lasting = set(ids[lengths >= recording.fps].tolist())
    on_vessels, found = set(), []
    for label in labels:
        here = rows[rows[:, 0] == label.frame]
        box = label.box[None] * frame_box[[2, 3, 2, 3]]
        on_it = geometry.iou(box, geometry.from_xywh(here[:, 2:6]))[0] > _ON_A_VESSEL_IOU
        on_vessels |= set(here[on_it, 1].tolist())
        if label.vessel:
            found.append((label.vessel, bool(on_it.any())))
    return {
        "tracks of 1 s": len(lasting),
        # An upper bound: a track that lives between the labelled frames counts too.
        "not on a vessel": len(lasting - on_vessels),
        "vessels lost": len({name for name, _ in found} - {name for name, hit in found if hit}),
        "labels": len(found),
        "labels with no track": sum(not hit for _, hit in found),
    }


def clips(options: Options) -> Figures:
    """What `masthead track` writes."""
    labels, totals = _labels(), defaultdict[str, int](int)
    with tempfile.TemporaryDirectory() as folder:
        for clip in sorted((options.data / "clips").iterdir()):
            masthead("track", clip, "--out", out := Path(folder) / "tracks.txt")
            figures = _judge_tracks(clip, read_rows(out, 7, 7), labels[clip.name])
            for name, count in figures.items():
                totals[name] += count
            yield clip.name, figures
    yield "all clips", dict(totals)


def headland(options: Options) -> Figures:
    """A ship passes a lighthouse, well clear of a fixed camera."""
    recording = open_recording(str(options.data / "clips/headland.mp4"))
    pictures = (each for number, each in enumerate(recording) if number % 2 == 0)
    alarms = {
        alarm.id
        for message in watched(pictures, Config(), alarms=True)
        if isinstance(message, Snapshot)
        for alarm in message.status.alarms
        if alarm.target_id is not None
    }
    yield "headland.mp4, alarms of targets", len(alarms)


PARTS = stills, clips, headland
