import cv2
import numpy as np
import pytest

from edge.capture.stages import Framer
from edge.config.camera import Camera
from edge.config.detector import Detector as DetectorSettings
from edge.config.model_facts import Weighing
from edge.config.settings import Config
from edge.geometry import boxes as geometry
from edge.geometry.horizon import Horizon
from edge.inference.allowance import LOOK_S, Allowance
from edge.inference.found import NOTHING, Found
from edge.inference.grey import Polarity
from edge.inference.review import Review
from edge.inference.runtimes import RUNTIMES
from edge.inference.second_look import Opinion, SecondLook
from edge.inference.stage import Inference
from edge.inference.tiles import cut_tile, window_round
from edge.kinds import KINDS, MODEL_KINDS
from edge.messages.base import Tick
from edge.messages.detections import Detections
from edge.messages.picture import Picture
from edge.messages.stage import Context, Job
from edge.messages.tracks import SearchRequest
from edge.runtime.shared_memory import IdAllocator, Ring
from edge.simulation.render import Renderer
from edge.simulation.scenarios import Traffic, masthead_camera
from edge.simulation.voyage import Voyage

WEIGHING = Weighing(score=(0.5, 0, 0.5, 0), doubted_under=0, edge_gains=(1, 1, 1, 1))
SCENERY = cv2.GaussianBlur(
    np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8), (0, 0), 3
)
ROCK, BOAT = (100, 150, 160, 180), (400, 150, 450, 180)


def opinion(box, on_vessel, whole=None, chance=0.0):
    return Opinion(
        odds=np.array([on_vessel, on_vessel if whole is None else whole], float),
        kind_chances=np.eye(len(MODEL_KINDS))[KINDS.index("ferry")],
        box=np.array(box, float),
        likeliest_box=np.array(box, float),
        likeliest_chance=chance,
    )


def searched(review, boxes, scores, time_s, answer=None, scenery=SCENERY, kind="vessel", line=None):
    picture = Picture.from_bgr(scenery)
    kinds = np.full(len(scores), KINDS.index(kind))
    found = Found(np.array(boxes, float), np.array(scores), kinds) if scores else NOTHING
    review.follow(picture, found, time_s)
    questions = review.questions(picture, time_s, line, 9, 9)
    for question in questions if answer else []:
        review.hear(question, answer(question))
    return review.result(picture), questions


def rock_and_boat(question):
    return opinion(question.box, -6 if question.box[0] < 300 else 6)


def test_a_doubted_box_is_still_tracked_and_a_confirmed_weak_one_is_raised():
    result, _ = searched(Review(WEIGHING, False), [ROCK, BOAT], [0.8, 0.2], 0, rock_and_boat)
    assert result.found.boxes.tolist() == [list(BOAT), list(ROCK)]
    assert result.judged[0] > 0 > result.judged[1] and result.found.scores[1] < 0.2
    assert result.for_tracking(0.1).found.scores == pytest.approx([0.91, 0.8], abs=0.01)
    assert KINDS[result.found.kinds[0]] == "ferry"


def test_verdicts_follow_a_swing_of_the_camera_with_no_new_look():
    searched(review := Review(WEIGHING), [ROCK, BOAT], [0.8, 0.7], 0, rock_and_boat)
    swung, boxes = np.roll(SCENERY, (30, 56), (0, 1)), np.add([ROCK, BOAT], (56, 30) * 2)
    result, questions = searched(review, boxes, [0.8, 0.7], 0.5, scenery=swung)
    assert not questions and result.judged[0] > 0 > result.judged[1]


def test_a_rocks_verdict_does_not_pass_to_something_else_in_its_place():
    searched(review := Review(WEIGHING), [ROCK], [0.8], 0, rock_and_boat)
    result, questions = searched(review, [ROCK], [0.8], 0.5, scenery=255 - SCENERY)
    assert np.isnan(result.judged).all() and len(questions) == 1


def test_a_doubt_is_looked_into_again_and_can_be_overturned():
    searched(review := Review(WEIGHING), [ROCK], [0.8], 0, rock_and_boat)
    later = [
        searched(review, [ROCK], [0.8], time_s, lambda asked: opinion(asked.box, 6))
        for time_s in range(1, 30)
    ]
    assert later[6][0].judged[0] > 0 and sum(len(questions) for _, questions in later) <= 5


def test_a_box_that_is_drawn_anew_does_not_keep_the_correction_of_the_old_one():
    review, hull_alone = Review(WEIGHING, False), (400, 157, 450, 180)
    for time_s, box in ((0, hull_alone), (0.03, BOAT)):
        result, _ = searched(review, [box], [0.8], time_s, lambda _: opinion(BOAT, 6))
        assert result.found.boxes[0] == pytest.approx(BOAT)


def test_a_correction_is_dropped_and_asked_for_again_when_the_box_changes_shape():
    review, with_wake = Review(WEIGHING), (400, 150, 470, 180)
    searched(review, [with_wake], [0.8], 0, lambda _: opinion(BOAT, 6))
    result, questions = searched(review, [BOAT], [0.8], 0.5)
    assert result.judged[0] > 0 and len(questions) == 1
    assert result.found.boxes[0] == pytest.approx(BOAT)


def test_a_weak_box_must_last_to_earn_a_look():
    review = Review(WEIGHING)
    assert [len(searched(review, [BOAT], [0.2], time_s)[1]) for time_s in (0, 0.2)] == [0, 1]


def test_a_small_box_in_a_grey_picture_is_not_judged():
    grey, speck = SCENERY[..., :1].repeat(3, 2), (200, 150, 220, 160)
    result, _ = searched(Review(WEIGHING), [ROCK, speck], [0.8, 0.7], 0, rock_and_boat, grey)
    assert np.isnan(result.judged).tolist() == [True, False] and result.found.scores[0] == 0.7


def test_a_weak_box_in_a_grey_picture_is_not_raised():
    grey = SCENERY[..., :1].repeat(3, 2)
    result, _ = searched(Review(WEIGHING, False), [BOAT], [0.2], 0, rock_and_boat, grey)
    assert result.judged[0] > 0 and result.found.scores[0] == 0.2


def test_white_hot_and_black_hot_are_shown_alike(boat_at_sea):
    luma, *chroma = boat_at_sea[0].planes
    white, black = (Polarity().usual(Picture(each, *chroma)) for each in (luma, 255 - luma))
    assert np.corrcoef(white.planes[0].ravel(), black.planes[0].ravel())[0, 1] > 0.99


def test_a_person_is_never_judged():
    result, questions = searched(Review(WEIGHING), [ROCK], [0.8], 0, rock_and_boat, kind="person")
    assert not questions and np.isnan(result.judged[0]) and KINDS[result.found.kinds[0]] == "person"


@pytest.mark.parametrize(("whole", "count"), [(-3, 1), (5, 3)])
def test_pieces_of_one_hull_are_joined_and_boats_in_a_row_are_not(whole, count):
    boxes = [(100, 150, 160, 180), (162, 140, 230, 181), (228, 152, 300, 180)]
    result, _ = searched(
        Review(WEIGHING), boxes, [0.8, 0.7, 0.7], 0, lambda asked: opinion(asked.box, 5, whole)
    )
    assert len(result.found.boxes) == count
    assert (result.found.boxes[:, 0].min(), result.found.boxes[:, 2].max()) == (100, 300)


def test_an_edge_that_the_frame_cuts_is_not_moved():
    result, _ = searched(
        Review(WEIGHING), [(0, 150, 60, 180)], [0.8], 0, lambda _: opinion((8, 150, 60, 176), 5)
    )
    assert result.found.boxes.tolist() == [[0, 150, 60, 176]]


def test_the_sweep_finds_what_the_detector_misses_and_lets_it_go_again():
    boat, review = (420, 170, 434, 180), Review(WEIGHING)

    def answer(question):
        shown = geometry.share_inside(np.array([boat]), question.window[None])[0, 0] > 0.9
        return opinion(boat, 8 if shown else -8, chance=float(shown))

    for time_s in range(40):
        result, _ = searched(review, [], [], time_s, answer, line=Horizon(178, 0))
    assert result.found.boxes.tolist() == [list(boat)] and result.found.scores[0] > 0.6
    for time_s in range(40, 43):
        result, _ = searched(review, [], [], time_s, lambda _: opinion(boat, -8))
    assert not len(result.found.boxes)


@pytest.mark.parametrize("look_s", [LOOK_S, 5 * LOOK_S])
def test_the_share_of_a_core_holds_on_a_slow_board_too(look_s):
    allowance, spent_s = Allowance(0.05), 0
    for time_s in np.arange(0, 600, 0.2):
        for _ in range(allowance.looks(time_s)[0]):
            if not allowance.spent:
                allowance.charge(look_s)
                spent_s += look_s
    assert spent_s == pytest.approx(0.05 * 600, rel=0.02)


@pytest.fixture(scope="module")
def boat_at_sea():
    traffic = Traffic(Voyage(3, 1, masthead_camera((640, 360)), roll_deg=0))
    traffic.add("vessel", 14, (0, 100, 3), (85, 0))
    return Picture.from_bgr(Renderer(traffic.voyage).frame(0)), traffic.voyage.placed(0)[0].box


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_shipped_model_tells_a_boat_from_water_and_tightens_its_box(runtime, boat_at_sea):
    (picture, box), second_look = boat_at_sea, SecondLook(runtime)

    def ask(box):
        return second_look.ask(cut_tile(picture, window_round(box), box), window_round(box))

    loose = box + np.tile(box[2:] - box[:2], 2) * (-0.12, 0, 0.1, 0.2)
    boat, water = ask(loose), ask(box + (0, 120, 0, 120))
    assert boat.odds[0] > 1 and water.odds[0] < -1
    assert abs(boat.box[3] - box[3]) < 0.5 * abs(loose[3] - box[3])


@pytest.mark.parametrize(
    ("live", "wanted", "judged"),
    [(True, None, [False, True]), (False, None, [True, True]), (False, False, [False, False])],
)
def test_live_no_search_waits_for_the_second_look(boat_at_sea, live, wanted, judged):
    config = Config(
        cameras=[Camera()], detector=DetectorSettings(second_look=wanted, runtime="onnxruntime")
    )
    rings = {config.first_camera.id: Ring((640, 360))}
    context = Context(config, Job(live=live), "0" * 12, rings, IdAllocator())
    stage, framer, said = Inference(context), Framer(context), []
    for time_s in (0, 2):
        said += stage.handle(SearchRequest(framer.frame(time_s, boat_at_sea[0])))
        for later_s in (0, 1.1, 1.11):
            said += stage.handle(Tick(time_s + later_s))
    found = [message for message in said if isinstance(message, Detections)]
    assert [each.judged is not None and each.judged[0] > 0 for each in found] == judged
