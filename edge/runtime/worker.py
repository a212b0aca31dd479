"""The life of one worker process."""

import dataclasses
import os
import signal
import time
import traceback
from typing import NamedTuple, NoReturn

from edge.config.secrets import without_secrets
from edge.errors import MastheadError
from edge.messages.base import Message
from edge.messages.stage import Context, Stage
from edge.messages.workers import Failure, Journal
from edge.runtime.channels import LARGEST_MESSAGE, Inbox, packed
from edge.runtime.dispatcher import Dispatcher, concerns
from edge.runtime.journal import Journalist
from edge.runtime.processes import tie_to_parent
from edge.runtime.shared_memory import Heartbeat

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
# After so many in one turn a worker does not rest, or its inbox might overflow.
_BUSY_MESSAGES = 48
# A niceness that gives two thirds of the usual share. With less, a run of searches drops frames.
_GIVING_WAY = 2


def _rest(until_s: float) -> None:
    if (left_s := until_s - time.monotonic()) > 0:
        time.sleep(left_s)


@dataclasses.dataclass(frozen=True)
class ProcessSpec:
    """One line of the process table."""

    name: str
    stages: tuple[type[Stage], ...]
    patience_s: float = 3.0  # without a beat, after which a live worker counts as hung
    compiles: bool = False  # and so may go longer, if it is busy
    writes_video: bool = False  # and so may go longer, while the disk keeps it waiting
    loses_data: bool = False  # if its messages are dropped, as no later one repeats them
    gives_way: bool = False  # to the other workers, when cores are short
    camera_id: str | None = None  # the one camera that it serves

    @property
    def listens(self) -> set[type[Message]]:
        return {kind for stage in self.stages for kind in stage.listens}

    def can_leave_waiting(self, kind: type[Message]) -> bool:
        return all(kind in stage.unhurried for stage in self.stages if kind in stage.listens)


class Route(NamedTuple):
    inbox: Inbox
    camera_id: str | None  # it wants nothing about any other camera


class Worker:
    def __init__(self, spec: ProcessSpec, context: Context) -> None:
        self.spec, self.inbox, self.heartbeat = spec, Inbox(), Heartbeat()
        self._tray = Inbox()  # read at each turn, but never waited on
        self.routes: dict[type[Message], list[Route]] = {}
        self._context = context
        self._stopping = False

    def route_for(self, kind: type[Message]) -> Route:
        unhurried = self._context.job.live and self.spec.can_leave_waiting(kind)
        return Route(self._tray if unhurried else self.inbox, self.spec.camera_id)

    def _beat(self) -> None:
        self.heartbeat.beat_s[0] = time.monotonic()

    def _publish(self, message: Message) -> None:
        routes = self.routes.get(type(message), ())
        inboxes = [route.inbox for route in routes if concerns(message, route.camera_id)]
        data = packed(message) if inboxes else b""
        for inbox in inboxes:
            if self._context.job.live:
                self.heartbeat.overflows[0] += not inbox.offer(data)
                continue
            while not inbox.offer(data, wait_s=0.2) and not self._stopping:
                self._beat()

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _serve(self) -> None:
        context, journalist = dataclasses.replace(self._context, has_ended=bool), None
        if Journal in self.routes and any(stage.replayed for stage in self.spec.stages):
            journalist = Journalist(self.spec.name, context)
            context = journalist.context
        publish = journalist.hold if journalist else lambda message, _: self._publish(message)
        dispatcher = Dispatcher(self.spec.stages, context, publish, self.spec.camera_id)
        buffer = memoryview(bytearray(LARGEST_MESSAGE))
        try:
            while True:
                stopping = self._stopping
                wait_s = 0 if stopping else min(stage.wait_s for stage in dispatcher.stages)
                heard = self.inbox.take(wait_s, buffer)
                heard[:0] = self._tray.take(0, buffer)
                for message in heard:
                    dispatcher.deliver(message)
                if stopping:
                    dispatcher.stop()
                    return
                dispatcher.tick(now_s := time.monotonic())
                for message in journalist.end_turn(heard, now_s) if journalist else ():
                    self._publish(message)
                self._beat()
                if context.job.live and len(heard) < _BUSY_MESSAGES:
                    _rest(now_s + max(stage.rest_s for stage in dispatcher.stages))
        finally:
            dispatcher.close()

    def _live_and_die(self, parent: int) -> NoReturn:
        status = 1
        try:
            tie_to_parent(self.spec.name, parent)
            if not self._context.job.live:
                # A woken worker then waits its turn, and empties no other's cache.
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            elif self.spec.gives_way:
                os.nice(_GIVING_WAY)
            # Ctrl-C reaches the whole group, but the supervisor stops the workers in order.
            for number in STOP_SIGNALS:
                signal.signal(number, self._stop if number == signal.SIGTERM else signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            self._serve()
            status = 0
        except MastheadError as error:
            self._publish(Failure(self.spec.name, without_secrets(str(error))))
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            self._publish(Failure(self.spec.name, without_secrets(f"{where}{error.strerror}")))
        except BaseException:
            os.write(2, without_secrets(traceback.format_exc()).encode())
        finally:
            os._exit(status)

    def start(self) -> int:
        """Forked, not spawned: the libraries are shared, and a restart takes milliseconds."""
        self.heartbeat.beat_s[0] = 0
        parent = os.getpid()
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        if not (child := os.fork()):
            self._live_and_die(parent)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        return child
