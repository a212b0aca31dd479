"""From capture to screen, and what viewers cost the tracker. The browser shares the two cores."""

import asyncio
import json
import tempfile
import time
from pathlib import Path

import aiohttp

from tools.benchmarks.browser import chromium
from tools.benchmarks.common import Figures, Options, percentile
from tools.benchmarks.footage import served
from tools.benchmarks.live import Appliance

_NOTE_FRAMES = """() => {
    window.shown = [];
    document.getElementById("video").addEventListener("frame", ({ detail }) =>
        requestAnimationFrame(() => shown.push([detail.capture_time_s, performance.now() / 1000])));
    return performance.now() / 1000;
}"""


async def _watch(appliance: Appliance, seconds: float) -> list[float]:
    """Five viewers, and one that asks and never reads. Gives each viewer's frames a second."""

    async def view(session: aiohttp.ClientSession, path: str, reads: bool) -> float:
        frames = 0
        async with session.ws_connect(appliance.url + path) as socket:
            if not reads:
                socket._response.connection.transport.pause_reading()  # type: ignore[union-attr]
            while time.monotonic() < until_s:
                if "video" in path and not socket.closed:
                    await socket.send_str("next")
                await (
                    socket.receive() if reads else asyncio.sleep(0.1 if frames < 30 else seconds)
                )
                frames += 1
        return round(frames / seconds, 1)

    until_s = time.monotonic() + seconds
    async with aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {appliance.token}"}
    ) as session:
        views = [
            view(session, path, n < 5) for path in ("/api/video", "/api/stream") for n in range(6)
        ]
        return [
            rate
            for rate in (await asyncio.gather(*views, return_exceptions=True))[:5]
            if isinstance(rate, float)
        ]


def _dropped(appliance: Appliance) -> int:
    """By the camera, and by the tracker's processes for want of room to send."""
    details = (
        p["detail"]
        for p in appliance.snapshot()["health"]
        if p["name"] in ("camera", "process:capture", "process:motion")
    )
    return sum(int(detail.rpartition(", ")[2].split()[0]) for detail in details)


def viewers(options: Options) -> Figures:
    seconds = 10 if options.quick else 25
    with (
        tempfile.TemporaryDirectory() as folder,
        served(options.data / "onboard/harbour.mp4") as source,
        Appliance(Path(folder), source) as appliance,
    ):
        appliance.tracking()
        with chromium() as browser:
            (page := browser.new_page(viewport={"width": 1180, "height": 820})).goto(
                f"{appliance.url}/?token={appliance.token}"
            )
            page.wait_for_timeout(2000)
            page.evaluate(_NOTE_FRAMES)
            offset_s = min(
                -page.evaluate("performance.now() / 1000") + time.monotonic() for _ in range(5)
            )
            page.wait_for_timeout(1000 * seconds)
            delays = [
                1000 * (shown_s + offset_s - taken_s) for taken_s, shown_s in page.evaluate("shown")
            ]
        yield (
            "capture_to_screen_ms",
            {
                "median": percentile(delays, 50, 0),
                "p95": percentile(delays, 95, 0),
                "fps": round(len(delays) / seconds, 1),
            },
        )
        before, first = _dropped(appliance), appliance.snapshot()
        rates, last = asyncio.run(_watch(appliance, seconds)), appliance.snapshot()
        fps = (last["frame"] - first["frame"]) / (last["capture_time_s"] - first["capture_time_s"])
        yield (
            "five viewers and a stalled one",
            {
                "tracker_fps": round(fps, 1),
                "dropped": _dropped(appliance) - before,
                "viewer_fps": rates,
            },
        )
        start_s = time.monotonic()
        targets = [
            len(json.loads(appliance.request("/api/targets"))["targets"]) for _ in range(200)
        ]
        yield (
            "/api/targets",
            {"targets": max(targets), "ms": round(5 * (time.monotonic() - start_s), 2)},
        )


PARTS = (viewers,)
