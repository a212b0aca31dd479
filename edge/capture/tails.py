"""Leaving undecoded the last frames before a key frame, when they would not be tracked.

Every other frame is needed to decode the next, but nothing refers to these.
"""

import re
from typing import Any, TypeAlias

import av

VideoPacket: TypeAlias = "av.Packet[Any]"
_H264_IDR = 5
_START_CODE = re.compile(b"\0\0\1(.)", re.DOTALL)
_HEADERS_BYTES = 4096


def _h264_unit_types(packet: VideoPacket, extradata: bytes | None) -> list[int]:
    data = memoryview(packet)
    if not extradata or extradata[0] != 1 or len(extradata) < 5:
        return [found[0] & 31 for found in _START_CODE.findall(bytes(data[:_HEADERS_BYTES]))]
    # As MP4 keeps them: each unit follows its length.
    length_bytes, offset, types = (extradata[4] & 3) + 1, 0, []
    while offset + length_bytes < min(len(data), _HEADERS_BYTES):
        types.append(data[offset + length_bytes] & 31)
        offset += length_bytes + int.from_bytes(data[offset : offset + length_bytes])
    return types


def _starts_afresh(packet: VideoPacket) -> bool:
    """H.264 also calls key a frame from which the picture only begins to be renewed."""
    assert isinstance(packet.stream, av.VideoStream)
    codec = packet.stream.codec_context
    if codec.has_b_frames or packet.pts is None or packet.pts != packet.dts:
        return False
    if codec.name == "h264":
        return _H264_IDR in _h264_unit_types(packet, codec.extradata)
    return codec.name == "hevc"


def spare_frames(fps: float, tracked_hz: float) -> int:
    """How many frames in a row tracking can do without."""
    return max(0, int(fps / tracked_hz + 0.05) - 1)


class Tails:
    """Expects each run between key frames to be as long as the last. If not, nothing is lost."""

    def __init__(self) -> None:
        self._held: list[VideoPacket] = []
        self._count = 0  # packets in this run
        self._expected = 0

    def sift(self, packet: VideoPacket, spare: int) -> tuple[list[VideoPacket], list[VideoPacket]]:
        """The packets that need no decoding, and those that follow them and need it now."""
        if packet.is_keyframe:
            afresh = _starts_afresh(packet)
            self._expected = self._count if afresh else 0
            self._count = 1
            held = self.rest()
            return (held, [packet]) if afresh else ([], [*held, packet])
        self._count += 1
        if self._expected - spare < self._count <= self._expected:
            self._held.append(packet)
            return [], []
        return [], [*self.rest(), packet]

    def rest(self) -> list[VideoPacket]:
        """Those that are being held, which must be decoded if the stream has ended."""
        held, self._held = self._held, []
        return held
