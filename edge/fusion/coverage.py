"""Which bearings are being watched, and how well."""

import itertools
import math
from collections import deque

import numpy as np

from edge.config.camera import Camera
from edge.fusion.viewpoint import Viewpoint
from edge.messages.coverage import (
    CameraCoverage,
    Cause,
    Coverage,
    ImageQuality,
    NightView,
    Sector,
    SectorState,
    silent_after_s,
)
from edge.messages.expiring import Expiring
from edge.messages.tracks import Tracks

_DETECTOR_SILENT_S, _STARTING_S = 3.5, 8.0
_LEAST_SEEN_SHARE = 0.75
# Blind for this share of the window, in two spells or more, is a picture that keeps failing.
_WINDOW_S, _MOST_BLIND_SHARE = 12.0, 0.3
_RECOVERED_AFTER_S = 6.0
# Dusk takes many minutes. Darkness that follows daylight within seconds is a covered lens.
# A second of daylight passes this share, and a flash of lightning does not.
_DAYLIGHT_MEMORY_S, _RECENT_DAYLIGHT_SHARE = 8.0, 0.08


def blind(cause: Cause, calibrated: bool) -> Coverage:
    return Coverage(
        state="blind",
        cause=cause,
        sectors=[],
        calibrated=calibrated,
        ranging=False,
        steady_bearing="unavailable",
    )


def _sectors(edges_deg: list[float], states: list[SectorState]) -> list[Sector]:
    sectors, first = [], 0
    for state, run in itertools.groupby(states):
        last = first + len(list(run))
        sectors.append(Sector(from_deg=edges_deg[first], to_deg=edges_deg[last], state=state))
        first = last
    return sectors


def coverage(view: Viewpoint, quality: ImageQuality, night: NightView | None = None) -> Coverage:
    camera, (width, height) = view.camera, view.camera.size
    x = np.linspace(0, width, len(quality.columns) + 1)
    y = camera.horizon(view.roll_deg, view.pitch_deg).y_at(x)
    edges_deg = np.degrees(view.angles(np.column_stack([x, y]))[0]).round(1).tolist()
    # Where the horizon has left the picture, so have the far targets.
    framed = np.abs((y[1:] + y[:-1]) / 2 - height / 2) < height / 2
    states: list[SectorState] = [
        state if inside else "blind" for state, inside in zip(quality.columns, framed, strict=True)
    ]
    watched = [state for state in states if state != "masked"]
    result = Coverage(
        state="seeing",
        cause=quality.cause or ("no_horizon" if framed.mean() < 0.5 else None),
        sectors=[],
        calibrated=camera.calibrated,
        ranging=view.tilt_sigma_rad < 0.02,
        steady_bearing=view.steadied_by,
        monochrome=bool(night and night.monochrome),
    )
    seen_enough = watched.count("seeing") >= _LEAST_SEEN_SHARE * len(watched)
    if watched.count("blind") == len(watched):
        result.state, result.ranging = "blind", False
    elif "lights_only" in watched and not seen_enough and not result.cause:
        result.state, result.ranging = "lights_only", False
    elif result.cause or not seen_enough:
        result.state = "degraded"
    for column, crowded in enumerate(night.crowded if night else ()):
        if crowded and states[column] == "lights_only":
            states[column] = "degraded"
            result.cause = result.cause or ("shore_lights" if result.state != "seeing" else None)
    if night and night.lens == "blank" and result.state == "lights_only":
        result.cause = "dark"
    result.sectors = _sectors(edges_deg, states)
    return result


class _Outages:
    """The recent spells with no good picture, so that blindness is judged by its share of time."""

    def __init__(self, silent_s: float) -> None:
        self._silent_s = silent_s
        self._spells: deque[tuple[float, float]] = deque(maxlen=64)
        self._good_s: float | None = None
        self._spoilt = False
        self._failing = False

    def _is_out(self, time_s: float) -> bool:
        return self._good_s is not None and (self._spoilt or time_s - self._good_s > self._silent_s)

    def note(self, time_s: float, good: bool) -> None:
        if good:
            if self._good_s is not None and self._is_out(time_s):
                self._spells.append((self._good_s, time_s))
            self._good_s = time_s
        self._spoilt = not good

    def keeps_failing(self, now_s: float) -> bool:
        if self._good_s is None:
            return False
        spells = [*self._spells, *[(self._good_s, now_s)] * self._is_out(now_s)]
        lengths_s = [end - max(start, now_s - _WINDOW_S) for start, end in spells]
        recent_s = [length_s for length_s in lengths_s if length_s > 0]
        if not recent_s or now_s - spells[-1][1] > _RECOVERED_AFTER_S:
            self._failing = False
        elif len(recent_s) > 1 and sum(recent_s) > _MOST_BLIND_SHARE * _WINDOW_S:
            self._failing = True
        # One that has failed for good is named for what it is.
        return self._failing and now_s - self._good_s < _RECOVERED_AFTER_S


class _Darkness:
    """Tells a covered lens from nightfall, by how fast the daylight or the lights went."""

    def __init__(self) -> None:
        self._daylight_share = 0.0
        self._time_s: float | None = None
        self._dark = False
        self.covered = False

    def note(self, tracks: Tracks, quality: ImageQuality) -> None:
        frame = tracks.motion.frame
        step_s = 0 if self._time_s is None else min(max(frame.time_s - self._time_s, 0), 1)
        self._time_s = frame.time_s
        in_daylight = frame.daylight == "day" and "seeing" in quality.columns
        self._daylight_share += (in_daylight - self._daylight_share) * step_s / _DAYLIGHT_MEMORY_S
        dark = "lights_only" in quality.columns and "seeing" not in quality.columns
        lens = tracks.night.lens if tracks.night else "unproven"
        if not dark or lens == "open":
            self.covered = False
        elif lens == "covered":
            self.covered = True
        elif not self._dark:
            self.covered = self._daylight_share > _RECENT_DAYLIGHT_SHARE
        self._dark = dark


class CameraWatch:
    """Whether one camera's pipeline is alive, and what it covers."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._silent_s = silent_after_s(camera)
        self._tracks: Expiring[Tracks] = Expiring(self._silent_s)
        self._quality: Expiring[ImageQuality] = Expiring(_DETECTOR_SILENT_S)
        self._outages = _Outages(self._silent_s)
        self._darkness = _Darkness()
        self._started_s: float | None = None
        self._searched_s = -math.inf
        # When tracks last came, however old their frame was.
        self._heard_s = -math.inf
        self._news = False

    def hear(self, tracks: Tracks) -> None:
        time_s = tracks.motion.frame.time_s
        self._tracks.set(tracks, time_s)
        self._news = True
        if tracks.searched:
            self._searched_s = time_s
        if tracks.motion.quality:
            self._quality.set(tracks.motion.quality, time_s)
            self._darkness.note(tracks, tracks.motion.quality)
        if quality := self._quality.at(time_s):
            sees = bool({"seeing", "degraded", "lights_only"} & {*quality.columns})
            self._outages.note(time_s, good=sees and not self._darkness.covered)

    def tracks(self, now_s: float) -> Tracks | None:
        """The newest, if they may be believed."""
        frozen = self._quality.last and self._quality.last.cause == "frozen"
        return None if frozen else self._tracks.at(now_s)

    def _failure(self, now_s: float) -> Cause | None:
        """Why nothing that the picture shows can count."""
        self._started_s = now_s if self._started_s is None else self._started_s
        if self._news:
            self._heard_s, self._news = now_s, False
        begun = self._quality.last and self._searched_s > -math.inf
        if not begun and now_s - self._started_s < _STARTING_S:
            return "starting"
        if self._outages.keeps_failing(now_s):
            # A frozen stream seems to thaw whenever its picture is coded anew.
            quality = self._quality.at(now_s)
            return "frozen" if quality and quality.cause == "frozen" else "intermittent"
        if not self._tracks.at(now_s):
            came_late = self._heard_s - self._tracks.time_s > self._silent_s / 2
            return "late" if came_late and now_s - self._heard_s < self._silent_s else "camera_dead"
        frame_s = self._tracks.time_s
        if frame_s - self._searched_s > _DETECTOR_SILENT_S or not self._quality.at(frame_s):
            return "detector_stalled"
        return "dark" if self._darkness.covered else None

    def coverage(self, view: Viewpoint | None, now_s: float) -> CameraCoverage:
        failure, tracks, quality = self._failure(now_s), self._tracks.at(now_s), self._quality.last
        if view and tracks and quality and not failure:
            covered = coverage(view, quality, tracks.night)
        else:
            covered = blind(failure or "camera_dead", bool(view and view.camera.calibrated))
        result = CameraCoverage(camera_id=self._camera.id, coverage=covered)
        if view and tracks:
            result.frame, result.capture_time_s = tracks.motion.frame.number, view.time_s
        return result
