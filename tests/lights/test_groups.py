"""Which lights are one vessel's."""

import numpy as np

from edge.lights.groups import Grouper
from edge.lights.points import Points
from edge.lights.sorting import Sorted
from edge.lights.spots import NO_SPOTS

FOCAL_PX = 1000


def lights_at(*x, log_flux=2.5):
    count = len(x)
    spots = NO_SPOTS._replace(
        places=np.column_stack([x, [300.0] * count]),
        log_flux=np.full(count, log_flux),
        width_px=np.full(count, 4.0),
        sharp=np.zeros(count, bool),
    )
    return Points.born(spots, 1, 0.0)


def regrouped(grouper, points):
    listed = Sorted(listed=np.ones(len(points.ids), bool), crowded=[])
    grouper.regroup(points, listed, FOCAL_PX, True, 0.0)
    return points.group.tolist()


def test_a_ships_far_apart_masthead_lights_are_one_target_if_they_keep_company():
    points = lights_at(100, 200)
    assert regrouped(Grouper(), points) == [1, 1]
    points = lights_at(100, 200)
    points.velocities[1, 0] = 3
    assert regrouped(Grouper(), points) == [1, 2]


def test_a_closing_boat_is_not_taken_into_a_ship_that_passes_behind_her():
    grouper, points = Grouper(), lights_at(100, 400)
    points.growth_per_s[1], points.approached[1] = 0.03, True
    assert regrouped(grouper, points) == [1, 2]
    points.places[1, 0] = 130
    points.extend(lights_at(120))
    assert regrouped(grouper, points) == [1, 2, 2]
