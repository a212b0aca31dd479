"""The fusion stage. It has its own tick, so AIS, radar and alarms go on when a camera dies."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from edge.fusion import targets
from edge.fusion.ais_table import AisTable
from edge.fusion.alignment import Alignment
from edge.fusion.approaches import camera_approaches, plotted_approaches
from edge.fusion.association import Association
from edge.fusion.camera_sensor import CameraSensor
from edge.fusion.marks import mark_unseen
from edge.fusion.own import OwnMotion, own_faults, own_motion, own_state
from edge.fusion.radar_table import RadarTable
from edge.fusion.sensor_tracks import Report, SensorTrack
from edge.fusion.store import TargetStore
from edge.geometry.arrays import Ints
from edge.messages.approaches import Approaches, CameraApproach
from edge.messages.base import Message, Tick
from edge.messages.commands import NotAVessel
from edge.messages.coverage import CameraCoverage
from edge.messages.instruments import Readings
from edge.messages.memory import AlignmentMemory, RecalledAlignment
from edge.messages.motion import Sensor
from edge.messages.records import RadarTarget
from edge.messages.situation import Situation
from edge.messages.stage import Context, Every, Stage
from edge.messages.targets import SensorId, Target
from edge.messages.tracks import Tracks
from edge.messages.workers import Finished
from edge.navigation.own_ship import OwnShip

SITUATION_S = 0.25
_ALIGNMENT_SAVED_S = 120.0
_LONGEST_REST_S = 0.13  # so that a burst of reports has room in the inbox


class Fusion(Stage):
    listens = (Tracks, Readings, NotAVessel, RecalledAlignment, Finished)
    replayed = True

    def __init__(self, context: Context) -> None:
        config = context.config
        self._live, self._ship = context.job.live, OwnShip(config)
        self.wait_s = 0 if self._live else Stage.wait_s
        self._cameras = {c.id: CameraSensor(config, c, self._ship) for c in config.cameras}
        self._ais, self._radar = AisTable(), RadarTable()
        self.alignment = Alignment(
            [camera.id for camera in self._cameras.values()],
            math.radians(self._ship.compass_error_deg),
        )
        self._association = Association(self.alignment)
        self._store = TargetStore(lambda: context.serials.take("target"))
        self._publisher = targets.Publisher()
        self._situations = Every(SITUATION_S)
        self._yaws_deg = {camera.id: camera.yaw_deg for camera in config.cameras}
        self._saves = Every(_ALIGNMENT_SAVED_S)

    def _distrusted(self, now_s: float) -> tuple[Sensor, ...]:
        """By most of the cameras that see. One alone may be wrongly mounted."""
        seeing = [tracks for c in self._cameras.values() if (tracks := c.watch.tracks(now_s))]
        votes = Counter(sensor for tracks in seeing for sensor in tracks.motion.distrusted)
        return tuple(sensor for sensor, count in votes.items() if 2 * count > len(seeing))

    def _reports(self, own: OwnMotion) -> tuple[Report, dict[SensorTrack, CameraApproach]]:
        self.alignment.solve(own.time_s, own.compass_error_rad)
        reports = [self._ais.report(own)]
        approaches: dict[SensorTrack, CameraApproach] = {}
        if radar := self._radar.report(own):
            self.alignment.correct(SensorId("radar"), radar.estimates)
            reports.append(radar)
        for camera in self._cameras.values():
            if seen := camera.report(own):
                self.alignment.correct(camera.id, seen.report.estimates)
                reports.append(seen.report)
                approaches.update(zip(seen.report.tracks, seen.approaches, strict=True))
        return Report.joined(reports), approaches

    def _mark_unseen(self, listed: list[Target], report: Report, rows: Ints, now_s: float) -> None:
        estimates = report.estimates
        near = estimates.plotted[rows] & (estimates.range_m[rows] < targets.REMOTE_M)
        if not near.any():
            return
        marked, rows = [listed[index] for index in np.flatnonzero(near).tolist()], rows[near]
        places_m = estimates.range_m[rows] * np.exp(1j * estimates.true_bearing_rad[rows])
        for camera in self._cameras.values():
            view = camera.viewpoints.last
            if view and view.heading and view.camera.calibrated and camera.watch.tracks(now_s):
                mark_unseen(view, self.alignment.error_rad(camera.id), marked, places_m)

    def _survey(self, own: OwnMotion) -> tuple[list[Target], Approaches]:
        report, approaches = self._reports(own)
        associations = self._association.update(report, own.time_s)
        if not (groups := self._store.update(report.tracks, associations, own.time_s)):
            return [], Approaches()
        speakers = targets.spokesmen(groups, report)
        listed = self._publisher.published(groups, report, speakers, own)
        self._mark_unseen(listed, report, speakers.place, own.time_s)
        return listed, Approaches(
            camera=list(camera_approaches(groups, report, speakers.place, approaches, own)),
            plotted=plotted_approaches(groups, report, speakers.place),
        )

    def _coverage(self, camera: CameraSensor, own: OwnMotion) -> CameraCoverage:
        coverage = camera.watch.coverage(camera.viewpoints.last, own.time_s)
        knocks = self._association.knocks[camera.id]
        turned_deg = knocks.knocked_deg(own.time_s, own.compass_error_rad)
        coverage.knocked_deg = camera.viewpoints.knocked_deg or turned_deg
        return coverage

    def _situation(self, now_s: float) -> Situation:
        distrusted = self._distrusted(now_s)
        own = own_motion(self._ship, now_s, distrusted)
        cameras = [self._coverage(camera, own) for camera in self._cameras.values()]
        listed, approaches = self._survey(own)
        return Situation(
            time_s=now_s,
            utc_offset_s=self._ship.utc_offset_s,
            own=own_state(self._ship, distrusted, now_s),
            own_faults=own_faults(self._ship, distrusted, now_s),
            cameras=cameras,
            targets=listed,
            approaches=approaches,
        )

    def _alignment_memory(self, now_s: float) -> Iterator[AlignmentMemory]:
        if self.alignment.has_learned and self._saves.due(now_s):
            yield AlignmentMemory(yaws_deg=self._yaws_deg, testimonies=self.alignment.testimonies())

    def _hear(self, readings: Readings) -> None:
        self._ship.hear(readings)
        self._ais.hear(readings)
        if echoes := [record for record in readings.records if isinstance(record, RadarTarget)]:
            own = own_motion(self._ship, readings.time_s)
            for echo in echoes:
                self._radar.hear(readings.port, echo, own)

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Tracks():
                self._cameras[message.camera_id].hear(message)
                # A file has no clock but its frames'.
                if not self._live and message.searched:
                    yield self._situation(message.motion.frame.time_s)
            case Tick(now_s) if self._live:
                if self._situations.due(now_s):
                    yield self._situation(now_s)
                    yield from self._alignment_memory(now_s)
                # Nothing that it hears is acted on before the next situation.
                self.rest_s = min(self._situations.remaining_s(now_s), _LONGEST_REST_S)
            case Readings():
                self._hear(message)
            case NotAVessel(target_id):
                self._store.doubt(target_id)
            # Whoever has changed a yaw since has corrected what was learned.
            case RecalledAlignment(memory) if memory.yaws_deg == self._yaws_deg:
                for testimony in memory.testimonies:
                    self.alignment.restore(testimony)
            case Finished("tracking"):
                yield Finished("fusion")
