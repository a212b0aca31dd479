"""Which way up a picture of mirror-calm water is."""

import cv2
import numpy as np
import pytest

from edge.capture.recordings import image_paths
from edge.motion.upright import upright_log_odds


def test_of_a_bank_and_its_reflection_the_fainter_is_the_water():
    blotches = np.random.default_rng(0).uniform(-60, 60, (12, 40))
    bank = cv2.resize(blotches, (240, 72), interpolation=cv2.INTER_CUBIC)
    picture = (120 + np.vstack([bank, 0.5 * bank[::-1]])).clip(0, 255).astype(np.uint8)
    assert upright_log_odds(picture) > 2.5 > -2.5 > upright_log_odds(picture[::-1, ::-1].copy())


@pytest.mark.data
def test_most_real_ponds_are_surely_the_right_way_up(options):
    paths = image_paths(options.data / "stills/pond/images")[::5]
    greys = [cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_4) for path in paths]
    odds = np.array([upright_log_odds(grey) for grey in greys])
    assert (odds > 2.5).mean() > 0.7 and odds.min() > -1.5
