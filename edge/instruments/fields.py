"""The fields of an NMEA 0183 sentence. pynmea2 names them; what may be in them is checked here."""

import re

import pynmea2

from edge.instruments.rejection import Rejected, within

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
_CLOCK = re.compile(r"([01]\d|2[0-3])([0-5]\d)((?:[0-5]\d|60)(?:\.\d*)?)")


class Fields:
    """A sentence's text, by pynmea2's name for the field or by its place."""

    def __init__(self, kind: str, data: list[str]) -> None:
        self.data = data
        known = pynmea2.TalkerSentence.sentence_types.get(kind)
        self._places: dict[str, int] = known.name_to_idx if known else {}

    def _place(self, field: str | int) -> int:
        return field if isinstance(field, int) else self._places[field]

    def __getitem__(self, field: str | int) -> str:
        try:
            return self.data[field if isinstance(field, int) else self._places[field]].strip()
        except IndexError:
            return ""

    def number(self, field: str | int, least: float, most: float) -> float | None:
        if not (text := self[field]):
            return None
        # Most have no sign, and are quicker told so.
        if not (text.replace(".", "", 1).isdecimal() or NUMBER.fullmatch(text)):
            raise Rejected("not a number")
        return within(float(text), least, most)

    def needed(self, field: str | int, least: float, most: float) -> float:
        if (value := self.number(field, least, most)) is None:
            raise Rejected("empty field")
        return value

    def _signed(self, value: float, place: int, letters: str) -> float:
        """By the letter in the field that follows."""
        letter = self[place + 1]
        if len(letter) != 1 or letter not in letters:
            raise Rejected("no hemisphere")
        return value if letter == letters[0] else -value

    def _coordinate(self, place: int, most: int, letters: str) -> float:
        degrees, minutes = divmod(self.needed(place, 0, 100 * most), 100)
        if minutes >= 60:
            raise Rejected("out of range")
        return self._signed(degrees + minutes / 60, place, letters)

    def lat_lon(self, first: str | int) -> tuple[float, float]:
        place = self._place(first)
        return self._coordinate(place, 90, "NS"), self._coordinate(place + 2, 180, "EW")

    def course(self, field: str | int) -> float | None:
        degrees = self.number(field, 0, 360)
        return None if degrees is None else degrees % 360

    def easting(self, field: str) -> float | None:
        degrees = self.number(field, 0, 180)
        return degrees and self._signed(degrees, self._places[field], "EW")

    def second_of_day(self) -> float | None:
        clock = _CLOCK.fullmatch(self["timestamp"])
        return clock and 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
