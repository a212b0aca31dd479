"""What Linux does for, and tells of, Masthead's child processes."""

import ctypes
import os
import signal
from contextlib import suppress
from pathlib import Path

_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15


def die_with_parent(parent: int) -> None:
    """Have the kernel kill this process when its parent dies, even if it is stopped then."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def tie_to_parent(name: str, parent: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_NAME, f"mh-{name}".encode())
    die_with_parent(parent)


def is_waiting_for_disk(pid: int) -> bool:
    """Whether any of its threads is in the sleep that only the end of a transfer breaks."""
    for status in Path(f"/proc/{pid}/task").glob("*/status"):
        with suppress(OSError):
            if "\nState:\tD" in status.read_text():
                return True
    return False
