"""Reading a vessel's colours from lamps drawn a few pixels apart."""

import numpy as np
import pytest

from edge.lights.watch import LightWatch
from edge.messages.frames import Frame
from edge.messages.motion import Motion
from edge.messages.picture import Picture
from edge.messages.tracks import LightColour
from edge.simulation import scenarios
from edge.simulation.lamps import GREEN, RED, WHITE, YELLOW
from edge.simulation.night import shine

SIZE = 160, 96
BOTH = LightColour.RED | LightColour.GREEN
FLUORESCENT, SODIUM = (0.85, 1.1, 0.8), (0.02, 0.5, 2.5)


def colours_seen(lamps_at, seconds=4, afterglow=False):
    """Each lamp is pixels right and down, a peak, and a colour. The picture sways."""
    watch, rng = LightWatch(scenarios.masthead_camera(SIZE, 10)), np.random.default_rng(0)
    before, seen = None, []
    for number in range(1, 5 * seconds):
        time_s = number / 5
        middle = np.array([80 + 3 * np.sin(time_s), 48 + 3 * np.sin(1.3 * time_s)])
        image = np.full((*SIZE[::-1], 3), 6, np.uint8)
        if afterglow:
            image[: round(middle[1]) + 2] = 12, 12, 34
        lamps = lamps_at(time_s)
        peaks = np.array([np.multiply(peak, colour) for *_, peak, colour in lamps])
        shine(image, middle + [lamp[:2] for lamp in lamps], peaks)
        image = (image + rng.normal(0, 1.5, (*SIZE[::-1], 1))).clip(0, 255).astype(np.uint8)
        frame = Frame(number, time_s, *SIZE, 0, True, daylight="night", camera_id="camera")
        lights = watch.update(Picture.from_bgr(image), Motion.unmeasured(frame, before or frame))
        before = frame
        seen.append(lights.colours.tolist())
    return seen


@pytest.mark.parametrize(
    ("lamps", "shown"),
    [
        ([(-1, 0, 0.05, GREEN), (1, 0, 0.05, RED)], BOTH),
        ([(-1.5, 2, 0.08, GREEN), (1.5, 2, 0.08, RED), (0, 0, 0.25, WHITE)], BOTH),
        ([(1, 2, 0.04, RED), (0, 0, 0.2, WHITE)], LightColour.RED),
        ([(-1, 2, 0.04, GREEN), (0, 0, 0.2, WHITE)], LightColour.GREEN),
        ([(0, 0, 0.2, FLUORESCENT)], LightColour.WHITE),
        # A tricolour end on, a street lamp, and two vessels' sidelights.
        ([(0, 0, 0.05, GREEN), (0.1, 0, 0.05, RED)], LightColour.UNKNOWN),
        ([(0, 0, 0.1, SODIUM)], LightColour.UNKNOWN),
        ([(0, 0, 0.1, YELLOW)], LightColour.UNKNOWN),
        ([(2, 0, 0.05, GREEN), (-2, 0, 0.05, RED)], LightColour.UNKNOWN),
    ],
)
def test_lamps_in_one_spot_are_read_or_called_unknown(lamps, shown):
    assert colours_seen(lambda _: lamps)[-1] == [shown]


def test_a_red_afterglow_is_no_sidelight():
    lamps = [(-1, 2, 0.08, GREEN), (0, 0, 0.2, WHITE)]
    assert colours_seen(lambda _: lamps, afterglow=True)[-1] == [LightColour.GREEN]
    assert colours_seen(lambda _: lamps[1:], afterglow=True)[-1] == [LightColour.WHITE]


@pytest.mark.parametrize(("period_s", "lit_s"), [(1, 0.4), (4, 2), (6, 4.5)])
def test_a_red_buoy_in_one_spot_with_a_green_sidelight_is_not_heading_at_us(period_s, lit_s):
    def lamps_at(time_s):
        ship = [(-1, 2, 0.1, GREEN), (0, 0, 0.3, WHITE)]
        return ship + [(3, 2, 0.1, RED)] * (time_s % period_s < lit_s)

    seen = colours_seen(lamps_at, 14)
    assert all(colours in ([LightColour.GREEN], [LightColour.UNKNOWN]) for colours in seen[-32:])
