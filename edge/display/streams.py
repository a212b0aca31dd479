"""The WebSockets: snapshots, and video."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Annotated

import msgspec
from aiohttp import WSMsgType, web
from msgspec import Meta, Struct

from edge.display.api import compact_json, snapshot_json
from edge.display.feeds import Feed
from edge.display.hub import MOST_CLIENTS, Hub
from edge.display.replies import decoded
from edge.display.views import View
from edge.errors import MastheadError

_LARGEST_MESSAGE = 8192
_STALLED_S = 5.0
_SILENT_S = 20.0
_HEARTBEAT_S = 10.0
_MOST_VIEWS = 24
# With the wait for the next frame that follows it, this gives 7.5 to 10 pictures a second.
_BETWEEN_PICTURES_S = 0.09
# So that a dead camera does not stop the pictures of the others. Short of cores, a live one gives
# a frame only every 0.2 s.
_FRAME_PATIENCE_S = 0.3
_VIDEO_SHARE = 0.25  # of one core, for all viewers together


class _Wanted(Struct, forbid_unknown_fields=True):
    views: Annotated[list[View], Meta(min_length=1, max_length=_MOST_VIEWS)]


class Streams:
    def __init__(self, hub: Hub, feeds: Mapping[str, Feed]) -> None:
        self._hub = hub
        self._feeds = feeds
        self._clients: Counter[str] = Counter()
        self._turn = asyncio.Lock()
        self._rested_s = 0.0

    @asynccontextmanager
    async def _client(
        self, request: web.Request, stream: str
    ) -> AsyncIterator[web.WebSocketResponse]:
        if self._clients[stream] >= MOST_CLIENTS:
            raise web.HTTPServiceUnavailable(text=f"the limit is {MOST_CLIENTS} clients")
        socket = web.WebSocketResponse(
            compress=False, max_msg_size=_LARGEST_MESSAGE, heartbeat=_HEARTBEAT_S
        )
        self._clients[stream] += 1
        try:
            await socket.prepare(request)
            with suppress(TimeoutError, ConnectionError):
                yield socket
        finally:
            self._clients[stream] -= 1
            if socket.prepared and request.transport:
                request.transport.abort()

    async def _hear_of_sound(self, socket: web.WebSocketResponse) -> None:
        async for message in socket:
            if message.data == "sound on":
                self._hub.sounding_pages[id(socket)] = True
            else:
                self._hub.sounding_pages.pop(id(socket), None)

    async def snapshots(self, request: web.Request) -> web.StreamResponse:
        encode = compact_json if "compact" in request.query else snapshot_json
        async with self._client(request, "snapshots") as socket:
            listening = asyncio.create_task(self._hear_of_sound(socket))
            version = -1
            try:
                while not listening.done():
                    async with asyncio.timeout(_SILENT_S):
                        version = await self._hub.snapshots.after(version)
                    if data := self._hub.encoded(encode):
                        async with asyncio.timeout(_STALLED_S):
                            await socket.send_frame(data, WSMsgType.TEXT)
            finally:
                listening.cancel()
                self._hub.sounding_pages.pop(id(socket), None)
        return socket

    def _pictures(self, views: list[View]) -> bytes:
        """A length, then JSON with an entry or null for each view, then their JPEGs."""
        feeds = [self._feeds.get(view.camera_id) for view in views]
        rendered = [feed and feed.show(view) for feed, view in zip(feeds, views, strict=True)]
        header = msgspec.json.encode([each and each[0] for each in rendered])
        jpegs = [each[1] for each in rendered if each]
        return b"".join([len(header).to_bytes(4, "big"), header, *jpegs])

    async def _next_frame(self, view: View) -> None:
        if feed := self._feeds.get(view.camera_id):
            with suppress(TimeoutError):
                async with asyncio.timeout(_FRAME_PATIENCE_S):
                    await feed.frames.after(feed.frames.version)

    async def _pictures_in_turn(self, views: list[View]) -> bytes:
        async with self._turn:
            await asyncio.sleep(self._rested_s - time.monotonic())
            before_s = time.thread_time()
            pictures = self._pictures(views)
            cost_s = time.thread_time() - before_s
            self._rested_s = time.monotonic() + cost_s * (1 / _VIDEO_SHARE - 1)
        return pictures

    async def video(self, request: web.Request) -> web.StreamResponse:
        """One answer for each request, so that no picture ever waits in a buffer."""
        async with self._client(request, "video") as socket:
            next_s = 0.0
            async for message in socket:
                if message.type is not WSMsgType.TEXT:
                    break
                try:
                    views = decoded(message.data, _Wanted).views
                except MastheadError as error:
                    await socket.send_json({"error": str(error)})
                    continue
                await asyncio.sleep(next_s - time.monotonic())
                await self._next_frame(views[0])
                next_s = time.monotonic() + _BETWEEN_PICTURES_S
                pictures = await self._pictures_in_turn(views)
                async with asyncio.timeout(_STALLED_S):
                    await socket.send_bytes(pictures)
        return socket
