"""The stage that holds every instrument's link open."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from edge.config.instruments import Instrument
from edge.errors import MastheadError
from edge.instruments.log_files import LogLink
from edge.links.link import Link, fault_text
from edge.links.opening import open_link
from edge.messages.base import Message
from edge.messages.instruments import Received, Transmit
from edge.messages.stage import Context, Stage

_RETRY_S = 0.5
_WAIT_S, _SENDING_WAIT_S = 0.25, 0.05
# A link that has stayed open this long is working, though it may be quiet.
_SETTLED_S = 2.0
# After a USB reset a port can stay open and dead. Opening a quiet one again does no harm.
_REOPEN_S = 8.0
_MOST_WAITING, _LONGEST_STALL_S = 1024, 1.0
# What arrives in a burst goes on as one message, since an inbox holds only a few hundred.
_BURST_S, _BURST_BYTES = 0.02, 8192
# All that is received in one turn must fit in one message of the journal.
_TURN_BYTES = 100_000


class _Port(threading.Thread):
    """So that bytes are stamped as they arrive, and no port holds up another."""

    def __init__(
        self,
        index: int,
        instrument: Instrument,
        state_folder: Path,
        arrivals: queue.Queue[Received],
    ) -> None:
        super().__init__(daemon=True)
        self._index, self._instrument = index, instrument
        self._state_folder, self._arrivals = state_folder, arrivals
        self._outgoing: queue.Queue[bytes] = queue.Queue(_MOST_WAITING)
        self._dropped = 0  # and not yet told
        self.stopping = threading.Event()

    def transmit(self, data: bytes) -> None:
        if self._instrument.send:
            with suppress(queue.Full):
                self._outgoing.put_nowait(data)

    def _pass_on(self, data: bytes, past: bool = False, fault: str = "", notice: str = "") -> None:
        received = Received(
            port=self._index,
            time_s=time.monotonic(),
            data=data,
            past=past,
            fault=fault,
            notice=notice,
            dropped=self._dropped,
        )
        try:
            self._arrivals.put(received, timeout=_LONGEST_STALL_S)
            self._dropped = 0
        except queue.Full:
            self._dropped += bool(data)

    def _waiting(self) -> list[bytes]:
        return [self._outgoing.get_nowait() for _ in range(self._outgoing.qsize())]

    def _serve(self, link: Link, past: bool) -> None:
        self._waiting()  # what was to be sent while it was down is out of date
        wait_s = _SENDING_WAIT_S if self._instrument.send else _WAIT_S
        heard_s, counted = time.monotonic(), 0
        told: str | None = None
        while not self.stopping.is_set():
            for outgoing in self._waiting() if self._instrument.send else ():
                link.write(outgoing)
            data = link.read(wait_s)
            self._dropped += link.dropped - counted
            counted = link.dropped
            quiet_s = time.monotonic() - heard_s
            if data or (told != link.notice and quiet_s > _SETTLED_S):
                told = link.notice
                self._pass_on(data, past, notice=told)
            if data:
                heard_s = time.monotonic()
            elif quiet_s > _REOPEN_S and link.may_die_silently:
                self._pass_on(b"")
                return

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                past = self._instrument.is_log
                if past:
                    link: Link = LogLink(self._instrument)
                else:
                    link = open_link(self._instrument, self._state_folder)
                with closing(link):
                    self._serve(link, past)
            except OSError as error:
                self._pass_on(b"", fault=fault_text(error))
                self.stopping.wait(_RETRY_S)


def _continues(burst: Received, received: Received) -> bool:
    return (
        bool(burst.data and received.data and not received.dropped)
        and received.time_s - burst.time_s < _BURST_S
        and len(burst.data) < _BURST_BYTES
    )


class Ports(Stage):
    listens = (Transmit,)
    wait_s = 0
    # Bytes are stamped as they arrive, and a camera's frame takes about this long to reach us.
    rest_s = 0.08

    def __init__(self, context: Context) -> None:
        config = context.config
        self._arrivals: queue.Queue[Received] = queue.Queue(_MOST_WAITING)
        self._ports = [
            _Port(index, instrument, config.state_folder, self._arrivals)
            for index, instrument in enumerate(config.instruments)
        ]
        sends = any(instrument.send for instrument in config.instruments)
        self._wait_s = _SENDING_WAIT_S if sends else _WAIT_S
        for port in self._ports:
            port.start()

    def _arrived(self) -> list[Received]:
        bursts: list[Received] = []
        latest: dict[int, Received] = {}
        total_bytes = 0
        with suppress(queue.Empty):
            for _ in range(_MOST_WAITING):
                received = self._arrivals.get(block=not bursts, timeout=self._wait_s)
                if (burst := latest.get(received.port)) and _continues(burst, received):
                    burst.data += received.data
                else:
                    bursts.append(received)
                    latest[received.port] = received
                if (total_bytes := total_bytes + len(received.data)) > _TURN_BYTES:
                    break
        return bursts

    def handle(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Transmit):
            self._ports[message.port].transmit(message.data)
            return
        if not all(port.is_alive() for port in self._ports):
            raise MastheadError("a port's reader has stopped")
        yield from self._arrived()

    def close(self) -> None:
        for port in self._ports:
            port.stopping.set()
