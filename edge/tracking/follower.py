"""One target followed by SKCF and its colours, with whatever help the detector can give."""

import cmath
import math

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.messages.picture import Picture
from edge.tracking.colour import ColourModel
from edge.tracking.skcf import Skcf

_SMALLEST_SIDE_PX = 4.0
_GOLDEN_ANGLE, _PLACES_TRIED = 2.39996, 3
# A detection helps if it scores this much and overlaps this much.
_HELPFUL_SCORE, _HELPFUL_IOU = 0.3, 0.25
# Colours count for nothing, and in full, when this share of them is the target's own at the start.
_DISTINCT_COLOURS = 0.5, 0.8


class Follower:
    def __init__(self, skcf: Skcf, picture: Picture, box: Floats) -> None:
        self._skcf = skcf
        self._pose = np.append(geometry.to_centres(box[None].astype(float)), 0.0)[None]
        self._velocity = np.zeros(2)
        patches = skcf.patches(picture.luma, self._pose)
        (self._template,), self._polar = skcf.templates(patches), skcf.polar.spectra(patches)
        self._colours = ColourModel(1 + skcf.settings.padding)
        self._colours.learn(picture, skcf.window(self._pose[0]), 1)
        trust = np.interp(self._colours.distinctness, _DISTINCT_COLOURS, (0, 1))
        self._colour_weight = skcf.settings.colour_weight * float(trust)
        self.confidence = self._usual_confidence = 1.0
        self._frames = self._tried = 0

    @property
    def box(self) -> Floats:
        """Round the ellipse that fills its pose, since a hull does not fill its corners."""
        x, y, width, height, angle = self._pose[0].tolist()
        cosine, sine = math.cos(angle), math.sin(angle)
        across = math.hypot(width * cosine, height * sine) / 2
        down = math.hypot(width * sine, height * cosine) / 2
        return np.array([x - across, y - down, x + across, y + down])

    @property
    def hidden(self) -> bool:
        return self.confidence < self._skcf.settings.least_confidence * self._usual_confidence

    @property
    def doubt(self) -> float:
        """From 0, while the target looks as it did, to 1."""
        return self._doubt_at(min(self._usual_confidence, self.confidence))

    def _doubt_at(self, response: float) -> float:
        sure, unsure = self._skcf.settings.doubt_responses
        return min(max((sure - response) / (sure - unsure), 0.0), 1.0)

    def carry(self, matrix: Floats) -> None:
        """Allow for the camera's motion."""
        self._pose[:, :2] = geometry.moved_points(self._pose[:, :2], matrix)

    def _resize(self, picture: Picture, patches: Floats) -> None:
        skcf, settings, pose = self._skcf, self._skcf.settings, self._pose[0]
        polar = skcf.polar.spectra(patches)
        (growth,), (turn,) = skcf.polar.changes(self._polar, polar)
        # The patch is stretched to a square, which exaggerates a turn.
        aspect = pose[2] / pose[3]
        pose[4] += settings.scale_gain * turn / (aspect + 1 / aspect)
        smallest, largest = _SMALLEST_SIDE_PX / pose[2:4].min(), 2 * picture.width / pose[2:4].max()
        pose[2:4] *= min(max(np.exp(settings.scale_gain * growth), min(smallest, 1)), largest)
        self._polar += settings.scale_learning_rate * (polar - self._polar)

    def _locate(self, picture: Picture, poses: Floats) -> tuple[Floats, Floats]:
        skcf, prior = self._skcf, None
        # Only a lasting doubt counts. A sudden one is often another vessel, of much the same paint.
        if weight := self._colour_weight * self._doubt_at(self._usual_confidence):
            windows, cells = map(skcf.window, poses), skcf.settings.cells
            prior = weight * np.array([self._colours.likeness(picture, w, cells) for w in windows])
        centres, heights = skcf.locate(picture.luma, poses, [self._template] * len(poses), prior)
        return centres, heights / (1 + weight)

    def _cast_about(self, picture: Picture) -> Floats | None:
        """Try the next few places on a spiral round where it was lost."""
        settings, poses = self._skcf.settings, self._pose.repeat(_PLACES_TRIED, axis=0)
        for pose in poses:
            self._tried += 1
            step = self._tried % settings.places_searched
            offset = cmath.rect(0.45 * (step + 1) ** 0.5, self._tried * _GOLDEN_ANGLE)
            pose[:2] += np.maximum(pose[2:4], 14) * (offset.real, offset.imag)
        centres, confidences = self._locate(picture, poses)
        if confidences.max() < settings.found_confidence * self._usual_confidence:
            return None
        self.confidence, self._velocity = confidences.max(), np.zeros(2)
        found: Floats = centres[confidences.argmax()]
        return found

    def _learn(self, picture: Picture, patches: Floats, haste: float = 1.0) -> None:
        skcf, settings = self._skcf, self._skcf.settings
        self._template.blend(skcf.templates(patches)[0], min(haste * settings.learning_rate, 1))
        if self._colour_weight:
            rate = min(haste * settings.colour_learning_rate, 1)
            self._colours.learn(picture, skcf.window(self._pose[0]), rate)

    def follow(self, picture: Picture) -> Floats:
        skcf, settings, frame = self._skcf, self._skcf.settings, (picture.width, picture.height)
        before = self._pose[0, :2].copy()
        self._pose[0, :2] = (before + self._velocity).clip(0, frame)
        (centre,), (self.confidence,) = self._locate(picture, self._pose)
        if not self.hidden:
            self._velocity += settings.velocity_gain * (centre - before - self._velocity)
        elif (centre := self._cast_about(picture)) is None:
            self._usual_confidence *= 0.997
            self._velocity *= 0.95
            return self.box
        self._usual_confidence += 0.05 * (self.confidence - self._usual_confidence)
        self._pose[0, :2], self._tried, self._frames = centre.clip(0, frame), 0, self._frames + 1
        resizes, learns = (self._frames % every == 0 for every in settings.scale_and_learn_every)
        if resizes or learns:
            patches = skcf.patches(picture.luma, self._pose)
            if resizes:
                self._resize(picture, patches)
            if learns:
                self._learn(picture, patches)
        return self.box

    def take_help(self, picture: Picture, boxes: Floats, scores: Floats) -> None:
        """Move towards the detection that fits, and learn that view, so that drift is undone."""
        skcf, pose, box = self._skcf, self._pose[0], self.box
        overlaps = geometry.iou(box[None], boxes)[0] * (scores >= _HELPFUL_SCORE)
        # A box that agrees has nothing to teach but the detector's own jitter.
        if not _HELPFUL_IOU < overlaps.max(initial=0) < skcf.settings.agreeing_iou:
            return
        best = (overlaps * scores).argmax()
        gain = skcf.settings.help_gain * self.doubt * scores[best]
        ours, theirs = geometry.to_centres(np.array([box, boxes[best]]))
        pose[:2] += gain * (theirs[:2] - ours[:2])
        along = math.cos(pose[4]) ** 2
        shares = np.array([[along, 1 - along], [1 - along, along]])
        pose[2:4] *= np.exp(gain * shares @ np.log(theirs[2:] / ours[2:]))
        patches = skcf.patches(picture.luma, self._pose)
        self._learn(picture, patches, haste=gain / skcf.settings.learning_rate)
        self._polar += gain * (skcf.polar.spectra(patches) - self._polar)
