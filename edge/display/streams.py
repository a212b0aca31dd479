"""The two WebSockets: snapshots, and video."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import WSMsgType, web

from edge.display.hub import Hub, Newest

MOST_CLIENTS = 16
_STALLED_S = 5.0


@asynccontextmanager
async def _client(request: web.Request, feed: Newest) -> AsyncIterator[web.WebSocketResponse]:
    if feed.clients >= MOST_CLIENTS:
        raise web.HTTPServiceUnavailable(text=f"the limit is {MOST_CLIENTS} clients")
    socket = web.WebSocketResponse(compress=False, max_msg_size=256, heartbeat=10)
    feed.clients += 1
    try:
        await socket.prepare(request)
        with suppress(TimeoutError, ConnectionError):
            yield socket
    finally:
        feed.clients -= 1
        if socket.prepared and request.transport:
            request.transport.abort()


class Streams:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    async def _hear_of_sound(self, socket: web.WebSocketResponse) -> None:
        async for message in socket:
            pages = self._hub.sounding_pages
            (pages.add if message.data == "sound on" else pages.discard)(id(socket))

    async def snapshots(self, request: web.Request) -> web.StreamResponse:
        async with _client(request, self._hub.snapshots) as socket:
            listening, version = asyncio.create_task(self._hear_of_sound(socket)), -1
            try:
                while not listening.done():
                    version = await asyncio.wait_for(
                        self._hub.snapshots.after(version), 4 * _STALLED_S
                    )
                    if data := self._hub.snapshot_json():
                        await asyncio.wait_for(socket.send_frame(data, WSMsgType.TEXT), _STALLED_S)
            finally:
                listening.cancel()
                self._hub.sounding_pages.discard(id(socket))
        return socket

    async def video(self, request: web.Request) -> web.StreamResponse:
        """One frame for each request, so that none ever waits in a buffer."""
        hub = self._hub
        async with _client(request, hub.frames) as socket:
            async for _ in socket:
                version, hub.frame_wanted = hub.frames.version, True
                await asyncio.wait_for(hub.frames.after(version), _STALLED_S)
                await asyncio.wait_for(socket.send_bytes(hub.frame), _STALLED_S)
        return socket
