"""Files to take ashore: exports, corrections, and the report of one encounter."""

import asyncio
import sys
import tempfile
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from pathlib import Path

from aiohttp import web

from edge.display.replies import refusal
from edge.errors import MastheadError
from edge.storage import reader

_CONTENT_TYPES = {
    "csv": "text/csv",
    "geojson": "application/geo+json",
    "gpx": "application/gpx+xml",
    "sqlite": "application/vnd.sqlite3",
}
_MOST_AT_ONCE = 2
_CHUNK_BYTES = 1 << 16
_STALLED_S = 60.0
_ON_DISK = "/var/tmp"  # /tmp may be in memory

Chunks = AsyncGenerator[bytes, None]


def span_of(folder: Path, request: web.Request) -> reader.Span:
    query = request.query
    return reader.Span.parsed(folder, query.get("from"), query.get("to"), query.get("run"))


async def _printed_by(*arguments: str) -> Chunks:
    """Another process does the work, at low priority, so that the display stays live."""
    command = "nice", sys.executable, "-m", "edge", "log", *arguments
    with tempfile.TemporaryFile() as errors:
        process = await asyncio.create_subprocess_exec(
            *command, stdout=asyncio.subprocess.PIPE, stderr=errors
        )
        try:
            assert process.stdout
            while chunk := await process.stdout.read(_CHUNK_BYTES):
                yield chunk
            # One damaged file must not keep the rest of the log aboard.
            if await process.wait() not in (0, reader.DAMAGED_STATUS):
                errors.seek(0)
                said = errors.read().decode(errors="replace").splitlines() or ["it was stopped"]
                raise MastheadError(f"the export failed: {said[-1].removeprefix('masthead: ')}")
        finally:
            with suppress(ProcessLookupError):
                process.kill()


async def _written_by(name: str, *arguments: str) -> Chunks:
    """For the formats that cannot be written to a pipe."""
    with tempfile.TemporaryDirectory(dir=_ON_DISK) as folder:
        path = Path(folder) / name
        async with aclosing(_printed_by(*arguments, f"--out={path}")) as printed:
            async for _ in printed:
                pass
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk


async def _on_a_thread(chunks: Iterator[bytes]) -> Chunks:
    while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
        yield chunk


async def _write_all(response: web.StreamResponse, first: bytes, rest: Chunks) -> None:
    await asyncio.wait_for(response.write(first), _STALLED_S)
    async for chunk in rest:
        await asyncio.wait_for(response.write(chunk), _STALLED_S)


class Downloads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running = asyncio.Semaphore(_MOST_AT_ONCE)

    async def _send(
        self, request: web.Request, name: str, content_type: str, chunks: Chunks
    ) -> web.StreamResponse:
        if self._running.locked():
            return refusal(429, f"the limit is {_MOST_AT_ONCE} downloads at once")
        async with self._running, aclosing(chunks):
            try:
                first = await anext(chunks, b"")
            except MastheadError as error:
                return refusal(507, str(error))
            disposition = f'attachment; filename="{name}"'
            response = web.StreamResponse(
                headers={"Content-Type": content_type, "Content-Disposition": disposition}
            )
            try:
                await response.prepare(request)
                await _write_all(response, first, chunks)
            except (OSError, MastheadError):
                # A download that is cut short must not look whole.
                if request.transport:
                    request.transport.abort()
        return response

    async def export(self, request: web.Request) -> web.StreamResponse:
        form = request.query.get("format", "csv")
        if form not in _CONTENT_TYPES:
            return refusal(400, f"format must be one of {', '.join(_CONTENT_TYPES)}")
        name = await asyncio.to_thread(reader.export_name, span_of(self._folder, request), form)
        arguments = ["export", str(self._folder), f"--format={form}"]
        for key in ("from", "to", "run"):
            if value := request.query.get(key):
                arguments.append(f"--{key}={value}")
        if "alarmed" in request.query:
            arguments.append("--alarmed")
        chunks = _written_by(name, *arguments) if form == "sqlite" else _printed_by(*arguments)
        return await self._send(request, name, _CONTENT_TYPES[form], chunks)

    async def corrections(self, request: web.Request) -> web.StreamResponse:
        if not await asyncio.to_thread(reader.count_corrections, self._folder):
            return refusal(404, "no corrections have been made")
        name = await asyncio.to_thread(reader.export_name, reader.Span(self._folder), "corrections")
        chunks = _written_by(name, "export", str(self._folder), "--format=corrections")
        return await self._send(request, name, "application/zip", chunks)

    async def report(self, request: web.Request, story: reader.Story) -> web.StreamResponse:
        chunks = _on_a_thread(reader.report(self._folder, story))
        return await self._send(request, reader.report_name(story), "text/html", chunks)
