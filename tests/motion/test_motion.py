import cv2
import numpy as np
import pytest

from edge.config.settings import Config
from edge.geometry import boxes as geometry
from edge.messages.frames import Frame
from edge.messages.picture import Picture
from edge.messages.tracks import Tracks
from edge.motion.estimator import MotionEstimator
from edge.simulation import scenarios
from edge.simulation.backdrop import smooth_noise
from edge.simulation.talkers import Equipment
from tools.benchmarks.simulation_runner import simulate, simulation_config

SMALL = scenarios.masthead_camera((640, 360))


def motions(voyage, fit, delay_s=0.08, **camera):
    messages = simulate(voyage, fit, True, simulation_config(voyage, fit, **camera), 10, delay_s)
    return [message.motion for message in messages if isinstance(message, Tracks)]


def test_a_rail_with_the_best_corners_is_not_taken_for_the_world():
    world = (128 + 14 * smooth_noise(np.random.default_rng(0), (500, 270), (6, 6))).astype(np.uint8)
    estimator = MotionEstimator(Config(), Config().first_camera)
    for number in range(1, 5):
        image = world[:, 3 * number :][:, :480].copy()
        image[215:] = (np.indices((55, 480)) // 11).sum(axis=0) % 2 * 90 + 80
        picture = Picture.from_bgr(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
        motion = estimator.step(
            Frame(number, number / 30, 480, 270, 0, False, camera_id="camera"), picture
        )
    assert geometry.moved_points(np.array([[240.0, 100]]), motion.matrix)[0] == pytest.approx(
        (237, 100), abs=0.2
    )


@pytest.mark.parametrize("view_deg", [40, 110])
def test_a_turn_seen_mostly_on_one_side_holds_for_the_other(view_deg):
    world = (128 + 25 * smooth_noise(np.random.default_rng(0), (480, 270), (5, 5))).astype(np.uint8)
    world[:, 40:300] = world[:80] = world[150:] = 128
    focal_px = 240 / np.tan(np.radians(view_deg / 2))
    lens = np.array([[focal_px, 0, 240], [0, focal_px, 135], [0, 0, 1]])
    turn = lens @ cv2.Rodrigues(np.array([0, 4 / focal_px, 0]))[0] @ np.linalg.inv(lens)
    estimator = MotionEstimator(Config(), Config().first_camera)
    for number in (1, 2):
        picture = Picture.from_bgr(cv2.cvtColor(world, cv2.COLOR_GRAY2BGR))
        frame = Frame(number, number / 10, 480, 270, 0, False, camera_id="camera")
        motion = estimator.step(frame, picture)
        world = cv2.warpPerspective(world, turn, (480, 270), borderMode=cv2.BORDER_REPLICATE)
    points = np.array([[60.0, 140], [240, 140], [420, 140]])
    assert geometry.moved_points(points, motion.matrix) == pytest.approx(
        geometry.moved_points(points, turn), abs=0.5
    )


def test_a_blank_picture_gives_no_motion_and_wide_gates():
    estimator, picture = (
        MotionEstimator(Config(), Config().first_camera),
        Picture.from_bgr(np.full((270, 480, 3), 90, np.uint8)),
    )
    motion = [
        estimator.step(Frame(n, n / 10, 480, 270, 0, True, camera_id="camera"), picture)
        for n in (1, 2)
    ][-1]
    assert motion.source == "none" and min(motion.sigma_px) > 2 and np.isfinite(motion.matrix).all()


def test_a_late_camera_is_found_out():
    last = motions(
        scenarios.open_water(1, 7, camera=SMALL, roll_deg=15), Equipment(), 0.15, latency_s=0
    )[-1]
    assert last.delay_s == pytest.approx(0.15, abs=0.02) and not last.distrusted


def test_a_roll_of_the_wrong_sign_is_left_out():
    last = motions(scenarios.open_water(1, 7, camera=SMALL, roll_deg=10), Equipment(roll_sign=-1))[
        -1
    ]
    assert last.distrusted == ("attitude",) and last.source != "aided"


@pytest.mark.parametrize(
    ("scenario", "least", "most"), [("open_water", 0.85, 1), ("strait", 0, 0), ("marina", 0, 0)]
)
def test_a_shoreline_is_never_taken_for_the_horizon(scenario, least, most):
    keys = [m for m in motions(scenarios.SCENARIOS[scenario](2, 2.5), Equipment()) if m.frame.key]
    assert least <= np.mean([m.horizon is not None for m in keys]) <= most
