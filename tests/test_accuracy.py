"""Gates on the public data. New weights or settings must pass them.

Each is within 2 points of its figure. They catch breakage, and must not be used to choose weights.
"""

import pytest

from edge.outputs.box_files import read_rows
from edge.tracking import DEFAULT
from tools.benchmarks import association, clips, follow
from tools.benchmarks.common import as_rows

pytestmark = pytest.mark.data


def test_mot17(options):
    pairs = [
        (
            truth,
            as_rows(association.ours_on_boxes(DEFAULT, association.MOT17_FPS[name], found, motion)),
        )
        for name, truth, found, motion in association.mot17_sequences(options)
    ]
    assert options.score(pairs, pedestrians=True)["HOTA"] >= 69.5


def test_harbour_end_to_end(options, masthead, tmp_path):
    masthead("track", options.data / "onboard/harbour.mp4", "--out", "t.txt")
    truth = read_rows(options.data / "onboard/harbour.gt.txt", 9, 9)
    assert options.score([(truth, read_rows(tmp_path / "t.txt", 7, 7))])["HOTA"] >= 52


@pytest.mark.parametrize(
    ("clip", "step", "gates"),
    [("harbour", 10, {"AP30": 0.75, "AP50": 0.685}), ("lake", 20, {"AP30": 0.725})],
)
def test_detector(options, tmp_path, clip, step, gates):
    """Lake's boxes are too loose for AP50."""
    figures = clips.scored(options, clip, tmp_path, step)
    assert all(figures[name] >= gate for name, gate in gates.items()), figures


def test_an_empty_storm_has_no_track(options, masthead, tmp_path):
    masthead("track", options.data / "clips/empty_storm.avi", "--out", "t.txt")
    assert (tmp_path / "t.txt").read_text() == ""


def test_the_fishing_boat_keeps_one_identity_at_every_size(options, masthead, tmp_path):
    masthead("track", options.data / "clips/approach.mp4", "--out", "t.txt")
    rows = read_rows(tmp_path / "t.txt", 7, 7)
    boat = rows[rows[:, 1] == rows[rows[:, 4].argmax(), 1]]
    assert set(boat[:, 0]) >= set(range(1, 370)) and boat[:, 4].max() > 6 * boat[0, 4]


def test_skcf(options):
    assert dict(follow.harbour(options))["harbour, default"]["IoU"] >= 0.79
