"""The appliance's stages on a simulated voyage, in one process and on the voyage's own clock."""

import dataclasses
import heapq
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from msgspec.structs import replace

from edge.alarms.stage import Alarms
from edge.capture.stages import Framer
from edge.config.instruments import Ship
from edge.config.settings import Config
from edge.fusion.stage import Fusion
from edge.geometry.arrays import Pixels
from edge.inference.stage import Inference
from edge.instruments.stages import Decoding
from edge.messages.base import Message, Tick
from edge.messages.instruments import Received
from edge.messages.picture import Picture
from edge.messages.situation import Snapshot
from edge.messages.stage import Context, Every, Job, Stage
from edge.messages.tracks import SearchRequest
from edge.motion.stage import CameraMotion
from edge.runtime.dispatcher import Dispatcher
from edge.runtime.shared_memory import IdAllocator, Ring
from edge.simulation.render import Renderer
from edge.simulation.scenarios import OWN_MMSI
from edge.simulation.talkers import Equipment, instrument_bytes
from edge.simulation.voyage import Voyage
from edge.tracking.stage import Tracking
from tools.benchmarks.simulated_detector import SimulatedDetector

DELAY_S = 0.08
_BOX_FPS = 5
_SHUTTER = -1  # in place of a port


class Painter(Protocol):
    def frame(self, time_s: float) -> Pixels: ...


class SnapshotPace:
    """Seldom while nothing threatens, and at the appliance's own pace while an alarm may come."""

    def __init__(self, quiet_s: float) -> None:
        self._quiet, self._wary = Every(quiet_s), False

    def hear(self, message: Message) -> None:
        if isinstance(message, Snapshot):
            self._wary = any(target.danger == "caution" for target in message.targets)

    def due(self, time_s: float) -> bool:
        return self._quiet.due(time_s) or self._wary


def simulation_config(voyage: Voyage, fit: Equipment | None, **camera: Any) -> Config:
    """The settings given are changed for every camera."""
    ports = fit.instruments(["navigation", "ais", "imu"]) if fit else []
    # An installer's tape measure is out by some per cent, and so is the boat's loading.
    taped = np.random.default_rng([voyage.seed, 6]).normal(1, 0.04)
    cameras = [
        replace(each, **{"latency_s": DELAY_S, "height_m": (each.height_m or 3) * taped} | camera)
        for each in voyage.cameras
    ]
    return Config(cameras=cameras, instruments=ports, ship=Ship(mmsi=OWN_MMSI))


def simulate(
    voyage: Voyage,
    fit: Equipment | None,
    pixels: bool,
    config: Config | None = None,
    fps: float = 10,
    delay_s: float = DELAY_S,
    renderer: Painter | None = None,
    clutter: bool = False,
    snapshot_s: float = 0.0,
    wants_snapshot: Callable[[float], bool] = lambda _: True,
) -> Iterator[Message]:
    """Everything that the stages say. With `pixels` they see only pictures and bytes.

    Without, boxes are simulated at 5 frames a second, and `clutter` adds the detector's false ones.
    While nothing threatens, snapshots are `snapshot_s` apart, which makes such a run cheaper. With
    pixels, fusion and alarms hear everything, but are ticked only at times that `wants_snapshot`.
    """
    config = config or simulation_config(voyage, fit)
    views = [voyage.through(camera) for camera in voyage.cameras]
    rings = {
        camera.id: Ring(view.model.size if pixels else (32, 32))
        for camera, view in zip(config.cameras, views, strict=True)
    }
    job = Job(live=True, simulated=True, logged=False)
    context = Context(config, job, "0" * 12, rings, IdAllocator(cameras=len(views)))
    seeing: tuple[type[Stage], ...] = (Inference, CameraMotion) if pixels else ()
    said: list[Message] = []
    stages = Dispatcher(
        (Decoding, *seeing, Tracking, Fusion, Alarms), context, lambda each, _: said.append(each)
    )

    if pixels:
        painters = [renderer] if renderer else [Renderer(view) for view in views]
        framers = [Framer(dataclasses.replace(context, camera_index=n)) for n in range(len(views))]

        lookers = [stage for stage in stages.stages if isinstance(stage, (*seeing, Tracking))]

        def look(time_s: float) -> None:
            for stage in lookers:
                for message in list(stage.handle(Tick(time_s))):
                    said.append(message)
                    stages.deliver(message)

        def shoot(time_s: float) -> None:
            for painter, framer in zip(painters, framers, strict=True):
                picture = Picture.from_bgr(painter.frame(time_s - delay_s))
                stages.deliver(framer.frame(time_s, picture))
            # Cameras take turns with the detector, a tick each.
            wanted = wants_snapshot(time_s)
            for _ in range(len(views) + 1):
                if wanted:
                    stages.tick(time_s)
                else:
                    look(time_s)
    else:
        imu, keys = bool(fit and fit.imu), Every(0.999 / config.detector.key_frames_hz)
        detectors = {v.camera.id: SimulatedDetector(v, delay_s, imu, clutter) for v in views}
        snapshots = SnapshotPace(snapshot_s)
        trackers = [stage for stage in stages.stages if isinstance(stage, Tracking)]

        def shoot(time_s: float) -> None:
            key = keys.due(time_s)
            for detector, tracker in zip(detectors.values(), trackers, strict=True):
                frame, motion = detector.frame(time_s, key)
                stages.deliver(frame)
                stages.deliver(motion)
                # Its request for a search is answered before the tick that the others share.
                for message in tracker.handle(Tick(time_s)):
                    said.append(message)
                    asked = isinstance(message, SearchRequest)
                    stages.deliver(detector.detections(frame) if asked else message)
            if snapshots.due(time_s):
                stages.tick(time_s)
                for message in said:
                    snapshots.hear(message)

    times_s = np.arange(0.01, voyage.duration_s, 1 / (fps if pixels else _BOX_FPS)).tolist()
    shots = ((time_s + delay_s, _SHUTTER, b"") for time_s in times_s)
    for time_s, port, data in heapq.merge(shots, instrument_bytes(voyage, fit) if fit else ()):
        if port == _SHUTTER:
            shoot(time_s)
            yield from said
            said.clear()
        else:
            stages.deliver(Received(port, time_s, data))
    stages.close()
