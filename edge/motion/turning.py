"""A turn, as a wide lens shows it: the edges of the picture move faster than its middle.

A similarity cannot follow that. Fitted to one side of the picture it takes the turn for a zoom, and
is then far out on the other side.
"""

import numpy as np

from edge.geometry.arrays import Floats, Mask

# Under this sideways shift, in pixels of the small image, the difference is lost in the noise.
_LEAST_SHIFT_PX = 1.0
# How much faster than the middle the edges move. It is the square of the tangent of half the field
# of view, so these are lenses of 25° and 125°.
_EDGE_GAINS = 0.05, 3.7
# As many points as would have to insist on a zoom, since cameras afloat seldom have one.
_ZOOM_RELUCTANCE = np.diag([0.0, 0, 0, 4, 0]) + 1e-6 * np.eye(5)
_FIRST_TOLERANCE = 0.6  # as a share of the shift, which leaves out what moves with the camera


def fit_turn(
    before: Floats, after: Floats, shift: Floats, size: tuple[int, int], tolerance_px: float
) -> tuple[Floats, Mask] | None:
    """The 3x3 transform and the points that agree, or None if they show no turn.

    `shift` is roughly how far the scene has moved.
    """
    if abs(shift[0]) < _LEAST_SHIFT_PX:
        return None
    centre, half = np.divide(size, 2), size[0] / 2
    x, y = ((before - centre) / half).T
    one, zero, moves = np.ones_like(x), np.zeros_like(x), after - before
    # For each point and axis, the effects of: shift across, shift down, roll, zoom, perspective.
    effects = np.array([[one, zero, -y, x, x * x], [zero, one, x, y, x * y]]).transpose(2, 0, 1)
    slack_px = _FIRST_TOLERANCE * float(np.hypot(*shift))
    errors_px = np.hypot(*(moves - shift).T)
    for spare_px in (slack_px, slack_px / 4, 0.0):
        agreed = errors_px < tolerance_px + spare_px
        rows, wanted = effects[agreed].reshape(-1, 5), moves[agreed].ravel()
        terms = np.linalg.solve(rows.T @ rows + _ZOOM_RELUCTANCE, rows.T @ wanted)
        errors_px = np.hypot(*(moves - effects @ terms).T)
    across, down, roll, zoom, perspective = terms.tolist()
    if not across or not _EDGE_GAINS[0] < perspective / across < _EDGE_GAINS[1]:
        return None
    about_centre = np.eye(3) + [
        [zoom / half, -roll / half, across],
        [roll / half, zoom / half, down],
        [-perspective / half**2, 0, 0],
    ]
    to_corner, to_centre = np.eye(3), np.eye(3)
    to_corner[:2, 2], to_centre[:2, 2] = centre, -centre
    matrix = to_corner @ about_centre @ to_centre
    return matrix / matrix[2, 2], errors_px < tolerance_px
