"""Choosing the runtime for `auto`. Each is tried in a child process, as one may die on import."""

import hashlib
import os
import platform
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from edge.config.detector import RuntimeName
from edge.config.model_facts import DEFAULT_MODEL, SECOND_LOOK
from edge.errors import MastheadError
from edge.inference.runtimes import RUNTIMES, import_runtime, open_network, seconds_per_run

_TRIAL_SHAPE = (1, 288, 512, 3)  # the usual whole view, whose kernels are then ready
_LONGEST_TRIAL_S, _WAKE_S = 40.0, 0.25
# The two round differently, so a near tie must not be settled by noise.
_HANDICAPS: dict[RuntimeName, float] = {"openvino": 0.85, "onnxruntime": 1.0}


def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "absent"


def _start_trial(name: RuntimeName, folder: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, name, str(folder)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        text=True,
    )


def _last_words(trial: subprocess.Popen[str]) -> str:
    """It wakes often, since the supervisor takes a worker that uses no processor time for hung."""
    for _ in range(round(_LONGEST_TRIAL_S / _WAKE_S)):
        with suppress(subprocess.TimeoutExpired):
            return trial.communicate(timeout=_WAKE_S)[0].strip().rpartition("\n")[2]
    trial.kill()
    return ""


def _race(names: tuple[RuntimeName, ...], folder: Path) -> RuntimeName | None:
    """The fastest of those that work."""
    seconds: dict[RuntimeName, float] = {}
    for name, trial in [(name, _start_trial(name, folder)) for name in names]:
        with trial, suppress(ValueError):
            seconds[name] = float(_last_words(trial)) * _HANDICAPS[name]
    return min(seconds, key=seconds.__getitem__, default=None)


def _is_raced() -> bool:
    """On x86 OpenVINO is the faster wherever it works, so nothing is timed against it."""
    return platform.machine() != "x86_64"


def _tried(folder: Path) -> RuntimeName:
    if _is_raced():
        best = _race(RUNTIMES, folder)
    else:
        best = _race(("openvino",), folder) or _race(("onnxruntime",), folder)
    if best is None:
        raise MastheadError(f"neither {' nor '.join(RUNTIMES)} can run the detector on this board")
    return best


def _seconds_a_run(name: str, folder: Path) -> float:
    network = open_network(DEFAULT_MODEL, name, kernels=folder)
    return seconds_per_run(network, np.zeros(_TRIAL_SHAPE, np.uint8))


def race_here(folder: Path) -> RuntimeName:
    """The faster, for a process that can afford to die of a runtime."""
    seconds: dict[RuntimeName, float] = {}
    for name in RUNTIMES:
        if _is_raced() or not seconds:
            with suppress(MastheadError):
                seconds[name] = _seconds_a_run(name, folder) * _HANDICAPS[name]
    return min(seconds, key=seconds.__getitem__)


@cache
def _record(folder: Path) -> Path:
    """One for each board, pair of library versions and set of models, as kernels are."""
    models = [path.stat().st_size for path in (DEFAULT_MODEL, SECOND_LOOK) if path.is_file()]
    board = [platform.machine(), platform.node(), *map(_version, RUNTIMES), *models]
    return folder / f"runtime-{hashlib.sha256(repr(board).encode()).hexdigest()[:12]}"


def has_been_tried(folder: Path) -> bool:
    return os.path.exists(_record(folder))


def remember(folder: Path, runtime: str) -> None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        _record(folder).write_text(runtime)


def _imported(name: RuntimeName, folder: Path) -> bool:
    """The record is blank meanwhile, so if that kills us the next start tries both in children."""
    remember(folder, "")
    try:
        import_runtime(name)
    except ImportError:
        return False
    return True


def stopgap_runtime(folder: Path) -> RuntimeName:
    """One that is ready at once, and leaves the choice still to be made."""
    if not _imported("onnxruntime", folder):
        return faster_runtime(folder)
    with suppress(OSError):
        _record(folder).unlink()
    return "onnxruntime"


@cache
def faster_runtime(folder: Path) -> RuntimeName:
    """Tried once, and remembered in `folder`."""
    remembered = ""
    with suppress(OSError):
        remembered = _record(folder).read_text(errors="replace")
    known: list[RuntimeName] = [name for name in RUNTIMES if name == remembered]
    faster = known[0] if known else _tried(folder)
    if not _imported(faster, folder):
        faster = _tried(folder)
    remember(folder, faster)
    return faster


if __name__ == "__main__":
    print(_seconds_a_run(sys.argv[1], Path(sys.argv[2])), flush=True)
    os._exit(0)  # unloading the library would only keep the lookout waiting
