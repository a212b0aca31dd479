"""Camera motion from sparse optical flow on whatever is far and fixed."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Mask, Pixels
from edge.motion.turning import fit_turn

_CORNERS, _FEWEST = 72, 8
_WINDOW = (13, 13)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03)
_INLIER_PX, _STILL_PX = 0.7, 0.12


class FlowFit(NamedTuple):
    matrix: Floats
    sigma_px: float
    inliers: Mask


def _fit(kind: str, before: Floats, after: Floats) -> FlowFit | None:
    if len(before) < _FEWEST:
        return None
    if kind == "projective":
        found, agreed = cv2.findHomography(before, after, cv2.RANSAC, _INLIER_PX, maxIters=200)
    else:
        estimate = cv2.estimateAffine2D if kind == "affine" else cv2.estimateAffinePartial2D
        found, agreed = estimate(before, after, None, cv2.RANSAC, _INLIER_PX, 200, 0.99, 3)
    if found is None or agreed.sum() < max(_FEWEST, 0.3 * len(before)):
        return None
    matrix, inliers = np.eye(3), agreed[:, 0] > 0
    matrix[: len(found)] = found
    if not 0.7 < matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0] < 1.4:
        return None
    return _with_error(matrix, inliers, before, after)


def _with_error(matrix: Floats, inliers: Mask, before: Floats, after: Floats) -> FlowFit:
    errors = geometry.moved_points(before[inliers], matrix) - after[inliers]
    return FlowFit(matrix, float(np.sqrt(np.square(errors).mean())), inliers)


def _or_a_turn(fit: FlowFit, before: Floats, after: Floats, size: tuple[int, int]) -> FlowFit:
    """Where both explain the points, the turn is the safer guide to the rest of the picture."""
    shift = (after - before)[fit.inliers].mean(axis=0)
    turn = fit_turn(before, after, shift, size, _INLIER_PX)
    if turn and turn[1].sum() >= max(_FEWEST, 0.9 * fit.inliers.sum()):
        return _with_error(*turn, before, after)
    return fit


def _fit_far_things(kind: str, before: Floats, after: Floats) -> FlowFit | None:
    """Rigging moves with the camera and may have the most corners, so moving points vote first."""
    moving = np.abs(after - before).max(axis=1) > _STILL_PX
    if _FEWEST <= moving.sum() < 0.8 * len(moving):
        fit = _fit(kind, before[moving], after[moving])
        # One passing ship is a cluster; the world spreads across the picture.
        if fit and np.ptp(before[moving][fit.inliers, 0]) > 0.5 * np.ptp(before[:, 0]):
            moving[moving] = fit.inliers
            return fit._replace(inliers=moving)
    return _fit(kind, before, after)


def _corners(image: Pixels, allowed: Pixels) -> Floats:
    x, y, width, height = cv2.boundingRect(allowed)
    part = slice(y, y + height), slice(x, x + width)
    spacing = max(5.0, (cv2.countNonZero(allowed) / _CORNERS) ** 0.5 / 3)
    if min(width, height) < 4:
        return np.empty((0, 2), np.float32)
    found = cv2.goodFeaturesToTrack(image[part], _CORNERS, 0.02, spacing, mask=allowed[part])
    return np.array(np.reshape([] if found is None else found, (-1, 2)) + (x, y), np.float32)


class Flow:
    """Works on small grey images. Corners are followed between frames, and renewed at times."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._image: Pixels | None = None
        self._points = np.empty((0, 2), np.float32)
        self._renewed_count = 0

    def forget(self) -> None:
        """The next image does not follow on from the last."""
        self._image = None

    def _follow(self, before: Pixels, image: Pixels, guess: Floats, levels: int) -> FlowFit | None:
        points = self._points
        start = geometry.moved_points(points, guess).astype(np.float32)
        # Only the rows that hold corners, as the pyramids cost more than the points do.
        margin = _WINDOW[0] << (levels - 1)
        top = max(0, int(min(points[:, 1].min(), start[:, 1].min())) - margin)
        rows = slice(
            top, max(top + margin, int(max(points[:, 1].max(), start[:, 1].max())) + margin)
        )
        lift = np.array([0, top], np.float32)
        after, status, _ = cv2.calcOpticalFlowPyrLK(
            before[rows], image[rows], points - lift, start - lift, winSize=_WINDOW,
            maxLevel=levels, criteria=_STOP,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW, minEigThreshold=1e-3,
        )  # fmt: skip
        found = status[:, 0] > 0
        before_points, after = points[found], after[found] + lift
        fit = _fit_far_things(self._kind, before_points, after)
        if fit and self._kind == "similarity":
            fit = _or_a_turn(fit, before_points, after, (image.shape[1], image.shape[0]))
        if fit is None or fit.inliers.sum() < 0.2 * len(points):
            return None
        self._points = after[fit.inliers]
        # Corners bunched in one place say little of the rest of the picture.
        leverage = image.shape[1] / 3.5 / (self._points[:, 0].std() + 1)
        return fit._replace(sigma_px=0.02 + 2 * fit.sigma_px * leverage / len(self._points) ** 0.5)

    def _after_jump(self, before: Pixels, image: Pixels) -> FlowFit | None:
        small = [cv2.pyrDown(grey).astype(np.float32) for grey in (before, image)]
        taper = cv2.createHanningWindow(small[0].shape[::-1], cv2.CV_32F)
        (x, y), _ = cv2.phaseCorrelate(small[0], small[1], taper)
        return self._follow(before, image, np.array([[1, 0, 2 * x], [0, 1, 2 * y], [0, 0, 1]]), 3)

    def step(
        self, image: Pixels, guess: Floats, allowed: Callable[[], Pixels], renew: bool
    ) -> FlowFit | None:
        """The motion since the last image. `allowed` gives where that image may have corners."""
        before, self._image = self._image, image
        if before is None or before.shape != image.shape:
            self._points, self._renewed_count = self._points[:0], _CORNERS
            return None
        if renew or len(self._points) < 0.6 * self._renewed_count:
            self._points = _corners(before, allowed())
            self._renewed_count = len(self._points)
        if len(self._points) < _FEWEST:
            return None
        fit = self._follow(before, image, guess, 2) or self._after_jump(before, image)
        if fit is None:
            self._points, self._renewed_count = self._points[:0], 0
        return fit
