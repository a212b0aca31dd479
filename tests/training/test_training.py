import copy
import subprocess
import sys

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="`make train-venv` installs torch")

from edge.config.model_facts import DEFAULT_MODEL  # noqa: E402
from edge.geometry import boxes as geometry  # noqa: E402
from edge.simulation.render import Renderer  # noqa: E402
from tools.benchmarks.footage import three_boats  # noqa: E402
from tools.training.checkpoints import load_detector  # noqa: E402
from tools.training.data.own_data import load_own  # noqa: E402
from tools.training.loss import imitation_loss  # noqa: E402
from tools.training.networks.detector import Detector  # noqa: E402
from tools.training.networks.litae import SHAPES, LiTae, ada_loss  # noqa: E402
from tools.training.networks.rcdn import Rcdn  # noqa: E402


def millions(network):
    return sum(parameter.numel() for parameter in network.parameters()) / 1e6


def test_the_reversible_backward_pass_equals_plain_autograd():
    torch.manual_seed(0)
    plain, images = Rcdn(), torch.rand(4, 3, 64, 96)
    (reversible := copy.deepcopy(plain)).reversible = True
    for network in (plain, reversible):
        sum((level * level.detach().cos()).mean() for level in network(images)).backward()
    for ours, theirs in zip(reversible.parameters(), plain.parameters(), strict=True):
        assert (ours.grad - theirs.grad).norm() <= 0.02 * theirs.grad.norm() + 1e-5
    for ours, theirs in zip(reversible.buffers(), plain.buffers(), strict=True):
        assert torch.allclose(ours, theirs)


def test_the_papers_networks_build_at_their_sizes():
    network = LiTae(SHAPES["paper"]).eval()
    assert network(torch.zeros(1, 224, 224, 3)).shape == (1, 512)
    assert 17 < millions(network) < 20 and 1.9 < millions(Detector("rcdn")) < 2.3


def test_a_detector_differs_least_from_a_teacher_that_is_itself():
    torch.manual_seed(0)
    images = torch.randint(256, (1, 64, 64, 3))
    with torch.no_grad():
        ours = load_detector(DEFAULT_MODEL.with_suffix(".pt"))[0](images)
        ours = ours._replace(classes=ours.classes + 6)
        other = Detector("rcdn").eval()(images)
    same, unlike = (imitation_loss(answer, ours, images) for answer in (ours, other))
    assert all(same[name] < unlike[name] for name in same)


def test_ada_loss_is_that_of_the_hardest_triplet():
    angles, identities = torch.tensor([0.0, 0.3, 0.5, 3.0]), torch.tensor([0, 0, 1, 2])
    terms = [
        np.cos(near) - np.cos(far + 0.2) + 0.3
        for near, far in ((0.5, 0.3), (0.2, 0.3), (0.2, 0.0141))
    ]
    loss = ada_loss(torch.stack([angles.cos(), angles.sin()], 1), identities)
    assert loss.item() == pytest.approx(np.square(terms).sum() / 4, rel=0.01)


@pytest.mark.parametrize("layout", ["yolo", "mot"])
def test_a_users_folder_is_fine_tuned_on_and_the_result_runs(layout, masthead, boats, tmp_path):
    voyage, data = three_boats(), tmp_path / "data"
    renderer, pictures = Renderer(voyage), data / ("images" if layout == "yolo" else "img1")
    for folder in (pictures, data / "labels", data / "gt"):
        folder.mkdir(parents=True)
    for frame in range(1, 6):
        cv2.imwrite(str(pictures / f"{frame}.jpg"), renderer.frame(frame))
        boxes = np.array([each.box for each in voyage.placed(frame)])
        if layout == "yolo":
            np.savetxt(
                data / f"labels/{frame}.txt",
                np.insert(geometry.to_centres(boxes) / (640, 360, 640, 360), 0, 0, 1),
            )
        else:
            with (data / "gt/gt.txt").open("a") as truth:
                np.savetxt(
                    truth,
                    np.column_stack([[frame] * 3, range(3), geometry.to_xywh(boxes)]),
                    delimiter=",",
                )
    if layout == "mot":
        assert [len(part) for part in load_own(data)] == [4, 1] and len(
            load_own(data)[1][0].boxes
        ) == 3
        return
    command = [
        sys.executable,
        "-m",
        "tools.training",
        "finetune",
        data,
        tmp_path / "own",
        "--minutes",
        "0.02",
        "--samples",
        "8",
    ]
    assert (
        "before {'AP30': 1.0"
        in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
    (tmp_path / "c.toml").write_text('detector.model = "own/detector.onnx"')
    masthead("track", boats, "--config", "c.toml", "--out", "t.txt")
    assert (tmp_path / "t.txt").read_text().count("\n") > 100
