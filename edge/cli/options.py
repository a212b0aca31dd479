"""What several commands share."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from edge.errors import MastheadError

PATH = click.Path(path_type=Path)
config_option = click.option(
    "--config", "config_path", type=PATH, metavar="FILE", help="The TOML config."
)
required_config = click.option(
    "--config", "config_path", type=PATH, metavar="FILE", required=True, help="The TOML config."
)


def _finite(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("must be a number")
    return value


fps_option = click.option(
    "--fps",
    type=click.FloatRange(0.1, 240),
    callback=_finite,
    help="Frames a second, if not the file's own or 30.",
)


def check_outputs(outputs: list[Path | None], inputs: list[Path | str | None]) -> None:
    """Before any work is done: an input is never written over."""
    written = [path for path in outputs if path]
    if len({path.resolve() for path in written}) < len(written):
        raise MastheadError("two outputs have the same path")
    for path in written:
        if path.is_dir():
            raise MastheadError(f"{path}: is a folder")
        if not path.parent.is_dir():
            raise MastheadError(f"{path.parent}: no such folder")
        for source in (Path(each) for each in inputs if each and path.is_file()):
            inside = source.is_dir() and path.suffix.lower() not in (".txt", ".json", ".csv")
            if any(
                each.exists() and each.samefile(path)
                for each in (source.rglob("*") if inside else [source])
            ):
                raise MastheadError(f"{path}: is an input, and will not be overwritten")


@contextmanager
def progress_bar(total: int | None) -> Iterator[Callable[[int], None]]:
    """Drawn only on a terminal, and without a thread, since workers are forked under it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    endless = iter(int, 1)
    with click.progressbar(
        None if total else endless,
        total or None,
        show_pos=True,
        file=sys.stderr,
        update_min_steps=5,
    ) as bar:
        shown = 0

        def advance(done: int) -> None:
            nonlocal shown
            bar.update(done - shown)
            shown = done

        yield advance
