"""The stage that makes records of the instruments' bytes, and says how each port is doing."""

import math
from collections.abc import Iterator
from itertools import groupby

from edge.config.instruments import Instrument
from edge.config.secrets import public_address
from edge.instruments.decoders import as_mounted, decoder_for
from edge.instruments.rejection import NOT_USED
from edge.instruments.stations import Stations
from edge.messages.base import Message, Tick
from edge.messages.expiring import Expiring
from edge.messages.health import Health, PartId, State
from edge.messages.instruments import Readings, Received, TargetsSent
from edge.messages.records import OWN_TARGET_PREFIX, RadarTarget, Record
from edge.messages.stage import Context, Every, Stage

_QUIET_S = 10.0
# Bytes are garbled if they go on coming for this long with nothing readable among them.
_GARBLED_S = 3.0
# Long enough for the alarm to be raised.
_DROPS_TOLD_S = 15.0
# A multiplexer's echo of a target comes within this of our last sending it.
_ECHO_S = 10.0
# So that a message fits any inbox.
_MOST_RECORDS = 400


class _PortState:
    def __init__(self, index: int, instrument: Instrument, stations: Stations) -> None:
        self.instrument = instrument
        self.decoder = decoder_for(instrument, stations)
        self._last = Received(port=index, time_s=-math.inf, data=b"")
        self._understood_s = -math.inf
        self._dropped: Expiring[int] = Expiring(_DROPS_TOLD_S)

    def hear(self, received: Received) -> list[tuple[float, Record]]:
        """Each record, with its age."""
        decoder, sound = self.decoder, self.decoder.sound
        self._last, decoder.is_live = received, not received.past
        if received.dropped:
            self._dropped.set((self._dropped.last or 0) + received.dropped, received.time_s)
        if received.dropped or not received.data:
            decoder.cut()
        found = [
            (decoder.age_s, as_mounted(record, self.instrument))
            for record in decoder.feed(received.data, received.time_s)
        ]
        if decoder.sound > sound:
            self._understood_s = received.time_s
        return found

    def _condition(self, now_s: float) -> tuple[State, str]:
        last = self._last
        if last.fault:
            return "failed", last.fault
        if dropped := self._dropped.at(now_s):
            return "failed", f"{dropped} messages were dropped, as they came faster than we read"
        if last.notice:
            return "degraded", last.notice
        if now_s - self._understood_s <= _QUIET_S:
            causes = self.decoder.rejections.most_common(4)
            counts = [f"{n} {cause}" for cause, n in causes if cause != NOT_USED]
            counts += [f"{self._dropped.last} dropped"] if self._dropped.last else []
            return "ok", ", ".join([f"{self.decoder.sound} read", *counts])
        if last.data and now_s - last.time_s < 2 and last.time_s > self._understood_s + _GARBLED_S:
            is_port = not (self.instrument.scheme or last.past)
            settings = "baud rate and the protocol" if is_port else "protocol"
            return "degraded", f"nothing readable: check the {settings}"
        return "ok", "quiet"

    def health(self, now_s: float) -> Health:
        state, detail = self._condition(now_s)
        name = public_address(self.instrument.source)
        return Health(PartId("port", str(self._last.port)), now_s, state, f"{name}: {detail}")


class Decoding(Stage):
    listens = (Received, TargetsSent)
    replayed = True

    def __init__(self, context: Context) -> None:
        stations = Stations(context.config.ship.mmsi)
        self._ports = [
            _PortState(index, instrument, stations)
            for index, instrument in enumerate(context.config.instruments)
        ]
        self._sent_s: dict[int, float] = {}  # by target number, of which there are 1,000
        self._report = Every(1.0)

    def _is_our_echo(self, record: Record, time_s: float) -> bool:
        if not isinstance(record, RadarTarget):
            return False
        if record.name:
            return record.name.upper().startswith(OWN_TARGET_PREFIX)
        return time_s - self._sent_s.get(record.number, -math.inf) < _ECHO_S

    def _hear(self, received: Received) -> Iterator[Readings]:
        port = self._ports[received.port]
        for age_s, found in groupby(port.hear(received), key=lambda aged: aged[0]):
            heard = [record for _, record in found]
            records = [r for r in heard if not self._is_our_echo(r, received.time_s)]
            if echoes := len(heard) - len(records):
                port.decoder.rejections["our own target"] += echoes
            for start in range(0, len(records), _MOST_RECORDS):
                yield Readings(
                    port=received.port,
                    time_s=received.time_s - age_s,
                    records=records[start : start + _MOST_RECORDS],
                    past=received.past,
                    age_s=age_s,
                )

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Received():
                yield from self._hear(message)
            case TargetsSent(time_s, numbers):
                self._sent_s |= dict.fromkeys(numbers, time_s)
            case Tick(now_s) if self._report.due(now_s):
                yield from (port.health(now_s) for port in self._ports)
