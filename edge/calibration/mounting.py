"""Finding how a camera is mounted: tilt from the horizon, and yaw and lens from AIS."""

from collections import deque
from typing import NamedTuple

import numpy as np

from edge.calibration.aim import AimFinder, Mark, TooLittleEvidenceError, level_model
from edge.config.camera import Camera
from edge.config.settings import Config
from edge.fusion.ais_table import AisTable
from edge.fusion.own import own_motion
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.geometry.camera import roll_and_pitch, rotation
from edge.geometry.horizon import Horizon
from edge.messages.base import Message
from edge.messages.instruments import Readings
from edge.messages.stage import Every
from edge.messages.tracks import Tracks
from edge.navigation.own_ship import OwnShip

_SAMPLE_S, _MOST_SAMPLES, _MOST_VESSELS = 0.5, 4000, 24
# Against an attitude sensor; and with none, for the boat's rolling to average out.
_LEAST_HORIZONS, _LEAST_SWAYING_HORIZONS = 15, 120
# A vessel's bearing is sure while its report is this fresh, and its place this sharp.
_FRESH_S, _VAGUEST_RAD = 25.0, 0.03
_OFF_MIDDLE_SHARE = 0.05  # of a vessel's width, by which a box's middle misses hers
_SMALLEST_SHARE = 0.008  # of the frame's width


class _Level(NamedTuple):
    line: Horizon
    felt_deg: tuple[float, float] | None  # roll and pitch, by the boat's own sensor


class Mounting(NamedTuple):
    settings: dict[str, float]
    notes: list[str]


def _down(roll_deg: float, pitch_deg: float) -> Floats:
    down: Floats = rotation(0, pitch_deg, roll_deg)[2]
    return down


class MountingEvidence:
    """For one camera, which is the config's first unless another is given."""

    def __init__(self, config: Config, camera: Camera | None = None) -> None:
        self._camera, self._ship = camera or config.first_camera, OwnShip(config)
        self._ais, self._samples = AisTable(), Every(_SAMPLE_S)
        self._levels: deque[_Level] = deque(maxlen=_MOST_SAMPLES)
        self._marks: deque[Mark] = deque(maxlen=_MOST_SAMPLES)
        self._size = 1, 1

    def hear(self, message: Message) -> None:
        match message:
            case Readings():
                self._ship.hear(message)
                self._ais.hear(message)
            case Tracks(searched=True) if message.camera_id == self._camera.id:
                if self._samples.due(message.motion.frame.time_s):
                    self._see(message)

    def _sure_vessels(self, time_s: float) -> tuple[Floats, Floats, Floats] | None:
        """The relative bearings, their sigmas, and the MMSIs of the nearest, padded with NaN."""
        if not (heard := self._ais.report(own_motion(self._ship, time_s))):
            return None
        tracks, ais = heard
        place_m = ais.range_m * np.exp(1j * ais.relative_bearing_rad)
        place_m -= complex(self._camera.forward_m, self._camera.starboard_m)
        sure = (time_s - ais.measured_s < _FRESH_S) & (ais.bearing_sigma_rad < _VAGUEST_RAD)
        rows = np.flatnonzero(sure & ~np.isnan(place_m) & [track.afloat for track in tracks])
        rows = rows[np.argsort(np.abs(place_m[rows]))[:_MOST_VESSELS]]
        bearings_deg, sigmas_deg, mmsis = np.full((3, _MOST_VESSELS), np.nan)
        bearings_deg[: len(rows)] = np.degrees(np.angle(place_m[rows]))
        off_middle_rad = _OFF_MIDDLE_SHARE * np.fmax(ais.width_rad[rows], 0)
        sigmas_deg[: len(rows)] = np.degrees(np.hypot(ais.bearing_sigma_rad[rows], off_middle_rad))
        mmsis[: len(rows)] = [tracks[row].mmsi for row in rows.tolist()]
        return (bearings_deg, sigmas_deg, mmsis) if len(rows) else None

    def _see(self, tracks: Tracks) -> None:
        motion, time_s = tracks.motion, tracks.motion.frame.time_s - tracks.motion.delay_s
        self._size = motion.frame.width, motion.frame.height
        if motion.horizon:
            felt = self._ship.attitude_at(time_s)
            self._levels.append(_Level(motion.horizon, felt and (felt[0].value, felt[1].value)))
        line = motion.horizon or motion.waterline
        if line and (vessels := self._sure_vessels(time_s)):
            large = geometry.sizes(tracks.detected)[:, 0] > _SMALLEST_SHARE * motion.frame.width
            whole = ~(tracks.cut.any(axis=1) | tracks.hidden)
            for centre_px in geometry.centres(tracks.detected[large & whole]):
                self._marks.append(Mark(centre_px, line, *vessels))

    def _tilt_deg(
        self, levels: list[_Level], view_deg: float | None, yaw_deg: float
    ) -> tuple[float, float]:
        """The roll and pitch that turn gravity as the camera sees it to where the boat has it."""
        model = level_model(self._camera, self._size, view_deg)
        seen = np.array([_down(*model.attitude(level.line)) for level in levels])
        felt = np.array([_down(*(level.felt_deg or (0, 0))) for level in levels])
        roll_deg = pitch_deg = 0.0
        for _ in range(4):
            errors = seen @ rotation(yaw_deg, pitch_deg, roll_deg).T - felt
            down = np.median(errors @ rotation(yaw_deg, 0, 0), axis=0) + (0, 0, 1)
            roll_step, pitch_step = roll_and_pitch(down / np.linalg.norm(down))
            roll_deg += roll_step
            pitch_deg += pitch_step
        return roll_deg, pitch_deg

    def _add_aim(self, found: dict[str, float]) -> str:
        try:
            aim = AimFinder(self._camera, self._size, list(self._marks)).find()
        except TooLittleEvidenceError as why:
            return f"Not enough evidence for yaw or field of view: {why}."
        found["yaw_deg"] = aim.yaw_deg
        if aim.field_of_view_deg:
            found["field_of_view_deg"] = aim.field_of_view_deg
        what = "Yaw and field of view" if aim.field_of_view_deg else "Yaw"
        return f"{what} from {aim.vessels} AIS vessels; any error in the compass is included."

    def _add_tilt(self, found: dict[str, float]) -> str:
        levels, against = [each for each in self._levels if each.felt_deg], "the attitude sensor"
        if len(levels) < _LEAST_HORIZONS:
            levels, against = list(self._levels), "the boat taken as upright on average"
            if len(levels) < _LEAST_SWAYING_HORIZONS:
                return "Not enough evidence for pitch or roll: that needs a minute of open horizon."
        view_deg = found.get("field_of_view_deg", self._camera.field_of_view_deg)
        if not (view_deg or self._camera.lens):
            return "Not enough evidence for pitch or roll: set field_of_view_deg first."
        yaw_deg = found.get("yaw_deg", self._camera.yaw_deg or 0)
        found["roll_deg"], found["pitch_deg"] = self._tilt_deg(levels, view_deg, yaw_deg)
        return f"Pitch and roll from {len(levels)} horizons, against {against}."

    def solve(self) -> Mounting:
        found: dict[str, float] = {}
        return Mounting(settings=found, notes=[self._add_aim(found), self._add_tilt(found)])
