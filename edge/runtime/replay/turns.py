"""The build that made a recording takes the same turns again, and so says the same things."""

import dataclasses
from collections import deque
from collections.abc import Iterable, Iterator

from cachetools import FIFOCache

from edge.messages.base import Message
from edge.messages.codec import decode, encode
from edge.messages.stage import Context
from edge.messages.workers import Journal, Reference
from edge.runtime.dispatcher import Dispatcher
from edge.runtime.journal import reference
from edge.runtime.replay.pictures import RecordedPictures
from edge.runtime.shared_memory import IdAllocator
from edge.runtime.table import process_table
from edge.storage.recording.entries import RecordingEntry, Turn, Video

_MESSAGES_KEPT = 4000


class TurnPlayer:
    def __init__(self, context: Context) -> None:
        self._answers: deque[bool] = deque()
        self._rings = {
            camera.id: RecordedPictures(self._answers) for camera in context.config.cameras
        }
        self.context = dataclasses.replace(context, rings=self._rings, has_ended=self._answer)
        self._specs = {spec.name: spec for spec in process_table(context.config, context.job)}
        self._dispatchers: dict[str, Dispatcher] = {}
        self._made: FIFOCache[Reference, Message] = FIFOCache(_MESSAGES_KEPT)
        self._said: list[Message] = []

    def _answer(self, _: bool) -> bool:
        return self._answers.popleft() if self._answers else True

    def _dispatcher(self, journal: Journal) -> Dispatcher:
        """A new one for each process that the worker had."""
        if journal.serials is not None or journal.worker not in self._dispatchers:
            spec = self._specs[journal.worker]
            serials = IdAllocator(journal.serials, len(self._rings))
            self._dispatchers[journal.worker] = Dispatcher(
                [stage for stage in spec.stages if stage.replayed],
                dataclasses.replace(self.context, serials=serials),
                lambda said, _: self._said.append(said),
                spec.camera_id,
            )
        return self._dispatchers[journal.worker]

    def _take_turn(self, journal: Journal) -> Iterator[Message]:
        dispatcher = self._dispatcher(journal)
        self._answers.clear()
        self._answers += journal.intact
        for given in journal.inputs:
            # After damage, a turn may name what was never made.
            if message := decode(given) if isinstance(given, bytes) else self._made.get(given):
                dispatcher.deliver(message)
        dispatcher.tick(journal.time_s)
        self._answers.clear()
        said, self._said = self._said, []
        for message in said:
            if key := reference(message):
                # Through the codec, as it went live: that turns NumPy's scalars into Python's.
                self._made[key] = decode(encode(message))
            yield message

    def play(self, entries: Iterable[RecordingEntry]) -> Iterator[Message]:
        for entry in entries:
            match entry:
                case Video():
                    self._rings[entry.camera_id].play(entry)
                case Turn(journal):
                    yield from self._take_turn(journal)
