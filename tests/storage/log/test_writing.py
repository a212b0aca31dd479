"""The log's files, and what becomes of them when the disk or the process fails."""

import shutil
import sqlite3
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from msgspec.structs import replace

from edge.messages.situation import Alarm, Capability, Watch
from edge.messages.targets import CameraView
from edge.messages.tracks import TrackPicture
from edge.storage import reader
from edge.storage.log import backlog, files
from edge.storage.log.schema import TABLES
from edge.storage.log.writer import Writer

ALARM = Alarm("target:1", "cpa", "danger", "Vessel 1 will pass close", 1, 0)


def events(log):
    return [e for (e,) in log.rows("SELECT event FROM alarms WHERE event NOT LIKE 'standing%'")]


def test_rows_from_before_the_first_fix_get_their_utc_in_every_file(keeper, vessel):
    log = keeper(fix_s=8001)
    for time_s in (0, 1, 2, 4000, 4001, 8000, 8001):
        log.second(time_s, [vessel(1)])
    assert len(files.log_files(log.folder)) == 3
    offsets = {row for table in TABLES for row in log.rows(f"SELECT utc - time_s FROM {table}")}
    assert offsets == {(1798761600,)}


def test_each_camera_radar_lights_and_the_state_of_the_watch_are_logged(keeper, vessel):
    views = (CameraView("bow", 7, (0, 0, 9, 9), True), CameraView("stern", 8, (5, 5, 9, 9), True))
    targets = [
        vessel(1, views=views, lights="red"),
        vessel(2, source="radar", range_source="radar", track_id=None, box=None),
    ]
    unable = [Capability(kind="cpa", sensor="ais", missing=["course"])]
    log = keeper()
    log.second(0, targets, watch=Watch(summary="Camera only", capabilities=unable))
    assert log.rows("SELECT target_id, camera_id, track_id, source, lights FROM points") == [
        (1, "bow", 7, "camera", "red"),
        (1, "stern", 8, "camera", "red"),
        (2, None, None, "radar", None),
    ]
    assert log.rows("SELECT summary, missing ->> '$[0].missing[0]' FROM watch") == [
        ("Camera only", "course")
    ]


def test_a_restart_raises_nothing_again_and_misses_nothing(keeper, vessel):
    answered = replace(ALARM, acknowledged=True, acknowledged_by="helm")
    log = keeper()
    for time_s, alarm in (
        (0, ALARM),
        (1, ALARM),
        (2, answered),
        (4000, answered),
        (4001, answered),
    ):
        log.second(time_s, [vessel(1)], alarms=[alarm])
        log.restart()
    log.second(4002, [vessel(1)], alarms=[replace(ALARM, kind="guard_zone", escalated=True)])
    log.restart()
    log.second(4003)
    assert events(log) == ["raised", "acknowledged", "changed", "rearmed", "escalated", "cleared"]
    assert log.rows("SELECT screen FROM alarms WHERE screen NOT NULL") == [("helm",)]
    (encounter,) = reader.encounters(reader.Span(log.folder)).encounters
    assert (encounter.time_s, encounter.duration_s, encounter.level) == (0, 4002, "danger")


def test_a_full_disk_keeps_alarms_first_and_counts_the_rest(keeper, vessel, monkeypatch):
    def refuse(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(backlog, "_MOST_ROWS", 400)
    log = keeper()
    log.second(0)
    with monkeypatch.context() as patch:
        patch.setattr(Writer, "write", refuse)
        for time_s in range(1, 60):
            targets = [vessel(number) for number in range(1, 21)]
            health = log.second(time_s, targets, alarms=[ALARM] * (time_s < 3))
    assert health.state == "failed" and "rows lost, 0 of them alarms" in health.detail
    assert log.second(60).state == "degraded"
    assert events(log) == ["raised", "cleared"]
    ((kept,),) = log.rows("SELECT count(*) FROM points")
    ((lost,),) = log.rows("SELECT total(row_count) FROM losses WHERE table_name = 'points'")
    assert kept + lost == 59 * 20 and lost > 700
    assert reader.runs(reader.Span(log.folder))[0].lost_rows >= lost


def test_the_last_of_the_disk_is_left_to_alarms(keeper, vessel, monkeypatch):
    log = keeper()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=32e9, free=5e6))
        assert "No space left" in log.second(0, [vessel(1)], alarms=[ALARM]).detail
    assert events(log) == ["raised"] and not log.rows("SELECT * FROM points")
    assert log.second(1, [vessel(1)]).state == "ok"
    assert len(log.rows("SELECT * FROM points")) == 2


def test_a_removed_folder_is_a_fault_and_the_open_file_is_saved(keeper, vessel):
    log = keeper()
    for time_s in range(3):
        log.second(time_s, [vessel(1)], alarms=[ALARM])
    shutil.rmtree(log.folder)
    health = log.second(3, [vessel(1)], alarms=[ALARM])
    assert health.state == "failed" and "folder was removed" in health.detail
    log.second(4, [vessel(1)], alarms=[ALARM])
    log.logbook.close()
    assert len(log.rows("SELECT * FROM points")) == 5 and events(log) == ["raised"]
    assert "removed" in log.rows("SELECT reason FROM removals")[0][0]


def test_damaged_files_old_and_new_are_set_aside_and_named(keeper, vessel, masthead):
    log = keeper()
    for time_s in (0, 1, 4000, 4001, 8000, 8001, 12000, 12001):
        log.second(time_s, [vessel(1)])
    log.logbook.close()
    emptied, overwritten, _, cut = files.log_files(log.folder)
    emptied.write_bytes(b"")
    overwritten.write_bytes(
        overwritten.read_bytes()[:12288].ljust(overwritten.stat().st_size, b"x")
    )
    cut.write_bytes(damaged := cut.read_bytes()[:3000])
    done = masthead("log", "export", "log", status=3)
    assert done.stdout.count("\npoint,") == 2
    assert all(done.stderr.count(path.name) == 1 for path in (emptied, overwritten, cut))

    log = keeper(run_id="c" * 12)
    assert log.second(0).state == "failed"
    assert len(list(log.folder.glob("*.damaged"))) == 3
    assert Path(f"{cut}.damaged").read_bytes() == damaged
    assert len(reader.encounters(reader.Span(log.folder)).left_out) == 3


def test_the_cap_removes_only_our_oldest_files_and_logs_it(keeper, tmp_path):
    (tmp_path / "log").mkdir()
    strangers = [tmp_path / "log/notes.db", tmp_path / f"log/masthead-000000-{'b' * 12}.db"]
    for path in strangers:
        sqlite3.connect(path).execute("CREATE TABLE notes AS SELECT zeroblob(500000)")
    log = keeper(size_mb=2)
    for time_s in range(60):
        picture = TrackPicture(time_s, time_s, 1, bytes(80_000), camera_id="camera")
        health = log.second(time_s, [], picture)
    log.logbook.close()
    kept = files.log_files(log.folder)[1:]
    assert all(path.exists() for path in strangers) and 1e6 < sum(map(files.size_of, kept)) < 2e6
    strangers[1].unlink()
    assert Counter(log.rows("SELECT reason FROM removals")).keys() == {("size cap",)}
    assert "days" in health.detail
