"""Choosing the runtime of a live run without keeping the lookout waiting.

Trying the runtimes and compiling kernels takes seconds, or a minute on a small board. So the first
start runs on ONNX Runtime, which needs neither, while `python -m edge.runtime.tuning` does both.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator

from edge.config.detector import RuntimeName
from edge.config.settings import Config
from edge.inference import choice
from edge.inference.runtimes import RUNTIMES
from edge.inference.stage import compile_kernels
from edge.messages.base import Message, Tick
from edge.messages.detections import RuntimeChosen
from edge.messages.stage import Context, Stage
from edge.messages.tracks import SearchRequest
from edge.runtime.processes import die_with_parent

# From the first search. Until then the first tracks have the cores, and each camera shows its size.
_TUNING_AFTER_S = 3.0
_NICENESS = 10


def tuning_request(config: Config, frame_sizes: set[tuple[int, int]]) -> bytes:
    """What the child reads. The cameras' addresses, which may hold passwords, are left out."""
    return pickle.dumps((config.detector, config.state_folder, frame_sizes))


class RuntimeTuning(Stage):
    """Tells inference which runtime to use, in a message so that a replay can follow."""

    listens = (SearchRequest,)

    def __init__(self, context: Context) -> None:
        self._config = context.config
        folder = self._config.cache_folder
        self._wanted = not choice.has_been_tried(folder)
        self._runtime: RuntimeName | None = (
            choice.stopgap_runtime(folder) if self._wanted else choice.faster_runtime(folder)
        )
        self._frame_sizes: set[tuple[int, int]] = set()
        self._first_search_s: float | None = None
        self._child: subprocess.Popen[bytes] | None = None

    def _start_child(self) -> subprocess.Popen[bytes]:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        assert child.stdin
        with child.stdin:
            child.stdin.write(tuning_request(self._config, self._frame_sizes))
        return child

    def _tend(self, now_s: float) -> None:
        if self._child is None:
            if self._first_search_s is not None and now_s > self._first_search_s + _TUNING_AFTER_S:
                self._child = self._start_child()
        elif self._child.poll() is not None:
            assert self._child.stdout
            with self._child.stdout as printed:
                answer = printed.read().decode(errors="replace").split()[-1:]
            # If it died, the stopgap serves until the next start tries again.
            self._runtime = next((name for name in RUNTIMES if [name] == answer), None)
            self._wanted = False

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case SearchRequest(frame):
                self._frame_sizes.add((frame.width, frame.height))
                if self._first_search_s is None:
                    self._first_search_s = frame.time_s
            case Tick(now_s):
                if self._wanted:
                    self._tend(now_s)
                if runtime := self._runtime:
                    self._runtime = None
                    yield RuntimeChosen(runtime)


def _tune() -> None:
    die_with_parent(int(sys.argv[1]))
    os.nice(_NICENESS)
    detector, state_folder, frame_sizes = pickle.load(sys.stdin.buffer)
    config = Config(detector=detector, state_folder=state_folder)
    runtime = choice.race_here(config.cache_folder)
    compile_kernels(config, runtime, frame_sizes)
    choice.remember(config.cache_folder, runtime)
    print(runtime, flush=True)
    os._exit(0)  # unloading the libraries takes time, and serves nothing


if __name__ == "__main__":
    _tune()
