"""Each camera's newest frame with its tracks, and the few frames that the crew has held still."""

import time

import numpy as np
from cachetools import LRUCache
from msgspec.structs import replace

from edge.config.camera import Camera
from edge.display.hub import News
from edge.display.views import LineSource, Shot, Shown, View, as_jpeg, render
from edge.geometry import boxes as geometry
from edge.geometry.camera import CameraModel
from edge.geometry.horizon import Horizon
from edge.messages.coverage import silent_after_s
from edge.messages.expiring import Expiring
from edge.messages.motion import Motion
from edge.messages.picture import Picture
from edge.messages.stage import Pictures
from edge.messages.tracks import Tracks

_MOST_HELD = 2
# A frame this much newer than the tracks is shown without waiting for its own.
_AHEAD_OF_TRACKS_S = 0.15
# A still must fit in one message, however noisy it is.
_STILL_WIDEST_PX = 1280
_STILL_QUALITIES = (85, 60, 30, 10)
_STILL_MOST_BYTES = 250_000


def _size(motion: Motion) -> tuple[int, int]:
    return motion.frame.width, motion.frame.height


def _carried(tracks: Tracks, motions: list[Motion]) -> Tracks:
    """On the newest of those frames, with each box moved as the camera has moved."""
    for motion in motions:
        if motion.frame.number > tracks.motion.frame.number:
            centres = geometry.centres(tracks.boxes)
            shifts = geometry.moved_points(centres, motion.matrix) - centres
            tracks = replace(tracks, motion=motion, boxes=tracks.boxes + np.tile(shifts, 2))
    return tracks


class Feed:
    def __init__(self, camera: Camera, ring: Pictures, frames: News) -> None:
        self.camera = camera
        self.frames = frames
        self._ring = ring
        self._tracks: Expiring[Tracks] = Expiring(silent_after_s(camera))
        self._untracked: list[Motion] = []  # of the frames since those tracks
        self._announced = 0
        self._model: CameraModel | None = None
        self._last_line_share = 0.5  # of the way down the frame
        self._held: LRUCache[int, Shot] = LRUCache(_MOST_HELD)

    def hear(self, tracks: Tracks) -> None:
        """From the stage's thread. All else is for the server's."""
        self._tracks.set(tracks, tracks.motion.frame.time_s)
        number = tracks.motion.frame.number
        self._untracked = [motion for motion in self._untracked if motion.frame.number > number]
        if number > self._announced:
            self._announce(number)

    def hear_motion(self, motion: Motion) -> None:
        """While tracking waits for the detector, the picture goes on without it."""
        tracks = self._tracks.at(motion.frame.time_s)
        if tracks and _size(motion) == _size(tracks.motion):
            # A new list, since the web server's thread may be reading the old one.
            self._untracked = [*self._untracked, motion]
            if motion.frame.time_s - tracks.motion.frame.time_s > _AHEAD_OF_TRACKS_S:
                self._announce(motion.frame.number)

    def _announce(self, number: int) -> None:
        self._announced = number
        self.frames.announce()

    def _model_for(self, width: int, height: int) -> CameraModel:
        if self._model is None or self._model.size != (width, height):
            self._model = CameraModel(self.camera, width, height)
        return self._model

    def _line(self, motion: Motion) -> tuple[Horizon, LineSource]:
        if motion.horizon:
            return motion.horizon, "horizon"
        if motion.expected_horizon:
            return motion.expected_horizon, "attitude"
        if motion.waterline:
            return motion.waterline, "shore"
        return Horizon(left_y=self._last_line_share * motion.frame.height, slope=0.0), "none"

    def newest(self) -> Shot | None:
        """Its picture is still in the ring, so `show` checks it again after use."""
        tracks = self._tracks.at(time.monotonic())
        if tracks is None:
            return None
        tracks = _carried(tracks, self._untracked)
        frame = tracks.motion.frame
        model = self._model_for(frame.width, frame.height)
        line, source = self._line(tracks.motion)
        middle_y = line.left_y + line.slope * frame.width / 2
        self._last_line_share = min(max(middle_y / frame.height, 0.0), 1.0)
        picture = self._ring.read(frame)
        return Shot(tracks=tracks, picture=picture, model=model, line=line, line_source=source)

    def show(self, view: View) -> tuple[Shown, bytes] | None:
        if view.held_frame is not None:
            held = self._held.get(view.held_frame)
            return render(view, held) if held else None
        shot = self.newest()
        if shot is None:
            return None
        if view.hold:
            shot = shot._replace(picture=Picture(*(plane.copy() for plane in shot.picture.planes)))
        rendered = render(view, shot)
        frame = shot.tracks.motion.frame
        if not self._ring.intact(frame):
            return None
        if view.hold:
            self._held[frame.number] = shot
        return rendered

    def held_jpeg(self, number: int) -> bytes:
        """Empty if that frame was not held."""
        held = self._held.get(number)
        if held is None:
            return b""
        image = held.picture.bgr(_STILL_WIDEST_PX)
        jpegs = (as_jpeg(image, quality) for quality in _STILL_QUALITIES)
        return next((jpeg for jpeg in jpegs if len(jpeg) <= _STILL_MOST_BYTES), b"")
