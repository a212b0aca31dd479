"""The format. A recording is a folder of numbered reels, each a run of checked entries."""

import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from edge.config.settings import RuntimeName
from edge.errors import MastheadError
from edge.messages import Codec, Journal

FORMAT_VERSION, MAGIC = 1, b"MASTHEAD RECORDING\n"
FOLDER_NAME = re.compile(r"recording-(\d{6,})-[0-9a-f]{12}")
_HEAD = struct.Struct("<II")  # an entry's length and its CRC-32


class Header(msgspec.Struct, tag="header"):
    """Starts every reel."""

    format: int
    version: str
    run_id: str
    simulated: bool
    faults: dict[str, str]
    config: dict[str, Any]


class Runtime(msgspec.Struct, tag="runtime"):
    name: RuntimeName


class Video(msgspec.Struct, tag="video"):
    time_s: float
    data: bytes
    frame: int
    codec: Codec | None
    first: bool


class Turn(msgspec.Struct, tag="turn"):
    journal: Journal


Entry = Header | Runtime | Video | Turn
_decode = msgspec.msgpack.Decoder(Entry).decode


def packed(entry: Entry) -> bytes:
    data = msgspec.msgpack.encode(entry)
    return _HEAD.pack(len(data), zlib.crc32(data)) + data


def reels(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]" * 6 + ".reel"))


def recordings(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(path for path in folder.glob("recording-*") if FOLDER_NAME.fullmatch(path.name))


def _entries(reel: Path) -> Iterator[Entry]:
    """As far as the reel is whole: the power may have gone at any byte."""
    with reel.open("rb") as file:
        if not MAGIC.startswith(file.read(len(MAGIC)).rstrip(b"\0")):
            raise MastheadError(f"{reel}: not a Masthead recording")
        while len(head := file.read(_HEAD.size)) == _HEAD.size:
            length, crc = _HEAD.unpack(head)
            if not 0 < length < 1 << 28 or zlib.crc32(data := file.read(length)) != crc:
                return
            entry: Entry = _decode(data)
            if isinstance(entry, Header) and entry.format > FORMAT_VERSION:
                raise MastheadError(
                    f"{reel}: recording format {entry.format} needs a later Masthead"
                )
            yield entry


def read_recording(folder: Path) -> Iterator[Entry]:
    """Of a folder of recordings, the newest."""
    for reel in reels(folder) or [each for last in recordings(folder)[-1:] for each in reels(last)]:
        yield from _entries(reel)
