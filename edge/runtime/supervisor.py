"""Starts the workers, restarts those that die or hang, and stops them in order."""

import gc
import logging
import os
import signal
import time
from collections.abc import Iterator
from types import TracebackType

from edge.codec import encode
from edge.errors import MastheadError
from edge.messages import Failure, Health, Message
from edge.runtime.channels import LARGEST_MESSAGE, Inbox
from edge.runtime.worker import STOP_SIGNALS, Row, Worker
from edge.situation import State
from edge.stage import Context, Every

log = logging.getLogger(__name__)

_FIRST_DELAY_S, _LONGEST_DELAY_S, _SETTLED_S = 0.1, 10.0, 2.0
_LONGEST_PATIENCE_S = 60.0
_STOP_PATIENCE_S, _ROUND_S = 3.0, 0.1


class _Charge:
    """A worker, and what the supervisor knows of its present process."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.name = worker, worker.row.name
        self.pid: int | None = None
        self.started_s = self.restart_at_s = 0.0
        self.worked = 0.0, 0.0  # its processor time, and when that last grew
        self.delay_s, self.restarts, self.reason = _FIRST_DELAY_S, -1, ""

    def start(self, now_s: float) -> None:
        self.pid, self.started_s = self.worker.start(), now_s
        self.restarts += 1

    def ended(self) -> str | None:
        """How the process ended, if it has."""
        assert self.pid is not None
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if not pid:
            return None
        self.pid, code = None, os.waitstatus_to_exitcode(status)
        return f"was killed by {signal.Signals(-code).name}" if code < 0 else "exited"

    def cpu_s(self) -> float:
        """By the clock that Linux numbers after its pid."""
        assert self.pid is not None
        return time.clock_gettime((~self.pid << 3) | 2)

    def kill(self) -> None:
        if self.pid is not None:
            os.kill(self.pid, signal.SIGKILL)

    def health(self, now_s: float) -> Health:
        overflows = self.worker.pulse.overflows[0]
        state: State = "ok"
        detail = f"{self.restarts} restarts, {overflows} messages dropped"
        if self.pid is None or (self.restarts and not self.worker.pulse.beat_s[0]):
            state, detail = "failed", self.reason
        return Health(f"process:{self.name}", now_s, state, detail)


class Supervisor:
    """A context manager. `messages()` does the supervising, so it must be kept turning."""

    def __init__(self, table: list[Row], context: Context, listens: set[type[Message]]) -> None:
        self._live = context.job.live
        self._inbox, self._buffer = Inbox(), memoryview(bytearray(LARGEST_MESSAGE))
        workers = [Worker(row, context) for row in table]
        for worker in workers:
            others = [(other.inbox, other.row.listens) for other in workers if other is not worker]
            for inbox, kinds in [*others, (self._inbox, listens | {Failure})]:
                for kind in kinds:
                    worker.routes.setdefault(kind, []).append(inbox)
        self._charges = [_Charge(worker) for worker in workers]
        self._awake_since_s = self._last_round_s = time.monotonic()
        self._report = Every(1.0)
        self.stop_signal: int | None = None

    def _note_signal(self, number: int, _: object) -> None:
        self.stop_signal = number

    def __enter__(self) -> "Supervisor":
        self._handlers = {n: signal.signal(n, self._note_signal) for n in STOP_SIGNALS}
        # Collections in the workers would otherwise write to, and so copy, the shared pages.
        gc.freeze()
        for charge in self._charges:
            charge.start(time.monotonic())
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        # Sources come first in the table, so that what they have said still reaches the sinks.
        for charge in self._charges:
            if charge.pid is None:
                continue
            os.kill(charge.pid, signal.SIGTERM)
            os.kill(charge.pid, signal.SIGCONT)
            charge.worker.inbox.offer(encode(Failure("supervisor", "stopping")))
            deadline_s = time.monotonic() + _STOP_PATIENCE_S
            while not charge.ended():
                if time.monotonic() > deadline_s:
                    charge.kill()
                time.sleep(0.002)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def broadcast(self, message: Message) -> None:
        for charge in self._charges:
            if type(message) in charge.worker.row.listens:
                charge.worker.inbox.offer(encode(message))

    def cpu_seconds(self) -> dict[str, float]:
        return {charge.name: charge.cpu_s() for charge in self._charges if charge.pid}

    def _hung(self, charge: _Charge, now_s: float) -> bool:
        assert charge.pid is not None
        row, beat_s, cpu_s = charge.worker.row, charge.worker.pulse.beat_s[0], charge.cpu_s()
        if cpu_s != charge.worked[0]:
            charge.worked = cpu_s, now_s
        silence_s = now_s - max(beat_s, charge.started_s, self._awake_since_s)
        if not self._live or silence_s <= row.patience_s or silence_s > _LONGEST_PATIENCE_S:
            return silence_s > _LONGEST_PATIENCE_S
        # Loading or compiling a model takes long on a small board, but it takes processor time.
        return (bool(beat_s) and not row.compiles) or now_s - charge.worked[1] > row.patience_s

    def _take(self, wait_s: float) -> Iterator[Message]:
        for message in self._inbox.take(wait_s, self._buffer):
            if not isinstance(message, Failure):
                yield message
            elif self._live:
                next(c for c in self._charges if c.name == message.worker).reason = message.text
            else:
                raise MastheadError(message.text)

    def _tend(self, charge: _Charge, now_s: float) -> Iterator[Message]:
        if charge.pid is None:
            if now_s >= charge.restart_at_s:
                charge.start(now_s)
        elif ending := charge.ended():
            if ending != "exited" or not charge.reason:
                charge.reason = f"the {charge.name} process {ending}"
            yield from self._take(0)  # its last words
            if not self._live:
                raise MastheadError(charge.reason)
            # Only a worker that keeps failing as it starts is held back.
            settled = now_s - charge.started_s > _SETTLED_S
            charge.delay_s = (
                _FIRST_DELAY_S if settled else min(2 * charge.delay_s, _LONGEST_DELAY_S)
            )
            charge.restart_at_s = now_s + charge.delay_s
            log.warning("%s; restarting it in %.1f s", charge.reason, charge.delay_s)
        elif self._hung(charge, now_s):
            log.warning("the %s process has hung", charge.name)
            charge.kill()

    def messages(self) -> Iterator[Message | None]:
        """What was listened for, and None after each round of checks. Ends on a stop signal."""
        while self.stop_signal is None:
            yield from self._take(_ROUND_S)
            now_s = time.monotonic()
            if now_s - self._last_round_s < _ROUND_S / 2:
                continue
            # If we were suspended, so were they.
            if now_s - self._last_round_s > 1:
                self._awake_since_s = now_s
            self._last_round_s = now_s
            for charge in self._charges:
                yield from self._tend(charge, now_s)
            if self._live and self._report.due(now_s):
                for charge in self._charges:
                    self.broadcast(charge.health(now_s))
            yield None
