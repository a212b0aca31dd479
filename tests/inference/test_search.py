from functools import cache

import numpy as np
import onnx
import pytest
from msgspec.structs import replace
from onnx import helper, numpy_helper

from edge.config.detector import Detector as DetectorSettings
from edge.config.model_facts import DEFAULT_MODEL
from edge.errors import MastheadError
from edge.geometry import boxes as geometry
from edge.geometry.masks import OwnStructure
from edge.inference.found import Found
from edge.inference.models import open_model
from edge.inference.runtimes import RUNTIMES, OpenVinoNetwork
from edge.inference.search import Search
from edge.kinds import KINDS
from edge.messages.picture import Picture
from edge.simulation.render import Renderer
from edge.simulation.scenarios import Traffic, masthead_camera
from edge.simulation.voyage import Voyage


@cache
def opened(runtime, model=None):
    return open_model(DetectorSettings(model=model), runtime)


class Counted:
    def __init__(self):
        self.heights = []

    def look(self, image):
        self.heights.append(len(image))
        return opened("onnxruntime").look(image)


@cache
def scene(range_m, heel_deg):
    traffic = Traffic(Voyage(3, 1, masthead_camera((1920, 1080)), roll_deg=0, heel_deg=heel_deg))
    traffic.add("vessel", 14, (0, range_m, 3), (85, 0))
    truth = geometry.clip(traffic.voyage.placed(0)[0].box[None], 1920, 1080)
    return Renderer(traffic.voyage).frame(0), truth


def search_for(range_m, runtime="onnxruntime", heel_deg=0, mask=(), model=None):
    image, truth = scene(range_m, heel_deg)
    search = Search(opened(runtime, model), OwnStructure(mask))
    found = search.run(Picture.from_bgr(image), 0).found
    return geometry.iou(truth, found.boxes[found.scores > 0.6])[0]


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("range_m", [14, 60, 200, 800])
def test_a_vessel_is_found_once_from_far_off_to_filling_the_frame(runtime, range_m):
    (overlap,) = search_for(range_m, runtime)
    assert overlap > (0.4 if range_m < 20 else 0.55)


def test_the_strip_follows_a_heeled_horizon():
    (overlap,) = search_for(600, heel_deg=25)
    assert overlap > 0.4


@pytest.mark.parametrize(("height_m", "views"), [(3, 2), (25, 3), (np.inf, 3)])
def test_a_high_camera_searches_under_the_strip_for_small_boats(height_m, views):
    camera = replace(masthead_camera((1280, 720)), height_m=25)
    traffic = Traffic(Voyage(3, 1, camera, roll_deg=0))
    traffic.add("small_boat", 5, (0, 210, 3), (85, 0))
    search = Search(model := Counted(), OwnStructure([]), camera_height_m=height_m)
    found = search.run(Picture.from_bgr(Renderer(traffic.voyage).frame(0)), 0).found
    overlaps = geometry.iou(traffic.voyage.placed(0)[0].box[None], found.boxes[found.scores > 0.5])
    assert len(model.heights) == views and (views == 2 or overlaps.max() > 0.4)


def test_rcdn_is_shipped_and_found_by_its_name_alone(tmp_path):
    assert search_for(200, model=tmp_path / "rcdn.onnx").max() > 0.5


def test_the_mask_hides_our_own_boat():
    assert not len(search_for(60, mask=[[(0.3, 0.2), (0.8, 0.2), (0.8, 0.8), (0.3, 0.8)]]))


def test_with_no_horizon_the_whole_frame_is_swept_in_two_seconds():
    class SeesNothing:
        def look(self, image):
            return Found(np.empty((0, 4)), np.empty(0), np.empty(0, int)), np.zeros(
                (36, 64), np.float32
            )

    search, picture = (
        Search(SeesNothing(), OwnStructure([])),
        Picture.from_bgr(np.zeros((1080, 1920, 3), np.uint8)),
    )
    tiles = [search.run(picture, n / 5).searched for n in range(17)][7:]
    rows = np.arange(1080)[:, None] + 0.5
    assert ((rows > np.vstack(tiles)[:, 1]) & (rows < np.vstack(tiles)[:, 3])).any(axis=1).all()
    assert max(map(len, tiles)) <= 2


@pytest.mark.parametrize(
    ("range_m", "pitch_px", "whole_views"), [(600, 0, 2), (30, 0, 6), (600, 40, 6)]
)
def test_the_whole_view_is_spared_only_while_it_adds_nothing(range_m, pitch_px, whole_views):
    traffic = Traffic(Voyage(3, 1, masthead_camera((1280, 720)), roll_deg=0))
    traffic.add("vessel", 14, (0, range_m, 3), (85, 0))
    search = Search(model := Counted(), OwnStructure([]), thrifty=True)
    image = Renderer(traffic.voyage).frame(0)
    for step in range(6):
        picture = Picture.from_bgr(np.roll(image, pitch_px * (step % 2), 0))
        assert search.run(picture, step / 5).found.scores.max() > 0.6
    assert model.heights.count(288) == whole_views


def test_every_convolution_runs_in_int8():
    precisions = OpenVinoNetwork(DEFAULT_MODEL, 1, profiled=True).convolution_precisions(
        (1, 128, 512, 3)
    )
    assert precisions["int8"] > 80 and precisions["other"] == 0


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_yolo_export_is_read_with_its_class_map(tmp_path, runtime):
    answer = np.zeros((1, 4 + 3, 2100), np.float32)
    answer[0, :, 0], answer[0, :, 1] = (100, 50, 40, 20, 0, 0, 0.9), (200, 50, 40, 20, 0.8, 0, 0)
    nodes = [
        helper.make_node("ReduceMin", ["images"], ["least"], keepdims=0),
        helper.make_node("Add", ["least", "answer"], ["out"]),
    ]
    ends = [
        [helper.make_tensor_value_info(n, 1, s)]
        for n, s in (("images", (1, 3, 320, 320)), ("out", answer.shape))
    ]
    graph = helper.make_graph(nodes, "yolo", *ends, [numpy_helper.from_array(answer, "answer")])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9),
        path := tmp_path / "y.onnx",
    )
    found, _ = open_model(DetectorSettings(model=path, classes={"2": "Person"}), runtime).look(
        np.zeros((128, 320, 3), np.uint8)
    )
    assert found.boxes.tolist() == [[80, 40, 120, 60]] and KINDS[found.kinds[0]] == "person"
    with pytest.raises(MastheadError, match="0 to 2"):
        open_model(DetectorSettings(model=path, classes={"8": "vessel"}), runtime)
