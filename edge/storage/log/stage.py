"""The logbook stage. Live, a failing disk is reported and stops nothing."""

import hashlib
import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from edge import __version__
from edge.config.model_facts import DEFAULT_EMBEDDER, DEFAULT_MODEL
from edge.config.reading import public_settings
from edge.errors import MastheadError
from edge.messages.base import Message, Tick
from edge.messages.expiring import Expiring
from edge.messages.health import Health, PartId
from edge.messages.instruments import Readings
from edge.messages.kept import ClipKept, Corrected
from edge.messages.situation import Snapshot
from edge.messages.stage import Context, Every, Stage
from edge.messages.tracks import TrackPicture
from edge.messages.workers import Finished
from edge.storage.disk import KEPT_FROM_ROUTINE_ROWS_BYTES, require_room
from edge.storage.log.backlog import Backlog, Queue
from edge.storage.log.entries import Entries
from edge.storage.log.schema import LogRow, TableRow
from edge.storage.log.writer import Writer

log = logging.getLogger(__name__)
_BATCH_S = 1.0
_BATCH_ROWS = 4000
_MISHAP_SHOWN_S = 600.0
_NOT_CALIBRATION = ("source", "id", "size", "fps", "largest_frame")
_LOG = PartId("log")


def _run_row(context: Context) -> LogRow:
    hashes = {}
    for path in (context.config.detector.model or DEFAULT_MODEL, DEFAULT_EMBEDDER):
        with suppress(OSError), path.open("rb") as file:
            hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    camera = public_settings(context.config.with_camera())["camera"]
    calibration = {key: value for key, value in camera.items() if key not in _NOT_CALIBRATION}
    return {
        "time_s": context.job.started_s,
        "version": __version__,
        "simulated": context.job.simulated,
        "source": camera["source"],
        "models": json.dumps(hashes),
        "calibration": json.dumps(calibration),
        "config": json.dumps(public_settings(context.config)),
    }


class Logbook(Stage):
    listens = (Snapshot, Readings, TrackPicture, ClipKept, Corrected, Finished)
    unhurried = (Readings, TrackPicture)

    def __init__(self, context: Context) -> None:
        config = context.config
        self._live = context.job.live
        self._folder = config.log_folder
        self._writer = Writer(self._folder, context.run_id, config.log.size_mb * 1e6)
        only_camera = config.first_camera.id if len(config.cameras) < 2 else None
        self._ids = {"run_id": context.run_id, "camera_id": only_camera}
        self._run = _run_row(context)
        self._entries = Entries(self._folder, context.run_id)
        self._backlog = Backlog(bounded=self._live)
        self._batches = Every(_BATCH_S)
        self._now_s = context.job.started_s
        self._utc_offset_s: float | None = None
        self._dated = False
        self._failing = False
        self._losses_logged: Counter[str] = Counter()
        self._mishap: Expiring[str] = Expiring(_MISHAP_SHOWN_S)
        self._start_file()

    def _stamped(self, entries: Iterable[TableRow]) -> Iterator[TableRow]:
        offset_s = self._utc_offset_s
        for table, row in entries:
            row = self._ids | {"time_s": self._now_s} | row
            row["utc"] = None if offset_s is None else row["time_s"] + offset_s
            yield table, row

    def _write(self, *queues: Queue) -> None:
        """In one transaction, with a count of whatever has been given up since the last."""
        batches = [queue.oldest(_BATCH_ROWS) for queue in queues]
        losses = self._backlog.lost - self._losses_logged
        entries: list[TableRow] = [entry for batch in batches for entry in batch.values()]
        entries += [("losses", {"table_name": t, "row_count": n}) for t, n in losses.items()]
        self._writer.write(self._stamped(entries))
        self._losses_logged += losses
        for queue, batch in zip(queues, batches, strict=True):
            for key in batch:
                del queue[key]

    def _write_backlog(self) -> None:
        backlog = self._backlog
        backlog.add(("removals", row) for row in self._writer.removals)
        self._writer.removals.clear()
        try:
            require_room(self._folder, KEPT_FROM_ROUTINE_ROWS_BYTES)
        except OSError:
            self._write(backlog.alarms, backlog.watch)
            raise
        if self._failing:
            self._write(backlog.alarms)
        while backlog:
            self._write(backlog.alarms, backlog.watch, backlog.routine)

    def _change_file(self) -> None:
        self._backlog.add(self._entries.closing_rows())
        with suppress(OSError, sqlite3.Error):
            self._write_backlog()
        self._writer.close()
        self._start_file()

    def _start_file(self) -> None:
        self._entries.start_file()
        self._backlog.add([("runs", self._run), *self._entries.standing_rows(self._now_s)])

    def _flush(self) -> None:
        writer = self._writer
        writer.restore_if_removed()
        if writer.is_open and writer.is_full(self._now_s):
            self._change_file()
        if not writer.is_open:
            writer.open(self._now_s)
        if self._live:
            writer.patrol(self._now_s)
        try:
            self._write_backlog()
        finally:
            if not writer.is_open:  # it was found damaged
                self._start_file()
        if self._utc_offset_s is not None and not self._dated:
            writer.date(self._utc_offset_s)
            self._dated = True

    def _flushed(self) -> Health:
        try:
            self._flush()
            detail = self._writer.usage(self._now_s)
            self._failing = False
        except (OSError, sqlite3.Error) as error:
            detail = f"{self._folder}: cannot write the log: {getattr(error, 'strerror', error)}"
            self._failing = True
            if not self._live:
                raise MastheadError(detail) from None
        if self._writer.mishap:
            self._mishap.set(self._writer.mishap, self._now_s)
            self._writer.mishap = None
        if not self._failing and (mishap := self._mishap.at(self._now_s)):
            return Health(_LOG, self._now_s, "failed", mishap)
        if lost := self._backlog.lost:
            detail += f"; {lost.total()} rows lost, {lost['alarms']} of them alarms"
        if self._failing:
            return Health(_LOG, self._now_s, "failed", detail)
        return Health(_LOG, self._now_s, "degraded" if lost else "ok", detail)

    def handle(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Snapshot):
            status = message.status
            self._now_s = max(self._now_s, status.time_s)
            if status.utc is not None:
                self._utc_offset_s = status.utc - status.time_s
        match message:
            case Tick(now_s) if self._live and self._batches.due(now_s):
                self._now_s = now_s
                yield self._flushed()
            case Tick():
                if not self._live and len(self._backlog) > _BATCH_ROWS / 2:
                    self._flushed()
            case Finished("fusion"):
                self._write_last_rows()
                yield Finished("logbook")
            case Corrected(problem=str(problem)):
                self._mishap.set(problem, self._now_s)
                self._backlog.add(self._entries.of(message))
            case _:
                self._backlog.add(self._entries.of(message))

    def _write_last_rows(self) -> None:
        self._backlog.add(self._entries.closing_rows(views_ended=not self._live))
        self._flushed()

    def close(self) -> None:
        # A file command that never got as far as a frame leaves no log.
        if self._writer.is_open or len(self._backlog) > 1:
            self._write_last_rows()
            if self._backlog:
                log.warning("%d rows could not be written to the log", len(self._backlog))
        self._writer.close()
