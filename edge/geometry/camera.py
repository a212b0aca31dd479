"""The camera model: from pixels to directions on the boat, and back."""

import math

import cv2
import numpy as np

from edge.config.camera import Camera
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.geometry.earth import horizon_dip_rad
from edge.geometry.horizon import Horizon

# What is assumed of a camera that the config does not describe. Nothing is ranged from these.
_USUAL_FIELD_OF_VIEW_DEG, _USUAL_HEIGHT_M = 70.0, 3.0
_CAMERA_AXES = np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])


def rotation(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Floats:
    """Takes vectors from a turned frame to the frame that it was turned from."""
    yaw, pitch, roll = map(math.radians, (yaw_deg, pitch_deg, roll_deg))
    cy, sy, cp, sp = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    cr, sr = math.cos(roll), math.sin(roll)
    return np.array([
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ])  # fmt: skip


def roll_and_pitch(down: Floats | list[float]) -> tuple[float, float]:
    """Of a forward-starboard-down frame in which gravity points along the unit vector `down`."""
    return math.degrees(math.atan2(down[1], down[2])), -math.degrees(math.asin(down[0]))


class CameraModel:
    def __init__(self, camera: Camera, width: int, height: int) -> None:
        self.settings, self.size = camera, (width, height)
        if camera.lens:
            scale = np.divide(self.size, camera.lens.size)
            focal, centre = scale * camera.lens.focal_px, scale * np.add(camera.lens.centre_px, 0.5)
        else:
            half_view = math.radians(camera.field_of_view_deg or _USUAL_FIELD_OF_VIEW_DEG) / 2
            focal, centre = np.full(2, width / 2 / math.tan(half_view)), np.divide(self.size, 2)
        self.matrix = np.array([[focal[0], 0, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]])
        self._inverse = np.linalg.inv(self.matrix)
        self.focal_px = float(focal[1])
        self._distortion = np.pad(np.array(camera.distortion), (0, 5 - len(camera.distortion)))
        self._distorted = bool(self._distortion.any())
        self.knows_lens = bool(camera.lens or camera.field_of_view_deg)
        self.knows_tilt = camera.pitch_deg is not None and camera.roll_deg is not None
        self.calibrated = self.knows_lens and camera.yaw_deg is not None
        angles = camera.yaw_deg or 0, camera.pitch_deg or 0, camera.roll_deg or 0
        self.to_vessel: Floats = rotation(*angles) @ _CAMERA_AXES
        # From a line in the picture to the normal of its plane.
        self._line_to_vessel = self.to_vessel @ self.matrix.T

    def undistorted(self, points: Floats) -> Floats:
        if not self._distorted or not len(points):
            return points
        rows = np.ascontiguousarray(points[:, None], float)
        return cv2.undistortPoints(rows, self.matrix, self._distortion, P=self.matrix)[:, 0]

    def distorted(self, points: Floats) -> Floats:
        if not self._distorted or not len(points):
            return points
        still = np.zeros(3)
        rays = self._ideal_rays(points)
        return cv2.projectPoints(rays, still, still, self.matrix, self._distortion)[0][:, 0]

    def _ideal_rays(self, points: Floats) -> Floats:
        rays: Floats = points @ self._inverse[:, :2].T + self._inverse[:, 2]
        return rays

    def rays(self, points: Floats) -> Floats:
        """Directions in the camera's frame, with z = 1."""
        return self._ideal_rays(self.undistorted(points))

    def pixels(self, rays: Floats) -> Floats:
        """Of directions ahead of the camera."""
        return self.distorted(geometry.moved_points(rays[:, :2] / rays[:, 2:], self.matrix))

    def to_level(self, roll_deg: float, pitch_deg: float) -> Floats:
        turned: Floats = rotation(0, pitch_deg, roll_deg) @ self.to_vessel
        return turned

    def height_m(self, roll_deg: float, pitch_deg: float) -> float:
        """Above the water, as the boat heels about the GNSS antenna's foot."""
        camera = self.settings
        roll, upright_m = math.radians(roll_deg), camera.height_m or _USUAL_HEIGHT_M
        heeled_m = upright_m * math.cos(roll) - camera.starboard_m * math.sin(roll)
        return max(0.1, heeled_m * math.cos(math.radians(pitch_deg)))

    def homography(self, before: Floats, after: Floats) -> Floats:
        """How far things move in the image as the camera turns between two orientations."""
        matrix: Floats = self.matrix @ after.T @ before @ self._inverse
        matrix /= matrix.item(2, 2)
        return matrix

    def horizon(self, roll_deg: float, pitch_deg: float) -> Horizon:
        """In undistorted pixels, for the boat's attitude."""
        a, b, c = self._inverse.T @ self.to_level(roll_deg, pitch_deg)[2]
        dip = horizon_dip_rad(self.height_m(roll_deg, pitch_deg))
        return Horizon(float((dip - c) / b), float(-a / b))

    def attitude(self, horizon: Horizon) -> tuple[float, float]:
        """The boat's roll and pitch that put the horizon there."""
        normal = (self._line_to_vessel @ (-horizon.slope, 1, -horizon.left_y)).tolist()
        axis = self._line_to_vessel[:, 2].tolist()
        angles = 0.0, 0.0
        for _ in range(2):  # the dip depends a little on the heel
            lift = horizon_dip_rad(self.height_m(*angles)) * math.hypot(*normal)
            down = [part + lift * along for part, along in zip(normal, axis, strict=True)]
            length = math.hypot(*down)
            angles = roll_and_pitch([part / length for part in down])
        return angles
