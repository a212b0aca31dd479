"""What outlives a restart: the alarms' memory, and the errors that fusion has learned."""

import os
import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.config.files import read_text, replace_durably
from edge.errors import MastheadError
from edge.messages.base import Message, Tick
from edge.messages.health import Health, PartId
from edge.messages.memory import AlarmMemory, AlignmentMemory, Recalled, RecalledAlignment
from edge.messages.stage import Context, Every, Stage

_MOST_BYTES = 16 << 20
_WATCHED_BYTES = 256
_CLOSING_S = 2.0


class _LastWatched(msgspec.Struct, kw_only=True):
    """Written over every second and never synced, so that it wears no card."""

    run_id: str
    boot_id: str
    time_s: float
    stopped_in_order: bool = False


class _KeptAlignment(msgspec.Struct, kw_only=True):
    boot_id: str  # its times mean nothing after another boot
    memory: AlignmentMemory


def _boot_id() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return ""


class StateKeeper(Stage):
    """A thread does the writing, so that a slow card cannot stall an alarm."""

    listens = (AlarmMemory, AlignmentMemory)

    def __init__(self, context: Context) -> None:
        self._memory_path = context.config.state_folder / "alarms.json"
        self._watched_path = context.config.state_folder / "watched.json"
        self._watched = _LastWatched(run_id=context.run_id, boot_id=_boot_id(), time_s=0)
        self._alignment_path = context.config.state_folder / "alignment.json"
        self._recalled = [each for each in (self._recall(), self._recall_alignment()) if each]
        self._alignment: AlignmentMemory | None = None  # until it is written
        self._memory: AlarmMemory | None = None
        self._fault, self._closing = "", False
        self._seconds = Every(1.0)
        self._wake: queue.Queue[None] = queue.Queue(1)
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def _recall(self) -> Recalled | None:
        if not os.path.lexists(self._memory_path):
            return None
        try:
            text = read_text(self._memory_path, _MOST_BYTES)
            memory = msgspec.json.decode(text, type=AlarmMemory)
        except (MastheadError, msgspec.DecodeError):
            return Recalled(memory=None)
        recalled = Recalled(memory=memory, watched_until_s=memory.time_s)
        with suppress(MastheadError, msgspec.DecodeError):
            text = read_text(self._watched_path, _WATCHED_BYTES)
            last = msgspec.json.decode(text, type=_LastWatched)
            if last.run_id == memory.run_id:
                recalled.watched_until_s = max(last.time_s, memory.time_s)
                same_kernel = bool(last.boot_id) and last.boot_id == self._watched.boot_id
                recalled.same_boot = same_kernel or last.run_id == self._watched.run_id
                recalled.stopped_in_order = last.stopped_in_order
        return recalled

    def _recall_alignment(self) -> RecalledAlignment | None:
        """It is soon learned again, so a missing or damaged file is not told of."""
        with suppress(MastheadError, msgspec.DecodeError):
            text = read_text(self._alignment_path, _MOST_BYTES)
            kept = msgspec.json.decode(text, type=_KeptAlignment)
            if kept.boot_id and kept.boot_id == self._watched.boot_id:
                return RecalledAlignment(kept.memory)
        return None

    def _write_alignment(self) -> None:
        if memory := self._alignment:
            self._alignment = None
            kept = _KeptAlignment(boot_id=self._watched.boot_id, memory=memory)
            replace_durably(self._alignment_path, msgspec.json.encode(kept))

    def _write_watched(self, watched: _LastWatched) -> None:
        descriptor = os.open(self._watched_path, os.O_WRONLY | os.O_CREAT, 0o600)
        with open(descriptor, "wb") as file:
            file.write(msgspec.json.encode(watched).ljust(_WATCHED_BYTES))

    def _keep_writing(self) -> None:
        written, last_time = None, False
        while not last_time:
            self._wake.get()
            # In this order, so that the memory on disk is never older than the time beside it.
            last_time, watched, memory = self._closing, replace(self._watched), self._memory
            if memory is None:
                continue
            try:
                if memory is not written or not self._memory_path.exists():
                    replace_durably(self._memory_path, msgspec.json.encode(memory))
                    written = memory
                self._write_watched(watched)
                self._write_alignment()
                self._fault = ""
            except OSError as error:
                self._fault = f"acknowledgements would not survive a restart: {error.strerror}"

    def _write_soon(self) -> None:
        with suppress(queue.Full):
            self._wake.put_nowait(None)

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case AlarmMemory():
                self._memory = message
                self._write_soon()
            case AlignmentMemory():
                self._alignment = message
            case Tick(now_s):
                while self._recalled:
                    yield self._recalled.pop()
                self._watched.time_s = now_s
                if self._seconds.due(now_s):
                    self._write_soon()
                    fault = self._fault
                    yield Health(
                        PartId("state"), now_s, "failed" if fault else "ok", fault or "kept"
                    )

    def stop(self) -> None:
        self._watched.stopped_in_order = True

    def close(self) -> None:
        self._closing = True
        self._write_soon()
        self._writer.join(_CLOSING_S)
