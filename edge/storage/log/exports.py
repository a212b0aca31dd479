"""A span of the log as CSV, GeoJSON, GPX or SQLite. Each streams, so memory stays flat."""

import csv
import itertools
import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, TextIO
from xml.sax.saxutils import escape

from edge.storage.corrections.files import count_corrections
from edge.storage.log import schema
from edge.storage.log.runs import files_by_run, summaries
from edge.storage.log.schema import TABLES
from edge.storage.log.selection import Selection, columns_of
from edge.storage.log.span import ISO, Span, iso

# `log export` exits with this when it has written all that could be read of a damaged log.
DAMAGED_STATUS = 3
ENDINGS = {
    "csv": ".csv",
    "geojson": ".geojson",
    "gpx": ".gpx",
    "sqlite": ".db",
    "corrections": ".zip",
}
_RECORDS = {
    "coverage": "coverage",
    "alarm": "alarms",
    "own_ship": "own_ship",
    "point": "points",
    "ais": "ais",
}
_TEXT_FROM_OUTSIDE = ("name", "label", "text", "screen", "alarm_id")
# A spreadsheet runs a cell that starts with one of these, and may split cells at any punctuation.
_FORMULA_SIGNS = "-=+@\uff0d\uff1d\uff0b\uff20"
_FORMULA_START = re.compile(f"(?<![A-Za-z0-9])(?=[{_FORMULA_SIGNS}])")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export_name(span: Span, form: str) -> str:
    """One that tells downloads apart, by their span and run."""
    if form == "corrections":
        return f"masthead-corrections-{count_corrections(span.folder)}{ENDINGS[form]}"
    parts = summaries(span)
    utcs = [utc for part in parts for utc in (part.first_utc, part.last_utc) if utc is not None]
    words = ["masthead-log"]
    if utcs:
        first = min(utcs) if span.start is None else span.start
        last = max(utcs) if span.end is None else span.end
        words += [re.sub(r"[-:]", "", str(iso(utc))[:19]) + "Z" for utc in (first, last)]
    if span.run_id or not utcs:
        words += list(files_by_run(span))[-1:]
    return "-".join(words) + ENDINGS[form]


def as_spreadsheet_text(text: str | None) -> str | None:
    return text and _FORMULA_START.sub("'", text)


def _sheet_columns() -> list[str]:
    """Those of format 1 come first, where its readers expect them."""
    tables = ("points", *_RECORDS.values())
    names = [name for table in tables for name in columns_of(table, format_number=1)]
    return list(dict.fromkeys(names + [name for table in tables for name in columns_of(table)]))


def write_csv(selection: Selection, out: TextIO) -> None:
    """One sheet, whose first column says what each row is."""
    names = _sheet_columns()
    sheet = csv.writer(out)
    sheet.writerow(["record", *names])
    for connection in selection.files():
        connection.create_function("as_text", 1, as_spreadsheet_text)
        for record, table in _RECORDS.items():
            columns = columns_of(table)
            for name in columns.keys() & _TEXT_FROM_OUTSIDE:
                sql = columns[name]
                columns[name] = f"iif({sql} GLOB '*[{_FORMULA_SIGNS}]*', as_text({sql}), {sql})"
            what = ", ".join([f"'{record}'", *(columns.get(name, "NULL") for name in names)])
            for batch in selection.batches(connection, table, what):
                sheet.writerows(batch)


def _feature(record: str, table: str) -> str:
    columns = columns_of(table)
    if "sectors" in columns:
        columns["sectors"] = "json(sectors)"
    named = (f"'{name}', {sql}" for name, sql in columns.items() if name not in ("lat", "lon"))
    point = "json_object('type', 'Point', 'coordinates', json_array(lon, lat))"
    geometry = f"json(iif(lat IS NULL, NULL, {point}))" if "lat" in columns else "NULL"
    return f"""json_object('type', 'Feature', 'geometry', {geometry},
        'properties', json_object('record', '{record}', {", ".join(named)}))"""


def write_geojson(selection: Selection, out: TextIO) -> None:
    """Whatever has no place, such as a bearing-only point or a blind period, has no geometry."""
    out.write('{"type":"FeatureCollection","features":[')
    separator = "\n"
    for connection in selection.files():
        for record, table in _RECORDS.items():
            for batch in selection.batches(connection, table, _feature(record, table)):
                out.write(separator + ",\n".join(feature for (feature,) in batch))
                separator = ",\n"
    out.write("\n]}\n")


def _xml(text: object) -> str:
    return escape(_NOT_IN_XML.sub("", str(text)))


def _tags(table: str, *left_out: str) -> str:
    """SQL for extension elements, of the columns that hold no text from outside."""
    left_out += ("lat", "lon", "utc", *_TEXT_FROM_OUTSIDE)
    kept = {name: sql for name, sql in columns_of(table).items() if name not in left_out}
    return " || ".join(f"coalesce('<m:{n}>' || {sql} || '</m:{n}>', '')" for n, sql in kept.items())


def _gpx_alarms(selection: Selection, connection: sqlite3.Connection) -> Iterator[str]:
    what = f"lat, lon, {ISO}, label, kind, event, text, screen, {_tags('alarms')}"
    for batch in selection.batches(connection, "alarms", what, "AND lat IS NOT NULL"):
        for lat, lon, utc, label, kind, event, text, screen, tags in batch:
            time = f"<time>{utc}</time>" if utc else ""
            name = f"{label}: {kind} {event}" if label else f"{kind} {event}"
            tags += f"<m:screen>{_xml(screen)}</m:screen>" if screen else ""
            yield (
                f'<wpt lat="{lat:.7f}" lon="{lon:.7f}">{time}<name>{_xml(name)}</name>'
                f"<desc>{_xml(text)}</desc><type>alarm</type><extensions>{tags}</extensions></wpt>\n"
            )


def _gpx_tracks(
    selection: Selection, connection: sqlite3.Connection, table: str, title: str, more: str = ""
) -> Iterator[str]:
    tags = _tags(table, "camera_id", "left", "top", "right", "bottom")
    point = f"""printf('<trkpt lat="%.7f" lon="%.7f">', lat, lon)
        || coalesce('<time>' || {ISO} || '</time>', '')
        || '<extensions>' || {tags} || '</extensions></trkpt>\n'"""
    what = f"run_id, {title}, {point}"
    batches = selection.batches(connection, table, what, f"AND lat IS NOT NULL {more}")
    rows: Iterator[Any] = itertools.chain.from_iterable(batches)
    for (_, name), points in itertools.groupby(rows, lambda row: row[:2]):
        yield f"<trk><name>{_xml(name)}</name><trkseg>\n"
        yield from (row[2] for row in points)
        yield "</trkseg></trk>\n"


def write_gpx(selection: Selection, out: TextIO) -> None:
    """A blind period is a track with no points. GPX cannot hold a point that has only a bearing."""
    out.write('<?xml version="1.0" encoding="UTF-8"?>\n<gpx version="1.1" creator="Masthead" ')
    out.write('xmlns="http://www.topografix.com/GPX/1/1" xmlns:m="urn:masthead:log:1">\n')
    for connection in selection.files():
        out.writelines(_gpx_alarms(selection, connection))
    period = f"""'<trk><name>Camera ' || state || '</name><extensions>'
        || {_tags("coverage", "sectors")} || coalesce('<m:utc>' || {ISO} || '</m:utc>', '')
        || '</extensions></trk>\n'"""
    seen = """coalesce(coalesce(sent_name, label) || coalesce(', track ' || track_id, ''),
        'Track ' || track_id, 'Target ' || target_id)"""
    # A vessel that only AIS holds has a track of its own reports.
    by_track = (
        "AND source IS NOT 'ais' ORDER BY run_id, track_id, iif(track_id, 0, target_id), time_s"
    )
    heard = "coalesce(name || ', ', '') || 'AIS ' || mmsi"
    for connection in selection.files():
        for batch in selection.batches(connection, "coverage", period, "AND state != 'seeing'"):
            out.writelines(text for (text,) in batch)
        out.writelines(_gpx_tracks(selection, connection, "own_ship", "'Own ship'"))
        out.writelines(_gpx_tracks(selection, connection, "points", seen, by_track))
        by_station = "ORDER BY run_id, mmsi, time_s"
        out.writelines(_gpx_tracks(selection, connection, "ais", heard, by_station))
    out.write("</gpx>\n")


def _copy_rows(copy: sqlite3.Connection, table: str, batches: Iterator[list[Any]]) -> None:
    marks = ", ".join("?" * len(TABLES[table]))
    for batch in batches:
        copy.executemany(f"REPLACE INTO {table} VALUES ({marks})", batch)


def _all_columns(table: str) -> str:
    return ", ".join(f'"{name}"' for name in TABLES[table])


def _copy_names_and_pictures(span: Span, copy: sqlite3.Connection, partial: bool) -> None:
    """From any file of each run, since they may have been logged before the span began."""
    wanted = {
        "pictures": ("track_id", "SELECT track_id FROM tracks WHERE run_id = ?1"),
        "vessels": (
            "mmsi",
            """SELECT mmsi FROM ais WHERE run_id = ?1
            UNION SELECT mmsi FROM tracks WHERE run_id = ?1
            UNION SELECT mmsi FROM encounters WHERE run_id = ?1""",
        ),
    }
    paths = files_by_run(span)
    for (run_id,) in copy.execute("SELECT run_id FROM runs").fetchall():
        keys = {
            table: json.dumps([key for (key,) in copy.execute(query, [run_id])])
            for table, (_, query) in wanted.items()
        }
        for connection in span.opened(paths.get(run_id, [])):
            for table, (key, _) in wanted.items():
                chosen = f"{key} IN (SELECT value FROM json_each(?2)) OR NOT ?3"
                query = (
                    f"SELECT {_all_columns(table)} FROM {table} WHERE run_id = ?1 AND ({chosen})"
                )
                batches = span.batches(connection, query, run_id, keys[table], partial)
                _copy_rows(copy, table, batches)


def write_sqlite(selection: Selection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        schema.create(copy)
        for connection in selection.files():
            for table in TABLES:
                if table not in ("pictures", "vessels"):
                    rows = selection.plain_batches(connection, table, _all_columns(table))
                    _copy_rows(copy, table, rows)
            copy.commit()
        if selection.span.is_timed:
            copy.execute("DELETE FROM runs WHERE run_id NOT IN (SELECT run_id FROM coverage)")
        _copy_names_and_pictures(selection.span, copy, selection.is_partial)
        copy.commit()


TEXT_FORMATS: dict[str, Callable[[Selection, TextIO], None]] = {
    "csv": write_csv,
    "geojson": write_geojson,
    "gpx": write_gpx,
}
