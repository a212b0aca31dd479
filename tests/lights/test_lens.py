"""A cover over the lens after dark, through every stage."""

import numpy as np

from edge.lights import lens
from edge.messages.situation import Snapshot
from edge.simulation import scenarios
from edge.simulation.night import NightRenderer
from edge.simulation.night_scenery import Night
from edge.simulation.voyage import Voyage
from tools.benchmarks.night_voyages import NightVoyage

SIZE = 320, 180


class Covered(NightRenderer):
    def __init__(self, voyage, from_s, to_s):
        super().__init__(voyage, Night())
        self.span_s, self.rng = (from_s, to_s), np.random.default_rng(0)

    def frame(self, time_s):
        if not self.span_s[0] <= time_s < self.span_s[1]:
            return super().frame(time_s)
        image = self.rng.integers(0, 7, (*SIZE[::-1], 3), np.uint8)
        image[40, 50] = 90  # a hot pixel shows under any cover
        return image


def statuses(seconds, *covered_s):
    voyage = Voyage(3, seconds, scenarios.masthead_camera(SIZE, 30), night=True, coast=True)
    trip = NightVoyage(voyage, Night(), None)
    snapshots: list[Snapshot] = list(trip.snapshots(renderer=Covered(voyage, *covered_s)))
    return {round(each.status.time_s): each.status for each in snapshots}


def test_a_lens_covered_after_dark_is_blind_until_it_is_uncovered():
    at = statuses(19, 6, 13)
    assert [at[time_s].coverage.state for time_s in (5, 7, 12, 18)] == [
        "lights_only",
        "lights_only",  # as a wave over the lens would be
        "blind",
        "lights_only",
    ]
    assert [alarm.level for alarm in at[12].alarms if alarm.kind == "dark"] == ["warning"]


def test_a_night_in_which_nothing_ever_shows_is_said_to_be_blank(monkeypatch):
    monkeypatch.setattr(lens, "_BLANK_AFTER_S", 4)
    at = statuses(7, -1, 7)
    assert (at[3].coverage.cause, at[6].coverage.cause) == (None, "dark")
    assert at[6].coverage.state == "lights_only"
