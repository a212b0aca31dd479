"""The clips stage: each alarm's video, from the cameras that show its target."""

import math
from collections.abc import Iterator

import av

from edge.config.camera import Camera
from edge.geometry.earth import signed_deg
from edge.messages.base import Message, Tick
from edge.messages.frames import Frame, Packet
from edge.messages.health import Health, PartId, State
from edge.messages.kept import ClipKept
from edge.messages.situation import Snapshot
from edge.messages.stage import Context, Every, Stage
from edge.messages.targets import Target
from edge.storage.alarm_windows import AlarmWindows, Window
from edge.storage.clips import files
from edge.storage.clips.coded import Coded, CodedVideo
from edge.storage.clips.held import HeldVideo
from edge.storage.clips.mp4 import ClipFile
from edge.storage.disk import KEPT_FROM_VIDEO_BYTES, require_room

_CLIPS_IN_CAP = 4
# The rest of the cap is for the next second's video, and the files' own tables.
_PRUNED_TO = 0.95
# So that a target on the edge between two cameras does not cut each one's clip to pieces.
_LINGER_S = 10.0
_PART = PartId("recording", "clips")


def _cameras_showing(target: Target) -> set[str]:
    ids = {target.camera_id, *(view.camera_id for view in target.views)}
    return {each for each in ids if each}


def _camera_facing(target: Target, cameras: list[Camera]) -> str:
    bearing_deg = target.relative_bearing_deg or 0
    return min(cameras, key=lambda each: abs(signed_deg((each.yaw_deg or 0) - bearing_deg))).id


class _CameraClips:
    def __init__(self, context: Context, camera: Camera) -> None:
        self._context = context
        self._camera_id = camera.id
        self.video = CodedVideo(camera, context.rings[camera.id])
        self.held = HeldVideo(cameras=len(context.config.cameras))
        self.clip: ClipFile | None = None
        self.windows: list[Window] = []
        self.wanted_s = -math.inf

    def _kept(self, clip: ClipFile) -> ClipKept:
        return ClipKept(
            file=clip.path.name,
            camera=self._camera_id,
            time_s=clip.start_s,
            duration_s=clip.duration_s,
            target_ids=sorted(clip.target_ids),
        )

    def finish(self) -> Iterator[ClipKept]:
        if clip := self.clip:
            self.clip = None
            clip.close()
            yield self._kept(clip)

    def _needs_new_file(self, coded: Coded) -> bool:
        most_bytes = self._context.config.log.clips_mb * 1e6 / _CLIPS_IN_CAP
        clip = self.clip
        return not clip or clip.codec != coded.codec or clip.size_bytes > most_bytes

    def write(self, now_s: float) -> Iterator[ClipKept]:
        folder = self._context.config.log_folder
        if self.clip and not self.clip.path.exists():
            yield from self.finish()
        files.clips_folder(folder).mkdir(parents=True, exist_ok=True)
        require_room(folder, KEPT_FROM_VIDEO_BYTES)
        keys_only = not any(window.is_detailed(now_s) for window in self.windows)
        for coded in self.held.take():
            if coded.key and self._needs_new_file(coded):
                yield from self.finish()
                path = files.next_clip(folder, self._context.run_id, self._camera_id)
                path.touch()
                self.clip = ClipFile(path, coded)
            if self.clip:
                self.clip.target_ids.update(window.target.id for window in self.windows)
                self.clip.write(coded, keys_only)
        if self.clip:
            yield self._kept(self.clip)


class Clips(Stage):
    listens = (Packet, Frame, Snapshot)
    unhurried = (Packet, Frame)

    def __init__(self, context: Context) -> None:
        self._context = context
        self._cameras = {each.id: _CameraClips(context, each) for each in context.config.cameras}
        self._windows = AlarmWindows()
        self._chosen: dict[int, set[str]] = {}  # cameras, by target
        self._seconds = Every(1.0)
        self._fault = ""

    def _choose_cameras(self, now_s: float) -> None:
        """A target that no camera shows stays with the last that did."""
        windows = self._windows.open_at(now_s)
        self._chosen = {
            target.id: _cameras_showing(target)
            or self._chosen.get(target.id)
            or {_camera_facing(target, self._context.config.cameras)}
            for target in (window.target for window in windows)
        }
        for camera_id, camera in self._cameras.items():
            if shown := [each for each in windows if camera_id in self._chosen[each.target.id]]:
                camera.windows = shown
                camera.wanted_s = now_s
            elif not windows or now_s - camera.wanted_s > _LINGER_S:
                camera.windows = []

    def _write(self, now_s: float) -> Iterator[Message]:
        for camera in self._cameras.values():
            yield from camera.write(now_s) if camera.windows else camera.finish()
        if writing := {camera.clip.path for camera in self._cameras.values() if camera.clip}:
            config = self._context.config
            files.prune(config.log_folder, _PRUNED_TO * config.log.clips_mb * 1e6, writing)
            self._fault = ""

    def _each_second(self, now_s: float) -> Iterator[Message]:
        self._choose_cameras(now_s)
        try:
            yield from self._write(now_s)
        except (OSError, av.FFmpegError) as error:
            self._fault = f"the last alarm's clip could not be written: {error.strerror}"
            for camera in self._cameras.values():
                yield from camera.finish()
        # Not a failure: that would sound a second alarm in the midst of the first.
        state: State = "degraded" if self._fault else "ok"
        yield Health(_PART, now_s, state, self._fault or "kept for each alarm")

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Packet():
                camera = self._cameras[message.camera_id]
                if camera.video.wants(message):
                    spool = self._context.spools[message.camera_id]
                    data = spool.copy(message.offset, message.size)
                    for coded in camera.video.of_packet(message, data):
                        camera.held.add(coded)
            case Frame():
                camera = self._cameras[message.camera_id]
                for coded in camera.video.of_frame(message):
                    camera.held.add(coded)
            case Snapshot():
                self._windows.hear(message)
            case Tick(now_s) if self._seconds.due(now_s):
                yield from self._each_second(now_s)

    def close(self) -> None:
        for camera in self._cameras.values():
            list(camera.finish())
