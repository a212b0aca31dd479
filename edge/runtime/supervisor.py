"""Starts the workers, restarts those that die or hang, and stops them in order."""

import gc
import logging
import math
import os
import signal
import time
from collections.abc import Iterator
from types import TracebackType

from edge.errors import MastheadError
from edge.messages.base import Message
from edge.messages.codec import decode, encode
from edge.messages.health import Health, PartId, State
from edge.messages.stage import Context, Every
from edge.messages.workers import Failure
from edge.runtime.channels import LARGEST_MESSAGE, Inbox
from edge.runtime.processes import is_waiting_for_disk
from edge.runtime.worker import STOP_SIGNALS, ProcessSpec, Route, Worker

log = logging.getLogger(__name__)

_FIRST_DELAY_S, _LONGEST_DELAY_S, _SETTLED_S = 0.1, 10.0, 2.0
_LONGEST_WORK_S, _LONGEST_WRITE_S = 60.0, 10.0
_LATE_BEAT_S, _LOSS_SHOWN_S = 2.0, 30.0
_STOP_PATIENCE_S, _ROUND_S = 3.0, 0.1


class _WorkerHandle:
    """A worker, and what the supervisor knows of its present process."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.name = worker, worker.spec.name
        self.pid: int | None = None
        self.started_s = self.restart_at_s = 0.0
        # Its processor time, when that last grew, and what it was at the last timely beat.
        self.last_cpu_s = self.worked_s = self.answered_cpu_s = 0.0
        self.overflows, self.overflowed_s = 0, -math.inf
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
        overflows = self.worker.heartbeat.overflows[0]
        if overflows > self.overflows:
            self.overflows, self.overflowed_s = overflows, now_s
        state: State = "ok"
        detail = f"{self.restarts} restarts, {overflows} messages dropped"
        if self.pid is None or (self.restarts and not self.worker.heartbeat.beat_s[0]):
            state, detail = "failed", self.reason
        elif now_s - self.overflowed_s < _LOSS_SHOWN_S and self.worker.spec.loses_data:
            state, detail = "failed", f"{overflows} of its messages were dropped"
        elif now_s - self.worker.heartbeat.beat_s[0] > _LATE_BEAT_S:
            state, detail = "degraded", "starting, or not answering"
        return Health(PartId("process", self.name), now_s, state, detail)


class Supervisor:
    """A context manager. `messages()` does the supervising, so it must be kept turning."""

    def __init__(
        self, table: list[ProcessSpec], context: Context, listens: set[type[Message]]
    ) -> None:
        self._live = context.job.live
        self._inbox, self._buffer = Inbox(), memoryview(bytearray(LARGEST_MESSAGE))
        workers = [Worker(spec, context) for spec in table]
        for worker in workers:
            for other in (other for other in workers if other is not worker):
                for kind in other.spec.listens:
                    worker.routes.setdefault(kind, []).append(other.route_for(kind))
            for kind in listens | {Failure}:
                worker.routes.setdefault(kind, []).append(Route(self._inbox, None))
        self._handles = [_WorkerHandle(worker) for worker in workers]
        self._awake_since_s = self._last_round_s = time.monotonic()
        self._report = Every(1.0)
        self.stop_signal: int | None = None

    def _note_signal(self, number: int, _: object) -> None:
        self.stop_signal = number

    def __enter__(self) -> "Supervisor":
        self._handlers = {n: signal.signal(n, self._note_signal) for n in STOP_SIGNALS}
        decode(encode(Failure("", "")))  # builds the decoder once, for all to share
        # Collections in the workers would otherwise write to, and so copy, the shared pages.
        gc.freeze()
        for handle in self._handles:
            handle.start(time.monotonic())
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        # Sources come first in the table, so that what they have said still reaches the sinks.
        for handle in self._handles:
            if handle.pid is None:
                continue
            os.kill(handle.pid, signal.SIGTERM)
            os.kill(handle.pid, signal.SIGCONT)
            handle.worker.inbox.offer(encode(Failure("supervisor", "stopping")))
            deadline_s = time.monotonic() + _STOP_PATIENCE_S
            while not handle.ended():
                if time.monotonic() > deadline_s:
                    handle.kill()
                time.sleep(0.002)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def broadcast(self, message: Message) -> None:
        for handle in self._handles:
            if type(message) in handle.worker.spec.listens:
                handle.worker.inbox.offer(encode(message))

    def cpu_seconds(self) -> dict[str, float]:
        return {handle.name: handle.cpu_s() for handle in self._handles if handle.pid}

    def _hung(self, handle: _WorkerHandle, now_s: float) -> bool:
        assert handle.pid is not None
        spec, beat_s, cpu_s = handle.worker.spec, handle.worker.heartbeat.beat_s[0], handle.cpu_s()
        if cpu_s != handle.last_cpu_s:
            handle.last_cpu_s, handle.worked_s = cpu_s, now_s
        patience_s = spec.patience_s if self._live else _LONGEST_WORK_S
        silent_s = now_s - max(beat_s, handle.started_s, self._awake_since_s)
        if silent_s <= patience_s:
            handle.answered_cpu_s = cpu_s
            return False
        if self._live and beat_s and spec.writes_video:
            if is_waiting_for_disk(handle.pid):
                handle.worked_s = now_s
            return now_s - handle.worked_s > patience_s or silent_s > _LONGEST_WRITE_S
        if self._live and beat_s and not spec.compiles:
            return True
        # Loading or compiling a model takes long on a small or busy board, but uses the processor.
        return (
            now_s - handle.worked_s > patience_s or cpu_s - handle.answered_cpu_s > _LONGEST_WORK_S
        )

    def _take(self, wait_s: float) -> Iterator[Message]:
        for message in self._inbox.take(wait_s, self._buffer):
            if not isinstance(message, Failure):
                yield message
            elif self._live:
                next(c for c in self._handles if c.name == message.worker).reason = message.text
            else:
                raise MastheadError(message.text)

    def _tend(self, handle: _WorkerHandle, now_s: float) -> Iterator[Message]:
        if handle.pid is None:
            if now_s >= handle.restart_at_s:
                handle.start(now_s)
        elif ending := handle.ended():
            if ending != "exited" or not handle.reason:
                handle.reason = f"the {handle.name} process {ending}"
            yield from self._take(0)  # its last words
            if not self._live:
                raise MastheadError(handle.reason)
            # Only a worker that keeps failing as it starts is held back.
            settled = now_s - handle.started_s > _SETTLED_S
            handle.delay_s = (
                _FIRST_DELAY_S if settled else min(2 * handle.delay_s, _LONGEST_DELAY_S)
            )
            handle.restart_at_s = now_s + handle.delay_s
            log.warning("%s; restarting it in %.1f s", handle.reason, handle.delay_s)
        elif self._hung(handle, now_s):
            log.warning("the %s process has hung", handle.name)
            handle.kill()

    def messages(self) -> Iterator[Message | None]:
        """What was listened for, and None after each round of checks. Ends on a stop signal."""
        while self.stop_signal is None:
            yield from self._take(_ROUND_S)
            now_s = time.monotonic()
            # A signal to the whole group also ends workers, and they are not to be restarted.
            if now_s - self._last_round_s < _ROUND_S / 2 or self.stop_signal:
                continue
            # If we were suspended, so were they.
            if now_s - self._last_round_s > 1:
                self._awake_since_s = now_s
            self._last_round_s = now_s
            for handle in self._handles:
                yield from self._tend(handle, now_s)
            if self._live and self._report.due(now_s):
                for handle in self._handles:
                    self.broadcast(handle.health(now_s))
            yield None
