"""The self-test of the cameras, and of the detector that they share."""

import itertools
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge.capture.budget import MOST_DETECTOR_DUTY
from edge.capture.daylight import daylight_of
from edge.capture.streams import every_frame
from edge.config.camera import Camera
from edge.config.settings import Config
from edge.errors import MastheadError
from edge.geometry.masks import OwnStructure
from edge.inference.models import open_model
from edge.inference.search import Search
from edge.inference.stage import chosen_runtime
from edge.messages.picture import Picture
from edge.setup.findings import Finding, forbidden_device

_FRAMES = 20
_TIMINGS = 4
_USUAL_SIZE = (1920, 1080)


def _video_devices() -> str:
    return ", ".join(map(str, sorted(Path("/dev").glob("video*")))) or "none"


def _look(camera: Camera, part: str) -> tuple[Finding, Picture | None]:
    if not camera.source:
        advice = f"Set its source. Video devices here: {_video_devices()}."
        return Finding("FAIL", part, "it has no source", advice), None
    if forbidden := forbidden_device(part, camera.source):
        return forbidden, None
    times_s, picture = [], None
    try:
        for time_s, shot in itertools.islice(every_frame(camera), _FRAMES):
            times_s.append(time_s)
            picture = shot
        if picture is None:
            raise MastheadError("it gives no picture")
    except MastheadError as error:
        advice = "Check its power, address and password, and that nothing else has it open."
        return Finding("FAIL", part, str(error), advice), None
    fps = (len(times_s) - 1) / max(times_s[-1] - times_s[0], 1e-3)
    text = f"{picture.width}x{picture.height}, {fps:.0f} fps"
    if picture.width * picture.height > math.prod(camera.largest_frame):
        return Finding("FAIL", part, text, "Lower its size, or raise its largest_frame."), None
    if camera.spectrum == "visible" and daylight_of(picture) == "night":
        return Finding("WARN", part, f"{text}, and dark", "By day, take the lens cap off."), picture
    return Finding("ok", part, text), picture


def _calibration(camera: Camera, part: str) -> Finding:
    found_by_calibrate = {
        "field_of_view_deg": camera.lens or camera.field_of_view_deg,
        "yaw_deg": camera.yaw_deg,
        "pitch_deg": camera.pitch_deg,
        "roll_deg": camera.roll_deg,
    }
    missing = [key for key, value in found_by_calibrate.items() if value is None]
    advice = ["Run `masthead calibrate`."] if missing else []
    if camera.height_m is None:
        missing.append("height_m")
        advice.insert(0, "Measure the lens's height above the water.")
    if not missing:
        return Finding("ok", part, "set")
    text = f"no {', '.join(missing)}, so some bearings or ranges will be missing"
    return Finding("WARN", part, text, " ".join(advice))


def _detector(config: Config, pictures: list[Picture]) -> Finding:
    """Timed on a first key frame from each camera, for which no work can be left out."""
    times_s = []
    try:
        runtime = chosen_runtime(config)
        model = open_model(config.detector, runtime, config.cache_folder)
        for _ in range(_TIMINGS):
            start_s = time.monotonic()
            for picture in pictures:
                Search(model, OwnStructure([])).run(picture, 0.0)
            times_s.append((time.monotonic() - start_s) / len(pictures))
    except MastheadError as error:
        advice = "Correct detector.model and detector.runtime, or remove them."
        return Finding("FAIL", "detector", str(error), advice)
    text = f"{1000 * min(times_s):.0f} ms a key frame on {runtime}"
    most_hz = MOST_DETECTOR_DUTY / min(times_s) / len(pictures)
    if most_hz < config.detector.key_frames_hz:
        advice = f"It can search each camera {most_hz:.1f} times a second. Smaller frames help."
        return Finding("WARN", "detector", text, advice)
    return Finding("ok", "detector", text)


def check_cameras(config: Config) -> Iterator[Finding]:
    if not config.cameras:
        text = "none in the config, so " + (
            "this is an AIS watch" if config.instruments else "nothing would be watched"
        )
        advice = f"Vessels without AIS need a [camera]. Video devices here: {_video_devices()}."
        yield Finding("WARN" if config.instruments else "FAIL", "camera", text, advice)
        return
    pictures = []
    for camera in config.cameras:
        which = f" {camera.id}" if len(config.cameras) > 1 else ""
        finding, picture = _look(camera, f"camera{which}")
        yield finding
        yield _calibration(camera, f"calibration{which}")
        width, height = camera.size or _USUAL_SIZE
        pictures.append(picture or Picture.from_bgr(np.full((height, width, 3), 128, np.uint8)))
    yield _detector(config, pictures)
