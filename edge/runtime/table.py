"""Which stages share a process. Each message goes to every stage that listens for its type.

The feedback edges are Released and DetectorLoad to capture, Detections to motion, ExpectedHorizon
to inference, and the crew's commands from the display. Sources come first, and are stopped first.
"""

import dataclasses
from importlib import import_module
from typing import NamedTuple

from edge.config.settings import Config
from edge.messages.stage import Job, Stage
from edge.runtime.worker import ProcessSpec


class _Line(NamedTuple):
    process: str
    stage: str  # under `edge`, and imported only if it is wanted
    wanted: object = True
    patience_s: float = 3.0
    compiles: bool = False
    writes_video: bool = False
    loses_data: bool = False
    gives_way: bool = False


def _lines(config: Config, job: Job) -> list[_Line]:
    live, camera = job.live, any(camera.source for camera in config.cameras)
    tuned = live and camera and config.detector.runtime == "auto"
    filmed = live and job.logged and camera
    sent = {instrument.protocol for instrument in config.instruments if live and instrument.send}
    plotted = (live and config.plotters) or "nmea" in sent
    return [
        _Line("instruments", "instruments.ports.Ports", live and config.instruments),
        _Line(
            "instruments",
            "instruments.stages.Decoding",
            live and config.instruments,
            loses_data=True,
        ),
        # Decoding can skip to a key frame. A search that ends late has been for nothing.
        _Line("capture", "capture.stages.LiveCapture", live and camera, 4.5, gives_way=True),
        _Line("capture", "capture.stages.FileCapture", not live),
        _Line("inference", "runtime.tuning.RuntimeTuning", tuned),
        _Line("inference", "inference.stage.Inference", camera, compiles=True),
        _Line("tracking", "motion.stage.CameraMotion", camera),
        _Line("tracking", "tracking.stage.Tracking", camera),
        _Line("tracking", "outputs.boxes.BoxWriter", job.boxes),
        _Line("video", "outputs.video.VideoWriter", job.video),
        _Line("fusion", "storage.state.StateKeeper", live and job.logged),
        _Line("fusion", "fusion.stage.Fusion", live or job.logged),
        _Line("fusion", "alarms.stage.Alarms", live or job.logged),
        _Line("outputs", "outputs.plotter.PlotterOutput", plotted),
        _Line("outputs", "outputs.signalk.SignalKOutput", "signalk" in sent),
        _Line("outputs", "outputs.bus_alerts.BusAlerts", "nmea2000" in sent),
        _Line("outputs", "outputs.mavlink.MavlinkOutput", "mavlink" in sent),
        _Line("display", "display.stage.Display", live and config.display.enabled),
        _Line(
            "display", "storage.corrections.stage.Corrections", filmed and config.display.enabled
        ),
        _Line(
            "recorder",
            "storage.clips.stage.Clips",
            filmed and config.log.clips_mb,
            writes_video=True,
        ),
        _Line(
            "recorder",
            "storage.recording.stage.Recorder",
            live and config.recording,
            writes_video=True,
        ),
        _Line("logbook", "storage.log.stage.Logbook", job.logged, patience_s=4.5),
    ]


def _for_each_camera(spec: ProcessSpec, config: Config) -> list[ProcessSpec]:
    """So that one camera's death costs only its own sector."""
    if not any(stage.per_camera for stage in spec.stages):
        return [spec]
    several = len(config.cameras) > 1
    return [
        dataclasses.replace(
            spec, name=f"{spec.name}-{camera.id}" if several else spec.name, camera_id=camera.id
        )
        for camera in config.cameras
        if camera.source
    ]


def process_table(config: Config, job: Job) -> list[ProcessSpec]:
    specs: dict[str, ProcessSpec] = {}
    for line in (line for line in _lines(config, job) if line.wanted):
        module, _, name = line.stage.rpartition(".")
        stage: type[Stage] = getattr(import_module(f"edge.{module}"), name)
        spec = specs.get(line.process) or ProcessSpec(line.process, ())
        specs[line.process] = dataclasses.replace(
            spec,
            stages=(*spec.stages, stage),
            patience_s=max(spec.patience_s, line.patience_s),
            compiles=spec.compiles or line.compiles,
            writes_video=spec.writes_video or line.writes_video,
            gives_way=spec.gives_way or line.gives_way,
            loses_data=spec.loses_data or line.loses_data,
        )
    return [each for spec in specs.values() for each in _for_each_camera(spec, config)]
