import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="`make train-venv` installs torch")

from edge.inference.tiles import TILE_PX, cut_tile, window_round  # noqa: E402
from edge.messages.picture import Picture  # noqa: E402
from tools.training.data.stills import ANYTHING  # noqa: E402
from tools.training.loss import box_iou  # noqa: E402
from tools.training.peaks import Peaks  # noqa: E402
from tools.training.second_look.export import marked_box  # noqa: E402
from tools.training.second_look.head import Head  # noqa: E402
from tools.training.second_look.lessons import cut, draw_lessons, windows_round  # noqa: E402
from tools.training.second_look.loss import second_look_loss  # noqa: E402
from tools.training.second_look.network import Adapted  # noqa: E402
from tools.training.second_look.truth import known_vessels  # noqa: E402

LABELLED, UNLABELLED, ROCK = [40.0, 50, 100, 70], [170.0, 50, 210, 70], [290.0, 50, 330, 80]
PADDING = [-99.0, -99, -98, -98]


def proposed(*boxes_and_scores):
    boxes, scores = zip(*boxes_and_scores, strict=True)
    return Peaks(torch.tensor([boxes]), torch.tensor([scores]), torch.zeros(1, len(boxes), 8))


def vessels():
    batch = {"boxes": torch.tensor([[LABELLED, PADDING]]), "kinds": torch.full((1, 2), ANYTHING)}
    return known_vessels(batch, proposed((LABELLED, 0.9), (UNLABELLED, 0.8), (ROCK, 0.05)))


def lessons():
    """Two white vessels and a black rock, of which a detector proposes each a few times."""
    torch.manual_seed(0)
    images = torch.full((1, 128, 384, 3), 100)
    for (left, top, right, bottom), level in ((LABELLED, 255), (UNLABELLED, 255), (ROCK, 0)):
        images[0, int(top) : int(bottom), int(left) : int(right)] = level
    proposals = proposed(*[(LABELLED, 0.7), (UNLABELLED, 0.7), (ROCK, 0.7), (ROCK, 0.6)] * 4)
    return draw_lessons(images, torch.zeros(1, 4, 16, 48), vessels(), [proposals], 12)


def test_a_vessel_that_only_the_teacher_sees_counts_and_none_counts_twice():
    known = vessels()
    assert known.boxes[known.chances > 0].tolist() == [LABELLED, UNLABELLED]


def test_training_cuts_the_tile_that_the_appliance_would():
    rng = np.random.default_rng(0)
    images = [cv2.resize(rng.integers(256, size=(6, 16, 3), dtype=np.uint8), (384, 128))] * 2
    maps = torch.from_numpy(np.stack([255 - images[0], images[1]])).permute(0, 3, 1, 2)
    for corner, sides in rng.uniform([(0, 0), (6, 6)], [(300, 90), (80, 38)], (20, 2, 2)):
        box = np.concatenate([corner, corner + sides])
        window = windows_round(torch.tensor(box[None]).float())
        assert window[0].numpy() == pytest.approx(window_round(box), abs=1e-3)
        theirs = cut_tile(Picture.from_bgr(images[1]), window_round(box), box)
        ours = cut(maps, torch.tensor([1]), window, TILE_PX)[0].permute(1, 2, 0).numpy()
        assert np.abs(ours - theirs[..., :3]).mean() < 4
        marked = marked_box(torch.from_numpy(theirs[None, None, ..., 3] / 255))[0].numpy()
        wanted = (box - np.tile(window[0, :2], 2)) / np.tile(window[0, 2:] - window[0, :2], 2)
        assert np.abs(marked - wanted).max() < 1 / TILE_PX


def test_tiles_of_vessels_and_of_clutter_are_labelled_so():
    drawn = lessons()
    asked, white = drawn.candidate[:, 2] > 0, drawn.tiles[:, 0, 49, 49] > 200
    assert (drawn.chances[asked, 0] == white[asked]).all()
    assert 0 < white[asked].sum() < asked.sum()
    assert (box_iou(drawn.candidate, drawn.vessel)[asked & white] > 0.4).all()


def test_the_head_learns_verdicts_and_edges():
    drawn, head, tokens = lessons(), Head(), torch.randn(12, 50, 1152)
    optimiser = torch.optim.Adam(head.parameters(), 1e-3)
    for _ in range(40):
        optimiser.zero_grad()
        sum(second_look_loss(head(tokens, drawn.candidate), drawn).values()).backward()
        optimiser.step()
    reading, true = head.eval()(tokens, drawn.candidate), drawn.chances[:, 0] > 0.5
    assert ((reading.odds[:, 0] > 0) == true)[drawn.candidate[:, 2] > 0].all()
    assert (reading.box - drawn.vessel)[true].abs().max() < 0.04


def test_an_adapted_layer_starts_as_the_frozen_one_and_merges_unchanged():
    frozen, x = torch.nn.Linear(8, 5), torch.randn(3, 8)
    layer = Adapted(frozen)
    assert torch.allclose(layer(x), frozen(x))
    torch.nn.init.normal_(layer.up)
    adapted = layer(x)
    assert not torch.allclose(adapted, frozen(x))
    assert torch.allclose(layer.merged()(x), adapted, atol=1e-6)
