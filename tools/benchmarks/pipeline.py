"""The speed of the whole: against peers on a file, live on one core, and at the start."""

import asyncio
import hashlib
import inspect
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import aiohttp
import click
import cv2
import numpy as np

from edge.config.settings import Config
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Pixels
from edge.outputs.box_files import by_frame, read_rows
from edge.runtime.tuning import tuning_request
from edge.simulation import scenarios
from edge.simulation.rig import Rig
from edge.simulation.talkers import Equipment
from tools.benchmarks.common import AVX2, Figures, Options, masthead
from tools.benchmarks.footage import images_of, served, write_video
from tools.benchmarks.live import Appliance, free_port
from tools.benchmarks.probe import TOKEN
from tools.benchmarks.race import race

_HARBOUR_FPS, _LOOP_FRAMES, _APPEARS_FRAME = 30, 288, 150
_MARGIN_PX = (-8, -8, 8, 8)
_BITS_A_PIXEL_A_SECOND = 4e6 / (1920 * 1080)
_PAGE_WIDTH_PX, _BAND_HEIGHT_PX = 1024, 160


def _clear_shift_px(own: Floats, truth: Floats) -> int:
    """How far along the shore there is no vessel, on any frame on which `own` is painted out."""
    frames = by_frame(truth)

    def is_clear(shift_px: int) -> bool:
        for row in own[own[:, 0] <= _APPEARS_FRAME]:
            box = geometry.from_xywh(row[None, 2:6]) + _MARGIN_PX + (shift_px, 0, shift_px, 0)
            if geometry.intersections(box, geometry.from_xywh(frames[row[0]][:, 2:6])).any():
                return False
        return True

    return next(filter(is_clear, range(0, 1000, 10)))


class _Footage:
    """Harbour as a camera would encode it. Its plainest vessel is painted out at first."""

    def __init__(self, options: Options, width: int, fps: int) -> None:
        self._stride, self._scale = _HARBOUR_FPS // fps, width / 1920
        self.size = width, width * 9 // 16
        truth = read_rows(options.data / "onboard/harbour.gt.txt", 9, 9)
        here = truth[truth[:, 0] == _APPEARS_FRAME]
        boxes = geometry.from_xywh(here[:, 2:6])
        alone = (geometry.intersections(boxes + _MARGIN_PX, boxes) > 0).sum(axis=1) == 1
        plainest = here[(alone * here[:, 6] * geometry.areas(boxes)).argmax(), 1]
        rows = truth[truth[:, 1] == plainest]
        self._boxes = dict(zip(rows[:, 0] - 1, geometry.from_xywh(rows[:, 2:6]), strict=True))
        # Kept from run to run, for as long as the code that makes it is the same.
        recipe = hashlib.sha256(inspect.getsource(_Footage._images).encode()).hexdigest()[:8]
        self.path = Config().cache_folder / f"footage-{recipe}-{width}-{fps}.mp4"
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            video = options.data / "onboard/harbour.mp4"
            images = self._images(video, _clear_shift_px(rows, truth))
            bit_rate = round(_BITS_A_PIXEL_A_SECOND * math.prod(self.size))
            write_video(self.path.with_suffix(".part.mp4"), images, fps, bit_rate).rename(self.path)

    def _images(self, video: Path, shift_px: int) -> Iterator[Pixels]:
        for index, image in enumerate(images_of(video, _LOOP_FRAMES)):
            if index % self._stride:
                continue
            if index < _APPEARS_FRAME and index in self._boxes:
                # With real shore, since a smear can itself pass for a hull.
                left, top, right, bottom = (self._boxes[index] + _MARGIN_PX).clip(0).astype(int)
                image[top:bottom, left:right] = image[top:bottom, shift_px:][:, left:right]
            yield cv2.resize(image, None, None, self._scale, self._scale, cv2.INTER_AREA)

    def seconds_to_track(
        self, frames: list[tuple[float, float, Floats]], start_s: float
    ) -> float | None:
        """The longest from the vessel's first frame to the arrival of a track on it.

        `frames` have a time, a delay and boxes. None if its place had a track before it came.
        """
        waits_s, waiting = [], False
        for time_s, delay_s, boxes in frames:
            # By the clock, since frames that were dropped have no numbers.
            number = int((time_s - start_s) * _HARBOUR_FPS / self._stride + 0.25)
            index = number * self._stride % _LOOP_FRAMES
            if index not in self._boxes:
                continue
            truth = self._scale * self._boxes[index][None]
            tracked = (geometry.iou(truth, np.reshape(boxes, (-1, 4))) > 0.3).any()
            if waiting and index >= _APPEARS_FRAME:
                waits_s.append((index - _APPEARS_FRAME) / _HARBOUR_FPS + delay_s)
            waiting = (waiting or index < _APPEARS_FRAME) and not tracked
        return round(max(waits_s), 2) if waits_s else None


async def _view(port: int, cameras: int) -> None:
    """Takes the targets and each camera's horizon band, as a page does, until the run ends."""
    size = _PAGE_WIDTH_PX // cameras, _BAND_HEIGHT_PX
    views = [{"camera_id": f"c{index}", "kind": "band", "size": size} for index in range(cameras)]

    async def read(targets: aiohttp.ClientWebSocketResponse) -> None:
        async for _ in targets:
            pass

    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with (
        aiohttp.ClientSession(f"http://127.0.0.1:{port}", headers=headers) as session,
        session.ws_connect("/api/stream?compact") as targets,
        session.ws_connect("/api/video") as video,
    ):
        reading = asyncio.create_task(read(targets))
        await video.send_json({"views": views})
        async for answer in video:
            assert answer.type is aiohttp.WSMsgType.BINARY, answer.data
            await video.send_json({"views": views})
        reading.cancel()


def _keep_viewing(port: int, cameras: int, run: "subprocess.Popen[bytes]") -> None:
    while run.poll() is None:
        with suppress(aiohttp.ClientConnectionError):
            asyncio.run(_view(port, cameras))
        time.sleep(0.3)


def _hold_to(duty: float, run: "subprocess.Popen[bytes]") -> None:
    """As the kernel enforces a quota: a share of each 100 ms."""
    while duty < 1 and run.poll() is None:
        for number, seconds in ((signal.SIGSTOP, 0.1 * (1 - duty)), (signal.SIGCONT, 0.1 * duty)):
            os.killpg(run.pid, number)
            time.sleep(seconds)


def _compile_for(frame_size: tuple[int, int]) -> None:
    """As the first start does, so that the run is measured on the runtime that it would keep."""
    subprocess.run(
        [sys.executable, "-m", "edge.runtime.tuning", str(os.getpid())],
        input=tuning_request(Config(), {frame_size}),
        env=os.environ | AVX2,
        capture_output=True,
        check=True,
    )


def _probed(options: Options, footage: _Footage, cameras: int, duty: float = 1) -> Any:
    """With simulated instruments, the log and one viewer, on AVX2."""
    starts_s: list[list[float]] = [[] for _ in range(cameras)]
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        rig = stack.enter_context(Rig(scenarios.strait(options.seed, 300), Equipment()))
        sections = [f'[display]\nhost = "127.0.0.1"\nport = {port}']
        for each in rig.config().instruments:
            sections.append(
                f'[[instruments]]\nsource = "{each.source}"\nprotocol = "{each.protocol}"'
            )
        for index in range(cameras):
            source = stack.enter_context(served(footage.path, starts_s[index]))
            sections.append(
                f'[[camera]]\nid = "c{index}"\nsource = "{source}"\nfield_of_view_deg = 70\n'
                f"height_m = 2\nyaw_deg = {index * 360 / cameras}"
            )
        (config := folder / "masthead.toml").write_text("\n".join(sections))
        # Share the compiled kernels of earlier runs, as a board that has run before has them.
        (folder / "masthead").mkdir()
        Config().cache_folder.mkdir(parents=True, exist_ok=True)
        (folder / "masthead/cache").symlink_to(Config().cache_folder)
        _compile_for(footage.size)
        # Long enough for the vessel to appear once, and for the 2 s after that.
        seconds = "12" if options.quick else "30"
        printed = stack.enter_context(tempfile.TemporaryFile())
        run = subprocess.Popen(
            [sys.executable, "-m", "tools.benchmarks.probe", str(config), seconds],
            env=os.environ | AVX2 | {"XDG_STATE_HOME": str(folder)},
            stdout=printed,
            start_new_session=True,
        )
        threading.Thread(target=_keep_viewing, args=(port, cameras, run), daemon=True).start()
        _hold_to(duty, run)
        if run.wait():
            raise click.ClickException("the live run failed")
        printed.seek(0)
        figures = json.load(printed)
    new_vessel_s = [
        footage.seconds_to_track(frames, starts[-1])
        for frames, starts in zip(figures.pop("tracks"), starts_s, strict=True)
    ]
    return figures | {"new_vessel_s": new_vessel_s}


def one_camera(options: Options) -> Figures:
    yield "live, one camera, 1080p at 30 fps", _probed(options, _Footage(options, 1920, 30), 1)


def four_cameras(options: Options) -> Figures:
    yield "live, four cameras, 1080p at 15 fps", _probed(options, _Footage(options, 1920, 15), 4)


def stand_in(options: Options) -> Figures:
    """For a small board."""
    footage = _Footage(options, 1280, 30)
    yield "stand-in, 720p at 30 fps, a quarter of a core", _probed(options, footage, 1, 0.25)


def starting(options: Options) -> Figures:
    with (
        tempfile.TemporaryDirectory() as folder,
        served(options.data / "onboard/harbour.mp4") as source,
    ):
        appliance, seconds = Appliance(Path(folder), source), {}
        (appliance.state / "cache").unlink()
        for title in ("first track, first ever start", "first track"):
            start_s = time.monotonic()
            with appliance:
                appliance.tracking()
                seconds[title] = round(time.monotonic() - start_s, 2)
        for arguments in (["--help"], ["check", str(appliance.config)]):
            start_s = time.monotonic()
            masthead(*arguments)
            seconds[arguments[0]] = round(time.monotonic() - start_s, 2)
    yield "seconds", seconds


PARTS = race, one_camera, four_cameras, stand_in, starting
