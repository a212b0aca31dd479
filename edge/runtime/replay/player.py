"""Opening a recording, and choosing how to play it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
from msgspec import inspect
from msgspec.structs import replace

from edge.config.detector import RuntimeName
from edge.config.reading import from_table
from edge.config.settings import Config
from edge.errors import MastheadError
from edge.messages.base import Message
from edge.messages.stage import Context, Job
from edge.messages.workers import Journal
from edge.runtime.replay.inputs import InputPlayer
from edge.runtime.replay.turns import TurnPlayer
from edge.runtime.shared_memory import IdAllocator
from edge.storage.recording.entries import Runtime, Turn, Video, this_build
from edge.storage.recording.reading import RecordingReader

# A replay touches nothing of the boat's.
_SECTIONS_LEFT_OUT = ("state_folder", "log", "recording")
# By then every worker has taken a turn, and even a small board has chosen its runtime.
_OPENING_S = 5.0
_SLOW_START_S = 120.0


def _known_settings(value: Any, expected: inspect.Type) -> Any:
    """Without those that were unset, and those that only another build has."""
    match expected, value:
        case inspect.UnionType(types=(inner, *_)), _:
            return _known_settings(value, inner)
        case inspect.ListType(item_type=item), list():
            return [_known_settings(each, item) for each in value]
        case inspect.ListType(item_type=item), dict():
            return [_known_settings(value, item)]
        case inspect.StructType(fields=fields), dict():
            return {
                known.encode_name: _known_settings(value[known.encode_name], known.type)
                for known in fields
                if value.get(known.encode_name) is not None
            }
    return value


def _recorded_config(table: dict[str, Any], folder: Path) -> Config:
    table = {key: value for key, value in table.items() if key not in _SECTIONS_LEFT_OUT}
    try:
        return from_table(
            _known_settings(table, inspect.type_info(Config)), folder
        ).without_outputs()
    except ValueError as error:
        raise MastheadError(f"{folder}: its config cannot be used: {error}") from None


@dataclass
class _Opening:
    start_s: float = math.inf
    runtime: RuntimeName | None = None
    from_first_turn: dict[str, bool] = field(default_factory=dict)  # by worker


def _opening(reader: RecordingReader) -> _Opening:
    opening = _Opening()
    for entry in reader:
        match entry:
            case Runtime(name):
                opening.runtime = opening.runtime or name  # the turns tell of any change
            case Video(time_s=time_s) | Turn(Journal(time_s=time_s)):
                opening.start_s = min(opening.start_s, time_s)
                if time_s - opening.start_s > (_OPENING_S if opening.runtime else _SLOW_START_S):
                    break
        if isinstance(entry, Turn):
            journal = entry.journal
            opening.from_first_turn.setdefault(journal.worker, journal.serials is not None)
    return opening


class Replay:
    """Iterating gives every message that the stages give out."""

    def __init__(self, folder: Path, from_inputs: bool = False) -> None:
        cv2.setNumThreads(1)  # as the workers had
        self.reader = RecordingReader(folder)
        header = self.reader.header
        config = _recorded_config(header.config, folder)
        opening = _opening(self.reader)
        self.start_s = opening.start_s if math.isfinite(opening.start_s) else 0.0
        same_build = header.build == this_build()
        whole = self.reader.has_first_segment and all(opening.from_first_turn.values())
        self.same_turns = same_build and whole and not from_inputs
        if same_build and opening.runtime:
            config = replace(config, detector=replace(config.detector, runtime=opening.runtime))
        job = Job(live=True, simulated=header.simulated, faults=header.faults)
        context = Context(config, job, header.run_id, {}, IdAllocator())
        self._player = TurnPlayer(context) if self.same_turns else InputPlayer(context)
        self.context = self._player.context

    def __iter__(self) -> Iterator[Message]:
        return self._player.play(self.reader)
