"""Alarms on real logs, against what later reports show; and pairing on a real river.

The plain rule is a chart plotter's: it sounds whenever the latest reports give a CPA and a TCPA
inside the limits, and did not a second before.
"""

import cmath
import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.alarms.stage import Alarms as AlarmStage
from edge.config.alarms import Alarms
from edge.config.instruments import Instrument, Protocol
from edge.config.settings import Config
from edge.fusion.stage import Fusion
from edge.geometry.earth import KNOT_MPS, NAUTICAL_MILE_M
from edge.instruments.decoders import decoder_for
from edge.instruments.stations import Stations
from edge.messages.base import Message, Tick
from edge.messages.commands import Acknowledge
from edge.messages.instruments import Readings
from edge.messages.records import AisPosition, Position, Velocity
from edge.messages.situation import Situation, Snapshot
from edge.messages.stage import Context, Job
from edge.runtime.shared_memory import IdAllocator
from tools.benchmarks.common import Figures, Options
from tools.benchmarks.fvessel import river_pairing

_LIMITS = {"200 m": (200.0, 360.0), "1 NM": (NAUTICAL_MILE_M, 1200.0)}
_FORGOTTEN_S = 600.0
_QUICK_S = 1800.0
# An alarm is raised when its cause has lasted for 0.7 s, so ours is looked at again after that.
_SECOND_LOOK_S = 0.75


class _Plot(NamedTuple):
    time_s: float
    place_m: complex
    velocity_mps: complex


def _records_in(data: bytes, protocol: Protocol) -> int:
    decoder = decoder_for(Instrument(source="-", protocol=protocol), Stations(None))
    return len(list(decoder.feed(data, 0)))


def _timed(path: Path, port: int, stations: Stations) -> Iterator[Readings]:
    """On the log's own clock."""
    lines = path.read_bytes().splitlines(keepends=True)
    protocols: tuple[Protocol, ...] = "nmea", "nmea2000"
    protocol = max(protocols, key=lambda each: _records_in(b"".join(lines[:200]), each))
    decoder, time_s = decoder_for(Instrument(source="-", protocol=protocol), stations), None
    for line in lines:
        records = list(decoder.feed(line, time_s or 0))
        if decoder.log_clock_s is not None:
            time_s = max(time_s or 0, decoder.log_clock_s)
        if records and time_s is not None:
            yield Readings(port=port, time_s=time_s, records=records, past=True)


def _logs(options: Options) -> Iterator[tuple[str, list[Path]]]:
    """The files of one ship's voyage go together."""
    if options.folder:
        paths = (path for path in sorted(options.folder.rglob("*")) if path.is_file())
        yield from ((path.name, [path]) for path in paths)
        return
    nmea, bus = options.data / "nmea", options.data / "nmea2000"
    yield "avnav", [nmea / "avnav/20130801.nmea"]
    yield "Sikuliaq", sorted(nmea.glob("openrvdas/SKQ*"))
    for path in (
        *sorted(nmea.glob("signalk/[gn][oa]*.log")),
        bus / "aava-n2k.data",
        bus / "ikonvert.log",
    ):
        yield path.stem, [path]


class _Truth:
    """Every report, in metres from the first."""

    def __init__(self) -> None:
        self.own: list[_Plot] = []
        self.ships: defaultdict[int, list[_Plot]] = defaultdict(list)
        self._own_mps = complex(math.nan)

    @staticmethod
    def _velocity_mps(sog: float | None, cog: float | None) -> complex:
        if sog is None or (cog is None and sog > 0.5):
            return complex(math.nan)
        return cmath.rect(sog * KNOT_MPS, math.radians(cog or 0))

    def hear(self, readings: Readings) -> None:
        for record in readings.records:
            if isinstance(record, Position | Velocity) and record.sog is not None:
                self._own_mps = self._velocity_mps(record.sog, record.cog)
            if not isinstance(record, Position | AisPosition) or None in (record.lat, record.lon):
                continue
            place = complex(record.lat or 0, record.lon or 0)
            if isinstance(record, Position):
                self.own.append(_Plot(readings.time_s, place, self._own_mps))
            elif record.own:
                self.own.append(
                    _Plot(readings.time_s, place, self._velocity_mps(record.sog, record.cog))
                )
            elif record.station in ("class_a", "class_b"):
                velocity_mps = self._velocity_mps(record.sog, record.cog)
                self.ships[record.mmsi].append(_Plot(readings.time_s, place, velocity_mps))

    @staticmethod
    def apart_m(ours: complex, theirs: complex) -> complex:
        apart = (theirs - ours) * 111_250
        return complex(apart.real, apart.imag * math.cos(math.radians(ours.real)))

    def plain_dangers(self, now_s: float, cpa_m: float, tcpa_s: float) -> set[int]:
        dangers, own = set(), self.own[-1]
        for mmsi, plots in self.ships.items():
            ship = plots[-1]
            closing = ship.velocity_mps - own.velocity_mps
            if now_s - ship.time_s < _FORGOTTEN_S and abs(closing) > 0:
                offset = self.apart_m(own.place_m, ship.place_m)
                offset += ship.velocity_mps * (now_s - ship.time_s)
                offset -= own.velocity_mps * (now_s - own.time_s)
                until_s = -(offset / closing).real
                if 0 < until_s < tcpa_s and abs(offset + closing * until_s) < cpa_m:
                    dangers.add(mmsi)
        return dangers

    def closest(self, mmsi: int) -> tuple[float, float]:
        """How near it came, and when, with both tracks joined up between their reports."""
        theirs, ours = (np.array(plots).T for plots in (self.ships[mmsi], self.own))
        times_s = np.arange(max(theirs[0, 0].real, ours[0, 0].real), theirs[0, -1].real + 1)
        places = (np.interp(times_s, each[0].real, each[1]).tolist() for each in (ours, theirs))
        ranges_m = (abs(self.apart_m(*both)) for both in zip(*places, strict=True))
        return min(zip(ranges_m, times_s.tolist(), strict=True), default=(math.inf, 0.0))


@dataclass
class _Watch:
    """Both rules at one pair of limits, with a crew that acknowledges at once."""

    cpa_m: float
    tcpa_s: float
    stage: AlarmStage
    plain: set[int] = field(default_factory=set)
    late: list[str] = field(default_factory=list)
    soundings: Counter[str] = field(default_factory=Counter)
    first_s: dict[tuple[str, int], float] = field(default_factory=dict)

    def _sound(self, rule: str, mmsi: int, now_s: float) -> None:
        self.soundings[rule] += 1
        self.first_s.setdefault((rule, mmsi), now_s)

    def plot(self, truth: _Truth, now_s: float) -> None:
        before, self.plain = self.plain, truth.plain_dangers(now_s, self.cpa_m, self.tcpa_s)
        for mmsi in self.plain - before:
            self._sound("plain", mmsi, now_s)

    def judge(self, situation: Situation) -> bool:
        """Whether an alarm may be about to be raised."""
        said = [*self.stage.handle(situation), *self.stage.handle(Tick(situation.time_s))]
        snapshot = next(each for each in said if isinstance(each, Snapshot))
        mmsis = {target.id: target.mmsi for target in situation.targets}
        for alarm in snapshot.status.alarms:
            if alarm.target_id and not alarm.acknowledged:
                self._sound("ours", mmsis.get(alarm.target_id) or 0, situation.time_s)
                list(self.stage.handle(Acknowledge(alarm.id)))
        return any(target.danger == "caution" for target in snapshot.targets)

    def figures(self, truth: _Truth) -> Counter[str]:
        counts = Counter(
            {"plain_soundings": self.soundings["plain"], "our_soundings": self.soundings["ours"]}
        )
        for mmsi in truth.ships:
            range_m, time_s = truth.closest(mmsi)
            plain_s = self.first_s.get(("plain", mmsi), math.inf)
            if range_m < self.cpa_m and plain_s < time_s:
                counts["passes_warned_of"] += 1
                later_s = self.first_s.get(("ours", mmsi), math.inf) - plain_s
                counts["as_early"] += later_s <= 1
                if later_s > 1:
                    self.late.append(f"{mmsi} by {later_s:.0f} s")
        return counts


def _replay(paths: list[Path], longest_s: float) -> tuple[float, _Truth, dict[str, _Watch]]:
    def context(**settings: float) -> Context:
        # The plain rule has no guard zone.
        config = Config(alarms=Alarms(guard_zone_m=0, **settings))  # type: ignore[arg-type]
        return Context(config, Job(live=True), "run", {}, IdAllocator())

    watches = {
        name: _Watch(cpa_m, tcpa_s, AlarmStage(context(cpa_m=cpa_m, tcpa_s=tcpa_s)))
        for name, (cpa_m, tcpa_s) in _LIMITS.items()
    }
    fusion, truth, stations = Fusion(context()), _Truth(), Stations(None)

    def look(now_s: float) -> bool:
        situations: list[Message] = list(fusion.handle(Tick(now_s)))
        pending = [
            w.judge(s) for s in situations if isinstance(s, Situation) for w in watches.values()
        ]
        return any(pending)

    ports = (_timed(path, port, stations) for port, path in enumerate(paths))
    heard = heapq.merge(*ports, key=lambda readings: readings.time_s)
    seconds = 0
    for second, batch in itertools.groupby(heard, key=lambda readings: int(readings.time_s)):
        for readings in batch:
            for listener in (fusion, *(watch.stage for watch in watches.values())):
                list(listener.handle(readings))
            truth.hear(readings)
        if truth.own and truth.ships:
            seconds += 1
            for watch in watches.values():
                watch.plot(truth, second + 1.0)
            if look(second + 1.0):
                look(second + 1.0 + _SECOND_LOOK_S)
        if seconds > longest_s:
            break
    return seconds / 3600, truth, watches if seconds else {}


def real_logs(options: Options) -> Figures:
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    names = "passes_warned_of", "as_early", "plain_soundings", "our_soundings"
    for log, paths in _logs(options):
        hours, truth, watches = _replay(paths, _QUICK_S if options.quick else math.inf)
        if not watches:
            yield log, "has no timed positions of both own ship and AIS"
        for limit, watch in watches.items():
            totals[limit].update(counts := watch.figures(truth))
            if watch.late:
                yield f"{log}, {limit}, warned of later", watch.late
            yield f"{log}, {limit}", {"hours": round(hours, 2)} | {n: counts[n] for n in names}
    yield from ((f"all, {limit}", {n: each[n] for n in names}) for limit, each in totals.items())


PARTS = real_logs, river_pairing
