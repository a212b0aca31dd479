"""`masthead log`."""

import mimetypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import msgspec

from edge.cli.options import PATH, check_outputs, config_option
from edge.config.reading import read_config
from edge.errors import MastheadError

_FORMATS = {
    ".csv": "csv",
    ".geojson": "geojson",
    ".json": "geojson",
    ".gpx": "gpx",
    ".db": "sqlite",
    ".sqlite": "sqlite",
    ".zip": "corrections",
}
_folder = click.argument("folder", type=PATH, required=False)
_from = click.option("--from", "start", metavar="TIME", help="UTC, such as 2026-06-21T14:30.")
_to = click.option("--to", "end", metavar="TIME", help="A date alone takes in that whole day.")
_run = click.option("--run", "run_id", metavar="ID", help="One run, as `log list` names it.")
_alarmed = click.option("--alarmed", is_flag=True, help="Only the targets that alarmed.")
_json = click.option("--json", "as_json", is_flag=True)


def _log_folder(folder: Path | None, config_path: Path | None) -> Path:
    return folder or read_config(config_path).log_folder


@contextmanager
def _draft_of(out: Path) -> Iterator[Path]:
    """It takes its name only once it is whole."""
    draft = out.with_name(f".{out.name}.partial")
    draft.unlink(missing_ok=True)
    try:
        yield draft
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)


@click.group()
def log() -> None:
    """List and export the log. FOLDER is the config's if it is left out, or an exported .db."""


@log.command("list")
@_folder
@config_option
@_json
def list_runs(folder: Path | None, config_path: Path | None, as_json: bool) -> None:
    """Show each run, oldest first."""
    from edge.storage.log.runs import runs
    from edge.storage.log.span import Span

    found = runs(Span.parsed(_log_folder(folder, config_path), None, None, None))
    if as_json:
        click.echo(msgspec.json.encode(found))
        return
    click.echo("run           start (UTC)          minutes  blind  tracks  alarms  number")
    for run in found:
        start = (run.start or "no GNSS time")[:19]
        minutes = f"{run.duration_s / 60:7.1f}  {run.blind_s / 60:5.1f}"
        counts = f"{run.tracks:6}  {run.alarms:6}  {run.number:6}"
        notes = "  simulated" * run.simulated + f"  {run.lost_rows} rows lost" * bool(run.lost_rows)
        click.echo(f"{run.run_id}  {start:19}  {minutes}  {counts}{notes}")


@log.command("encounters")
@_folder
@config_option
@_from
@_to
@_run
@_alarmed
@click.option("--count", type=click.IntRange(1, 100_000), default=50, show_default=True)
@_json
def list_encounters(
    folder: Path | None,
    config_path: Path | None,
    alarmed: bool,
    count: int,
    as_json: bool,
    **limits: Any,
) -> None:
    """Show the newest encounters."""
    from edge.storage.log.encounters import encounters
    from edge.storage.log.span import Span

    span = Span.parsed(_log_folder(folder, config_path), **limits)
    found = encounters(span, count=count, alarmed_only=alarmed).encounters
    if as_json:
        click.echo(msgspec.json.encode(found))
        return
    click.echo("run           target  start (UTC)          closest              alarm    name")
    for each in found:
        start = each.start[:19] if each.start else f"{each.run_time_s:.0f} s into the run"
        closest = f"{each.closest.range_m:.0f} m, {each.closest.basis}" if each.closest else ""
        label = "".join(filter(str.isprintable, each.label))
        where = f"{each.run_id}  {each.target_id:6}  {start:19}"
        click.echo(f"{where}  {closest.replace('_', ' '):19}  {each.level or '':7}  {label}")


@log.command("report")
@_folder
@config_option
@click.option("--run", "run_id", metavar="ID", required=True)
@click.option("--target", "target_id", type=int, required=True, help="From `log encounters`.")
@click.option("--out", type=PATH, metavar="FILE", required=True)
def write_report(
    folder: Path | None, config_path: Path | None, run_id: str, target_id: int, out: Path
) -> None:
    """Write one encounter as an HTML file, with its plots, pictures and clips inside."""
    from edge.storage.reader import Span, report, story

    span = Span.parsed(_log_folder(folder, config_path), None, None, run_id)
    if out.suffix.lower() not in (".html", ".htm"):
        raise MastheadError(f"{out}: a report's name must end in .html")
    check_outputs([out], [config_path])
    if not (found := story(span.folder, run_id, target_id)):
        raise MastheadError(f"run {run_id} has no target {target_id}")
    with _draft_of(out) as draft, draft.open("wb") as file:
        file.writelines(report(span.folder, found))


@log.command("corrections")
@_folder
@config_option
@click.option("--out", type=PATH, metavar="DIR", required=True, help="A new folder, or a .zip.")
def write_corrections(folder: Path | None, config_path: Path | None, out: Path) -> None:
    """Write the crew's corrections as a folder that `finetune` reads."""
    from edge.storage.corrections.files import export_corrections

    if not out.parent.is_dir():
        raise MastheadError(f"{out.parent}: no such folder")
    count = export_corrections(_log_folder(folder, config_path), out)
    click.echo(f"{count} frames; check the labels that the crew did not give", err=True)


def _format_for(out: Path | None, chosen: str | None) -> str:
    """A name that promises a kind of file which no export makes is refused."""
    ending = out.suffix.lower() if out else ""
    if ending in ("", ".txt") or (chosen and not mimetypes.guess_type(f"x{ending}")[0]):
        return chosen or "csv"
    if ending not in _FORMATS and not (chosen == "gpx" and ending == ".xml"):
        video = "; for a video, use `masthead replay --video`" if ending == ".mp4" else ""
        raise MastheadError(f"{out}: the name must end in one of {', '.join(_FORMATS)}{video}")
    return chosen or _FORMATS[ending]


@log.command()
@_folder
@config_option
@click.option(
    "--format",
    "form",
    type=click.Choice(sorted(set(_FORMATS.values())), case_sensitive=False),
    help="Default: by --out's ending, or csv.",
)
@_from
@_to
@_run
@_alarmed
@click.option("--out", type=PATH, metavar="FILE", help="Default: standard output.")
def export(
    folder: Path | None,
    config_path: Path | None,
    form: str | None,
    alarmed: bool,
    out: Path | None,
    **limits: Any,
) -> None:
    """Write a span of the log. Logging may go on meanwhile. Exits with 3 if any is damaged."""
    from edge.storage.corrections.files import export_corrections
    from edge.storage.log import exports
    from edge.storage.log.selection import Selection
    from edge.storage.log.span import Span

    form = _format_for(out, form)
    span = Span.parsed(_log_folder(folder, config_path), **limits)
    check_outputs([out], [config_path, *Span(span.folder).paths()])
    selection = Selection(span, alarmed)
    if not out or (out.exists() and not out.is_file()):
        if form not in exports.TEXT_FORMATS:
            raise MastheadError(f"an export as {form} needs --out, and a file")
        exports.TEXT_FORMATS[form](selection, out.open("w", newline="") if out else sys.stdout)
    elif form == "corrections":
        export_corrections(span.folder, out)
    elif form == "sqlite":
        with _draft_of(out) as draft:
            exports.write_sqlite(selection, draft)
    else:
        with _draft_of(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            exports.TEXT_FORMATS[form](selection, file)
    if span.left_out:
        click.echo("masthead: the export holds only what could be read", err=True)
        raise SystemExit(exports.DAMAGED_STATUS)
