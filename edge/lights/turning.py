"""How the camera turned between two dark frames, from the lights themselves."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge.geometry.arrays import Floats, Mask
from edge.geometry.camera import CameraModel

_AGREED_PX = 1.5


class Turn(NamedTuple):
    matrix: Floats  # 3x3, from where the lights were expected to where they were found
    agreed: Mask
    scatter_px: float


def fit_turn(
    camera: CameraModel, expected: Floats, found: Floats, trust: Floats, sigma_px: float
) -> Turn:
    """Some of the pairs may be wrong. With a single one, the camera is taken not to have rolled."""
    x, y = ((expected - camera.matrix[:2, 2]) / camera.focal_px).T
    # How each point moves for a small turn about the camera's x, y and z axes.
    slopes = np.array([[-x * y, 1 + x * x, -y], [-1 - y * y, x * y, x]]).transpose(2, 0, 1)
    misses = found - expected
    # Start from the shift that the most trust lies near.
    shifts = misses[:, 0] + 1j * misses[:, 1]
    support = trust @ (np.abs(shifts[:, None] - shifts) < _AGREED_PX + sigma_px / 4)
    errors = misses - misses[(support + trust / 10).argmax()]
    trust = np.sqrt(trust / trust.max())
    prior = np.diag([1, 1, 0.5]) / sigma_px**2
    flat = slopes.reshape(-1, 3)
    for scale_px in (sigma_px / 2 + 1, math.sqrt(sigma_px / 2 + 1), 1.0):
        weights = 4 * trust / (1 + np.einsum("ij,ij->i", errors, errors) / scale_px**2) ** 2
        weighted = flat.T * weights.repeat(2)
        turn_px = np.linalg.solve(weighted @ flat + prior, weighted @ misses.ravel())
        errors = misses - (flat @ turn_px).reshape(-1, 2)
    apart_px = np.hypot(*errors.T)
    agreed = apart_px < _AGREED_PX
    rotation = cv2.Rodrigues(turn_px / camera.focal_px)[0]
    return Turn(
        matrix=camera.homography(rotation, np.eye(3)),
        agreed=agreed,
        scatter_px=float(apart_px[agreed].mean()) if agreed.any() else sigma_px,
    )
