"""Each command and the tracker class, on small and large inputs."""

import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from pymavlink.dialects.v20 import common as mavlink

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.outputs.box_files import box_lines
from edge.tracking import Tracker
from tools.benchmarks import peers
from tools.benchmarks.common import MASTHEAD, Figures, Options, masthead, milliseconds
from tools.benchmarks.footage import looped, rendered_video, served, three_boats
from tools.benchmarks.live import Appliance, free_port

_FRAMES = 90
_SIZES = ((854, 480), (1280, 720), (1920, 1080), (3840, 2160))
_SMALL_LOG_BYTES, _LARGE_LOG_BYTES = 50_000, 5_000_000


def _seconds(*arguments: object, may_find_fault: bool = False) -> tuple[float, float]:
    """By the clock, and of processor time in all its processes, start-up included."""

    def children_s() -> float:
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    start_s, start_cpu_s = time.monotonic(), children_s()
    command = [*MASTHEAD, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode not in (0, may_find_fault) or "Traceback" in done.stderr:
        raise RuntimeError(f"{arguments}: {done.stderr}")
    return round(time.monotonic() - start_s, 2), round(children_s() - start_cpu_s, 2)


def frame_sizes(options: Options) -> Figures:
    """For three seconds of simulated video, or one for `detect`, which searches every frame."""
    for size in _SIZES[:: 2 if options.quick else 1]:
        with tempfile.TemporaryDirectory() as name:
            folder, voyage = Path(name), three_boats(size)
            video = rendered_video(folder / "in.mp4", voyage, _FRAMES / 30, 30)
            short = rendered_video(folder / "short.mp4", voyage, 1, 30)
            out, stats = ("--out", folder / "out"), folder / "stats"
            box = ",".join(map(str, geometry.to_xywh(voyage.placed(0)[-1].box[None])[0]))
            masthead("track", video)  # so that no command is charged with compiling for this size
            drawn = "--video", folder / "out.mp4", "--log", folder
            figures = {
                "track": _seconds("track", video, *out, "--stats", stats),
                "its_fps": round(_FRAMES / json.loads(stats.read_text())["seconds"]),
                "with_video_and_log": _seconds("track", video, *out, *drawn),
                "detect": _seconds("detect", short, *out),
                "follow": _seconds("follow", video, *out, "--box", box),
            }
            yield f"{size[1]}p", figures


def _with_targets(count: int, rng: np.random.Generator) -> dict[str, float]:
    image = rng.integers(255, size=(1080, 1920), dtype=np.uint8)
    cells = np.column_stack(np.divmod(np.arange(count), 40))
    still = geometry.from_xywh(np.hstack([cells * (38, 26) + 10, np.tile([28, 14], (count, 1))]))
    scores, plain, seeing = np.full(count, 0.9), Tracker(), Tracker()
    peer = peers.Peer("ByteTrack", 30).tracker()

    def jittered() -> Floats:
        return still + rng.normal(0, 0.7, still.shape)

    with tempfile.TemporaryDirectory() as name:
        given, out, stats = (Path(name) / file for file in ("in", "out", "stats"))
        lines = (box_lines(n + 1, -np.ones(count, int), still, scores) for n in range(_FRAMES))
        given.write_text("".join(lines))
        masthead("track", "--detections", given, "--out", out, "--stats", stats)
        command_ms = 1000 * json.loads(stats.read_text())["seconds"] / _FRAMES
    return {
        "Tracker": milliseconds(lambda: plain.update(jittered(), scores), 20),
        "with_pixels": milliseconds(lambda: seeing.update(still, scores, image=image), 20),
        "ByteTrack": milliseconds(lambda: peers.step(peer, 1, jittered(), scores), 20),
        "track_detections": round(command_ms, 2),
    }


def target_counts(options: Options) -> Figures:
    """Milliseconds a frame."""
    rng = np.random.default_rng(options.seed)
    for count in (1, 20, 200, 500, 2000):
        yield f"{count} targets", _with_targets(count, rng)


def replays(options: Options) -> Figures:
    """Of live runs on simulated video."""
    for size, seconds in (((854, 480), 5), ((1920, 1080), 10 if options.quick else 30)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            video = rendered_video(folder / "in.mp4", three_boats(size), 2, 30)
            with served(video) as source, Appliance(folder, source, "[recording]") as appliance:
                appliance.tracking()
                time.sleep(seconds)
            recordings = appliance.state / "recordings"
            figures = {
                "replay": _seconds("replay", recordings, "--out", folder / "out"),
                "with_video": _seconds("replay", recordings, "--video", folder / "out.mp4"),
            }
            yield f"{seconds} s of recording at {size[1]}p", figures


def setting_up(options: Options) -> Figures:
    """Both commands may end by saying that something is missing."""
    for size, seconds, cameras in (((854, 480), 6, 1), ((1920, 1080), 60, 4)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            short = rendered_video(folder / "short.mp4", three_boats(size), 2, 30)
            video = looped(short, folder / "in.mp4", seconds // 2)
            sections = [f'state_folder = "{folder}"']
            sections.append(f'[display]\nhost = "127.0.0.1"\nport = {free_port()}')
            sections += [f'[[camera]]\nid = "c{n}"\nsource = "{video}"' for n in range(cameras)]
            (config := folder / "masthead.toml").write_text("\n".join(sections))
            calibrating = _seconds("calibrate", video, may_find_fault=True)
            yield f"calibrate, {seconds} s at {size[1]}p", calibrating
            doctoring = _seconds("doctor", "--config", config, may_find_fault=True)
            yield f"doctor, {cameras} at {size[1]}p", doctoring


def _samples(data: Path) -> dict[str, bytes]:
    """Real logs, but for Signal K and MAVLink, whose messages are made here."""
    values = [
        {"path": "navigation.position", "value": {"latitude": 50.1, "longitude": -4.2}},
        {"path": "navigation.headingTrue", "value": 1.2},
    ]
    delta = {"context": "vessels.self", "updates": [{"$source": "gnss", "values": values}]}
    autopilot = mavlink.MAVLink(None, 1, 1)
    return {
        "nmea": (data / "nmea/signalk/gofree-merrimac.log").read_bytes(),
        "nmea2000": (data / "nmea2000/merrimac-ydwg-2020.raw").read_bytes(),
        "gpsd": (data / "nmea/gpsd/sample.aivdm.js.chk").read_bytes(),
        "signalk": json.dumps(delta).encode() + b"\n",
        "mavlink": autopilot.attitude_encode(1000, 0.1, 0.02, 1.2, 0, 0, 0).pack(autopilot),
    }


def decoding(options: Options) -> Figures:
    with tempfile.TemporaryDirectory() as name:
        log = Path(name) / "log"
        for protocol, sample in _samples(options.data).items():
            figures = {}
            for size in (_SMALL_LOG_BYTES, _LARGE_LOG_BYTES):
                log.write_bytes((sample * (size // len(sample) + 1))[:size])
                figures[f"{size / 1e6:g} MB"] = _seconds("decode", log, "--protocol", protocol)
            yield f"decode {protocol}", figures


PARTS = frame_sizes, target_counts, replays, setting_up, decoding
