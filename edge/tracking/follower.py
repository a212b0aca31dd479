"""One target followed by SKCF alone."""

import numpy as np

from edge.arrays import Floats
from edge.geometry import boxes as geometry
from edge.picture import Picture
from edge.tracking.skcf import Skcf

_SMALLEST_SIDE_PX = 4.0
_MOST_TURN_RAD = 0.6


class Follower:
    def __init__(self, skcf: Skcf, picture: Picture, box: Floats) -> None:
        self._skcf = skcf
        self._pose = np.append(geometry.to_centres(box[None].astype(float)), 0.0)[None]
        self._velocity = np.zeros(2)
        patches = skcf.patches(picture.luma, self._pose)
        (self._template,), self._polar = skcf.templates(patches), skcf.polar.spectra(patches)
        self.confidence = self._usual_confidence = 1.0

    @property
    def box(self) -> Floats:
        box: Floats = geometry.from_centres(self._pose[:, :4])[0]
        return box

    @property
    def hidden(self) -> bool:
        return self.confidence < self._skcf.settings.least_confidence * self._usual_confidence

    def carry(self, matrix: Floats) -> None:
        """Allow for the camera's motion."""
        self._pose[:, :2] = geometry.moved_points(self._pose[:, :2], matrix)

    def _resize_and_learn(self, picture: Picture) -> None:
        skcf, settings, pose = self._skcf, self._skcf.settings, self._pose[0]
        patches = skcf.patches(picture.luma, self._pose)
        polar = skcf.polar.spectra(patches)
        (growth,), (turn,) = skcf.polar.changes(self._polar, polar)
        # The patch is stretched to a square, which exaggerates a turn.
        aspect = pose[2] / pose[3]
        turned = pose[4] + settings.scale_gain * turn / (aspect + 1 / aspect)
        pose[4] = min(max(turned, -_MOST_TURN_RAD), _MOST_TURN_RAD)
        smallest, largest = _SMALLEST_SIDE_PX / pose[2:4].min(), 2 * picture.width / pose[2:4].max()
        pose[2:4] *= min(max(np.exp(settings.scale_gain * growth), min(smallest, 1)), largest)
        self._polar += settings.scale_learning_rate * (polar - self._polar)
        self._template.blend(skcf.templates(patches)[0], settings.learning_rate)

    def follow(self, picture: Picture) -> Floats:
        before = self._pose[0, :2].copy()
        self._pose[0, :2] = (before + self._velocity).clip(0, (picture.width, picture.height))
        centres, (self.confidence,) = self._skcf.locate(picture.luma, self._pose, [self._template])
        self._usual_confidence += 0.05 * (self.confidence - self._usual_confidence)
        if self.hidden:
            self._velocity *= 0.95
            return self.box
        self._pose[:, :2] = centres.clip(0, (picture.width, picture.height))
        if self._skcf.settings.least_confidence:
            self._velocity += 0.3 * (self._pose[0, :2] - before - self._velocity)
        self._resize_and_learn(picture)
        return self.box
