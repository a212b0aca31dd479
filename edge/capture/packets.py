"""The camera's own packets, on their way to the recorder."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import av

from edge.capture.decoding import pixel_aspect_of, seconds_of
from edge.messages.frames import Codec, Frame, Packet
from edge.messages.stage import Packets

_MOST_WAITING = 1024


class PacketSpooler:
    def __init__(self, spool: Packets, camera_id: str, keeps_raw: bool = True) -> None:
        """Uncompressed video costs a copy of each frame, so it is spooled only if `keeps_raw`."""
        self._camera_id = camera_id
        self._spool = spool
        self._keeps_raw = keeps_raw
        self._spooling = True
        self._waiting: deque[Packet] = deque(maxlen=_MOST_WAITING)

    def _spool_bytes(self, data: memoryview, codec: Codec | None, first: bool) -> Packet:
        packet = Packet(
            time_s=0,
            offset=self._spool.put(data),
            size=len(data),
            frame=0,
            codec=codec,
            first=first,
            camera_id=self._camera_id,
        )
        self._waiting.append(packet)
        return packet

    def note(self, packet: "av.Packet[Any]", first: bool) -> None:
        assert isinstance(packet.stream, av.VideoStream)
        context, codec = packet.stream.codec_context, None
        self._spooling = self._keeps_raw or context.name != "rawvideo"
        if not self._spooling:
            return
        if packet.is_keyframe or first:
            codec = Codec(
                name=context.name,
                extradata=context.extradata,
                width=context.width,
                height=context.height,
                pixel_format=context.pix_fmt,
                pixel_aspect=pixel_aspect_of(packet.stream),
            )
        spooled = self._spool_bytes(memoryview(packet), codec, first)
        if packet.pts is not None and packet.dts is not None and packet.pts != packet.dts:
            spooled.lead_s = seconds_of(packet.pts - packet.dts, packet) or 0.0

    def before(self, frame: Frame) -> Iterator[Packet]:
        """Those that made this frame: one empty packet, if it came with the frame before."""
        if not self._spooling:
            return
        if not self._waiting:
            self._spool_bytes(memoryview(b""), codec=None, first=False)
        self._waiting[-1].frame = frame.number
        while self._waiting:
            self._waiting[0].time_s = frame.time_s
            yield self._waiting.popleft()
