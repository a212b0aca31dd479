"""Video to work on: rendered, looped, re-encoded, or served as a camera would serve it."""

import itertools
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from edge.geometry.arrays import Pixels
from edge.simulation.render import Renderer
from edge.simulation.scenarios import Traffic, masthead_camera
from edge.simulation.voyage import Voyage


def images_of(video: Path, most: int | None = None) -> Iterator[Pixels]:
    """In BGR, as OpenCV reads them."""
    capture = cv2.VideoCapture(str(video))
    for _ in itertools.islice(iter(capture.grab, False), most):
        yield capture.retrieve()[1]


def write_video(
    path: Path, images: Iterable[Pixels], fps: int, bit_rate: int | None = None, **container: str
) -> Path:
    """As a camera encodes: a key frame each second, and none out of order."""
    with av.open(str(path), "w", container_options=container) as film:
        options = {"preset": "veryfast", "g": str(fps), "bf": "0", "threads": "1"}
        options |= {"b": str(bit_rate), "preset": "superfast"} if bit_rate else {"crf": "22"}
        stream = film.add_stream("libx264", fps, options)
        for image in images:
            if not stream.codec_context.is_open:
                stream.height, stream.width = image.shape[:2]
            film.mux(stream.encode(av.VideoFrame.from_ndarray(image.view(np.uint8), "bgr24")))
        film.mux(stream.encode(None))
    return path


def three_boats(size: tuple[int, int] = (640, 360)) -> Voyage:
    """They lie still, and near enough to be found at any size of frame."""
    traffic = Traffic(Voyage(7, 60, masthead_camera(size), speed_kn=0, roll_deg=1.5))
    for kind, length_m, range_m, bearing in (
        ("ferry", 40, 300, -17),
        ("vessel", 14, 130, 1),
        ("ship", 120, 800, 18),
    ):
        traffic.add(kind, length_m, (0, range_m, bearing), (80, 0))
    return traffic.voyage


def rendered_video(path: Path, voyage: Voyage, seconds: float, fps: int = 10) -> Path:
    renderer = Renderer(voyage)
    return write_video(
        path,
        (renderer.frame(n / fps) for n in range(round(seconds * fps))),
        fps,
        movflags="faststart",
    )


def copy_packets(source: Path, film: Any, loops: int, paced: bool = False) -> None:
    stream, shift_s, start_s = None, Fraction(0), time.monotonic()
    for _ in range(loops):
        with av.open(str(source)) as original:
            video = original.streams.video[0]
            stream = stream or film.add_stream_from_template(video)
            assert video.time_base and video.duration
            shift, unit = int(shift_s / video.time_base), video.time_base
            for packet in original.demux(video):
                if packet.pts is None or packet.dts is None:
                    continue
                packet.pts, packet.dts, packet.stream = (
                    packet.pts + shift,
                    packet.dts + shift,
                    stream,
                )
                time.sleep(max(0, start_s + float(packet.dts * unit) - time.monotonic()) * paced)
                film.mux(packet)
            shift_s += video.duration * unit


def looped(source: Path, path: Path, loops: int) -> Path:
    with av.open(str(path), "w") as film:
        copy_packets(source, film, loops)
    return path


@contextmanager
def served(source: Path, starts_s: list[float] | None = None) -> Iterator[str]:
    """An address on loopback at which the video plays round and round, in real time.

    `starts_s` gains the time at which it begins for each viewer.
    """

    def serve(server: socket.socket) -> None:
        with suppress(OSError):
            while True:
                with server.accept()[0] as viewer, suppress(OSError, av.FFmpegError):
                    options = {"flush_packets": "1"}
                    with av.open(
                        viewer.makefile("wb", 0), "w", "nut", container_options=options
                    ) as film:
                        if starts_s is not None:
                            starts_s.append(time.monotonic())
                        copy_packets(source, film, 10_000, paced=True)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}"
        server.shutdown(socket.SHUT_RDWR)
