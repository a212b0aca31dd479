"""The tracking stage on an injected clock, with a detector that answers from a script."""

import random

import cv2
import numpy as np
import pytest

from edge.capture.budget import MOST_DETECTOR_DUTY, SearchBudget
from edge.capture.key_frames import TrackedFrames
from edge.capture.stages import Framer
from edge.config.camera import Camera
from edge.config.settings import Config
from edge.geometry.horizon import Horizon
from edge.kinds import LIGHT, VESSEL
from edge.lights.watch import LightTracks
from edge.messages.detections import Detections
from edge.messages.frames import Frame
from edge.messages.motion import Motion
from edge.messages.picture import Picture
from edge.messages.stage import Job
from edge.messages.tracks import LightColour, SearchRequest, Tracks, Verdict
from edge.outputs.boxes import VesselBoxes
from edge.runtime.dispatcher import Dispatcher
from edge.runtime.launch import new_context
from edge.tracking.attention import Attention, Need
from edge.tracking.lit import LitVessels
from edge.tracking.stage import Tracking
from edge.tracking.thumbnails import Thumbnails

GREY = Picture.from_bgr(np.full((48, 64, 3), 90, np.uint8))
HORIZON = Horizon(208, 0)
NOTHING = np.empty((0, 0))


def motion(number, time_s, key=True, since=0, own_parts=None, daylight="day"):
    frame = Frame(
        number=number, time_s=time_s, width=640, height=480, offset=-99, key=key,
        daylight=daylight, camera_id="camera",
    )  # fmt: skip
    return Motion(frame, since, np.eye(3), (0.1, 0.1), "flow", own_parts=own_parts)


def run(boxes_at, seconds, **more):
    """The times of the searches, and every frame's tracks. None from `boxes_at` is no answer."""
    said, searches_s = [], []
    context = new_context(Config(cameras=[Camera()]), Job(live=True, logged=False))
    stage = Dispatcher([Tracking], context, lambda message, _: said.append(message))
    for number in range(1, 10 * seconds + 1):
        moved, before = motion(number, number / 10, number % 2 == 1, number - 1, **more), len(said)
        stage.deliver(moved.frame)
        stage.deliver(moved)
        stage.tick(number / 10)
        for frame in [m.frame for m in said[before:] if isinstance(m, SearchRequest)]:
            searches_s.append(frame.time_s)
            if (boxes := boxes_at(frame.time_s)) is not None:
                count = len(boxes)
                found = np.reshape(boxes, (-1, 4)), np.full(count, 0.7), np.zeros(count, int)
                rest = np.empty(0, int), NOTHING, NOTHING, HORIZON, np.array([[0, 0, 640, 480]])
                stage.deliver(
                    Detections(frame.number, frame.time_s, *found, *rest, camera_id="camera")
                )
                stage.tick(number / 10)
    return np.array(searches_s), [m for m in said if isinstance(m, Tracks)]


def closing(time_s):
    half = 400 / (30 - time_s)
    return [[320 - half, 200 - half / 2, 320 + half, 200 + half / 2]]


@pytest.mark.parametrize(
    ("boxes_at", "gap_s"), [(lambda _: [], 1), (lambda _: closing(0), 0.6), (closing, 0.2)]
)
def test_searches_follow_the_need(boxes_at, gap_s):
    searches_s, tracks = run(boxes_at, 20)
    assert np.diff(searches_s[searches_s > 15]) == pytest.approx(gap_s)
    assert len(tracks) == 200


@pytest.mark.parametrize("appears_s", [3.0, 3.15, 3.7])
def test_a_new_vessel_is_tracked_within_two_seconds(appears_s):
    _, tracks = run(lambda time_s: closing(0) if time_s > appears_s else [], 7)
    assert next(t.motion.frame.time_s for t in tracks if len(t.ids)) - appears_s < 1.5


def test_clutter_cannot_hold_the_detector_at_its_full_rate():
    rng = np.random.default_rng(0)
    searches_s, _ = run(lambda _: np.tile(rng.uniform(0, 460, (2, 2)), 2) + (0, 0, 20, 10), 30)
    assert len(searches_s) / 30 < 2.5


def test_frames_go_on_when_the_detector_dies_and_it_is_still_asked():
    searches_s, tracks = run(lambda time_s: closing(0) if time_s < 3 else None, 10)
    assert tracks[-1].motion.frame.time_s == 10 and not len(tracks[-1].ids)
    assert searches_s[-1] > 8.5


def test_the_detector_rests_at_night():
    assert not len(run(closing, 3, daylight="night")[0])


def test_our_own_anchor_gets_no_track_but_a_far_vessel_behind_a_stay_does():
    own = np.zeros((30, 40), np.uint8)
    own[22:, 18:23] = own[:, 5] = 1
    anchor, far, behind_rail = [290, 360, 365, 470], [82, 200, 94, 208], [240, 360, 365, 470]
    assert run(lambda _: [anchor, far], 2, own_parts=own)[1][-1].boxes.tolist() == [far]
    last = run(lambda _: [np.add(behind_rail, (-30, 0, 0, 0))], 2, own_parts=own)[1][-1]
    assert last.verdict.tolist() == [Verdict.DOUBTED]


def test_a_wrong_mask_cannot_take_the_track_from_a_near_vessel():
    last = run(lambda _: [[100, 50, 500, 400]], 2, own_parts=np.ones((30, 40), np.uint8))[1][-1]
    assert len(last.ids) == 1


@pytest.mark.parametrize(
    ("fps", "rate_hz"), [(5, 5), (10, 10), (15, 10), (25, 10), (29.97, 10), (60, 10)]
)
def test_ten_frames_a_second_are_tracked(fps, rate_hz):
    tracked = TrackedFrames(10)
    count = sum(tracked.includes(n / fps, GREY) for n in range(round(10 * fps)))
    assert count / 10 == pytest.approx(rate_hz, abs=0.2)


def searches_of_four_cameras(cost_s, need_of):
    """The times of each one's searches in a minute: bow, starboard, stern and port."""
    random.seed(0)
    budgets = [SearchBudget(5, yaw_deg) for yaw_deg in (0, 90, 180, 270)]
    attentions, searches_s = [Attention(Config()) for _ in budgets], [[] for _ in budgets]
    for number in range(300):
        for index, budget in enumerate(budgets):
            frame = motion(number, number / 5).frame
            frame.search_gaps = budget.gaps(frame.time_s)
            if attentions[index].wants(frame, need_of(index, frame.time_s)):
                searches_s[index].append(frame.time_s)
                for each in budgets:
                    each.note_cost(cost_s)
    return searches_s


def test_cameras_share_one_budget_and_the_bow_and_threats_get_the_most():
    def counts(threatened):
        def need_of(camera, _):
            return Need(tracks=True, young=False, uncertain=False, closing=camera in threatened)

        return [len(times) for times in searches_of_four_cameras(0.04, need_of)]

    bow, beam, stern, port = counts(range(4))
    assert 0.04 * (bow + beam + stern + port) / 60 == pytest.approx(MOST_DETECTOR_DUTY, abs=0.03)
    assert bow > beam > stern
    _, beam, _, port = counts([1])
    assert beam > 1.5 * port


def test_no_load_keeps_a_camera_from_the_searches_that_prove_a_new_vessel():
    def need_of(camera, time_s):
        return Need(tracks=True, young=camera == 2 and time_s > 30, uncertain=False, closing=False)

    searches_s = searches_of_four_cameras(0.2, need_of)
    assert all(np.diff(times).max() < 1.01 for times in searches_s)
    assert np.diff([time_s for time_s in searches_s[2] if time_s > 30][:3]) == pytest.approx(0.2)


def test_short_of_cores_fewer_frames_are_tracked_but_not_at_night():
    framer = Framer(new_context(Config(cameras=[Camera()]), Job(live=True, logged=False)))
    dark = Picture.from_bgr(np.zeros((48, 64, 3), np.uint8))

    def rate_hz_after(slowdown, picture=GREY):
        for _ in range(20):
            framer.budget.note_cost(0.001, slowdown)
        framer.frame(0, picture)
        return framer.tracked.rate_hz

    assert [rate_hz_after(slowdown) for slowdown in (1.6, 3, 1.6, 1.1)] == [10, 5, 5, 10]
    assert rate_hz_after(3, dark) == 10


def tracks_at(number, lefts, daylight="day", **columns):
    boxes = np.reshape([[left, 100.0, left + 40, 120] for left in lefts.values()], (-1, 4))
    moved = motion(number, number / 30, daylight=daylight)
    arrays = {name: np.array(values) for name, values in columns.items()}
    return Tracks.of(moved, searched=True, ids=np.array([*lefts], int), boxes=boxes, **arrays)


def test_box_files_have_every_frame_and_nothing_that_came_to_be_doubted():
    writer, frames = VesselBoxes(), []
    for number in (1, 4, 7):
        verdict = [Verdict.UNJUDGED, Verdict.DOUBTED if number == 7 else Verdict.UNJUDGED]
        frames += writer.add(tracks_at(number, {1: 2 * number, 2: 300}, verdict=verdict))
    frames += writer.rest()
    written = [(frame.number, frame.ids.tolist(), frame.boxes[0, 0]) for frame in frames]
    assert written == [(number, [1], 2 * number) for number in range(1, 8)]


def test_a_thumbnail_is_of_the_tracks_present_vessel():
    thumbnails, picture = Thumbnails(), Picture.from_bgr(np.full((480, 640, 3), 90, np.uint8))

    def taken(number, generation, score):
        tracks = tracks_at(number, {1: 50}, generation=[generation], scores=[score])
        return thumbnails.better_ones(picture, tracks)

    (first,) = taken(1, 0, 0.9)
    assert cv2.imdecode(np.frombuffer(first.jpeg, np.uint8), 1).shape == (128, 192, 3)
    assert not taken(2, 0, 0.9) and taken(3, 1, 0.4) and not taken(4, 1, 0.4)
    assert taken(600, 1, 0.4)


@pytest.mark.parametrize("first", ["vessel", "light"])
def test_a_vessel_keeps_its_id_through_dusk_and_dawn(first):
    lit = LitVessels(Camera(), iter(range(5, 99)).__next__)
    vessel_id = 1 if first == "vessel" else 9

    def seen(vessel, light):
        tracks = tracks_at(1, {vessel_id: 50} if vessel else {}, "dusk")
        row = [7], [[68, 88, 72, 92]], [0.8], [LightColour.RED], [30.0], [True], [[0, 0]], [0]
        lights = LightTracks(*(np.array(column)[:light] for column in row), None, tracks.motion)
        tracks = lit.with_lights(tracks, lights)
        return list(zip(tracks.ids, tracks.kinds, tracks.lights, strict=True))

    known = 1 if first == "vessel" else 5
    stages = [
        ((True, False), [(known, VESSEL, 0)]),
        ((True, True), [(known, VESSEL, LightColour.RED)]),
        ((False, True), [(known, LIGHT, LightColour.RED)]),
    ]
    for shown, expected in stages if first == "vessel" else stages[::-1]:
        assert seen(*shown) == expected
