"""Searching a key frame: the whole of it small, and a strip of it at full resolution."""

import math
from typing import NamedTuple

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.geometry.horizon import Horizon
from edge.geometry.masks import OwnStructure
from edge.inference.found import NOTHING, Found, joined, without_doubles, without_parts
from edge.inference.models import Model, wetness_at_feet
from edge.inference.views import (
    BAND_SIZE,
    View,
    find_waterline,
    lower_size,
    lower_view,
    strip_size,
    strip_view,
    sweep_views,
    whole_view,
)
from edge.messages.picture import Picture

# Under the 2 s promised, to allow for the wait for the key frame that completes it.
_SWEEP_S = 1.8
_EDGE_PX, _HEELED_RAD = 2.0, 0.14
_WORTH_REVISITING, _SURE, _AFLOAT_CHANCE = 0.3, 0.65, 0.3
# The whole view is left out for no longer than this, and only while the waterline stays within
# this many of the strip's pixels of where it was.
_LONGEST_WITHOUT_WHOLE_S, _STEADY_PX = 0.9, 12.0
_UNSTEADY_FOR_S = 10.0  # a strip searched in vain is a waste, so it is not soon risked again

DECK_HEIGHT_M = 3.0  # of a camera whose own is not known


class SearchResult(NamedTuple):
    found: Found
    water: Floats
    waterline: Horizon | None
    searched: Floats


class _Quiet(NamedTuple):
    """A search in which the whole view showed nothing that the strip did not."""

    time_s: float
    water: Floats
    waterline: Horizon
    line_in_strip: Horizon


def survey(model: Model, picture: Picture) -> tuple[Found, Floats, Horizon | None]:
    """The whole frame, small: near vessels, the water, and where it ends."""
    whole = whole_view(picture.width, picture.height)
    near, water = model.look(picture.window(whole.to_image, whole.size))
    waterline = find_waterline(water, picture.width, picture.height)
    return near._replace(boxes=whole.in_image(near.boxes)), water, waterline


class Search:
    def __init__(
        self,
        model: Model,
        structure: OwnStructure,
        lowest_score: float = 0,
        thrifty: bool = False,
        camera_height_m: float = DECK_HEIGHT_M,
    ) -> None:
        """If `thrifty`, the whole view is left out now and then, while it adds nothing.

        From an infinite height, all the water is searched at full resolution.
        """
        self._model, self._structure, self._lowest_score = model, structure, lowest_score
        self._thrifty, self._camera_height_m = thrifty, camera_height_m
        self._quiet: _Quiet | None = None
        self._unsteady_s = -math.inf
        self._last_s: float | None = None
        self._next_tile = 0
        self._lead_y: float | None = None

    def warm_up(self, width: int, height: int) -> None:
        """A runtime compiles its kernels when it first meets each shape."""
        lower = lower_size(width, height, self._camera_height_m)
        for columns, rows in filter(
            None, (whole_view(width, height).size, strip_size(width), lower)
        ):
            self._model.look(np.zeros((rows, columns, 3), np.uint8))

    def _tiles(self, picture: Picture, time_s: float) -> list[View]:
        """This key frame's share of the sweep, and the place where a far vessel last showed."""
        tiles = sweep_views(picture.width, picture.height)
        gap_s = _SWEEP_S if self._last_s is None else time_s - self._last_s
        count = int(np.clip(math.ceil(len(tiles) * gap_s / _SWEEP_S - 1e-6), 1, len(tiles)))
        due = [tiles[(self._next_tile + step) % len(tiles)] for step in range(count)]
        self._next_tile += count
        if self._lead_y is not None and count < len(tiles):
            due.append(strip_view(picture.width, Horizon(self._lead_y, 0)))
        return due

    def _look(self, picture: Picture, view: View) -> tuple[Found, Floats]:
        return self._model.look(picture.window(view.to_image, view.size))

    @staticmethod
    def _in_frame(picture: Picture, view: View, found: Found, near: Found) -> Found:
        """Also sets the waterline of each of `near` whose hull the strip shows more sharply."""
        boxes = view.in_image(found.boxes)
        # What the strip cuts through is left to the other views, unless the frame ends there too.
        cut_above = (found.boxes[:, 1] < _EDGE_PX) & (boxes[:, 1] > _EDGE_PX)
        cut_below = found.boxes[:, 3] > view.size[1] - _EDGE_PX
        cut_below &= boxes[:, 3] < picture.height - _EDGE_PX
        hulls = boxes[cut_above & ~cut_below & (found.scores > _WORTH_REVISITING)]
        if len(hulls) and abs(view.angle_rad) < _HEELED_RAD:
            slack = 0.2 * np.tile(geometry.sizes(near.boxes), 2)[:, None]
            same = (np.abs(near.boxes[:, None] - hulls) < slack)[..., [0, 2, 3]].all(axis=2)
            rows = same.any(axis=1)
            near.boxes[rows, 3] = hulls[same.argmax(axis=1)[rows], 3]
        return found._replace(boxes=boxes).only(~(cut_above | cut_below))

    @staticmethod
    def _overruled(boxes: Floats, strip: View) -> Floats:
        """Small boxes well inside a strip, where its sharper view has the last word."""
        centres = strip.from_image(geometry.centres(boxes))[:, 1]
        upright = geometry.unturned(geometry.sizes(boxes), strip.angle_rad)
        width, height = (upright / np.hypot(*strip.to_image[:, :2])).T
        room = np.minimum(centres, strip.size[1] - centres) - height / 2
        # Heeled, only the levelled view shows where a long hull's waterline is.
        longest = 0.9 * strip.size[1] if abs(strip.angle_rad) < _HEELED_RAD else np.inf
        small: Floats = (room > 8) & (np.maximum(width, height) < longest)
        return small

    def _not_bettered(self, coarse: Found, sharp: Found, strips: list[View]) -> Found:
        """A vessel that the coarser view is sure of is not lost because a strip cut through it."""
        rivals = sharp.boxes[sharp.scores > _WORTH_REVISITING]
        replaced = (geometry.iou(coarse.boxes, rivals) > 0.3).any(axis=1)
        inside = np.any([self._overruled(coarse.boxes, strip) for strip in strips], axis=0)
        return coarse.only(~(inside & (replaced | (coarse.scores < _SURE))))

    def _levelled(self, picture: Picture, line: Horizon, near: Found) -> Found:
        """Heeled, near vessels are looked at again in a band that is level with the sea."""
        band = strip_view(picture.width, line, BAND_SIZE)
        levelled = self._in_frame(picture, band, self._look(picture, band)[0], near)
        # Its corners lie outside the frame, and what is smeared there can pass for a sail.
        framed = geometry.share_inside(levelled.boxes, picture.box[None])[:, 0] > 0.98
        agreed = geometry.iou(levelled.boxes, near.boxes[near.scores > _WORTH_REVISITING]) > 0.3
        levelled = levelled.only(framed & agreed.any(axis=1))
        return joined([self._not_bettered(near, levelled, [band]), levelled])

    def _lower_water(self, picture: Picture, line: Horizon, size: tuple[int, int]) -> Found:
        """Boats that are well under the waterline, and yet too small for the whole view."""
        view = lower_view(picture.width, picture.height, line, size)
        found, water = self._look(picture, view)
        small = geometry.sizes(found.boxes).max(axis=1) < strip_size(picture.width)[1]
        afloat = wetness_at_feet(water, found.boxes) > _AFLOAT_CHANCE
        return self._in_frame(picture, view, found.only(small & afloat), NOTHING)

    def _merged(self, picture: Picture, found: Found) -> Found:
        found = without_parts(without_doubles(found.only(found.scores > self._lowest_score)))
        found = found._replace(boxes=geometry.clip(found.boxes, picture.width, picture.height))
        own = self._structure.share_of(found.boxes, picture.width, picture.height) > 0.7
        return found.only(geometry.usable(found.boxes) & ~own)

    def _strip_alone(self, picture: Picture, quiet: _Quiet) -> SearchResult | None:
        """None if the camera turns out to have rolled or pitched since the quiet search."""
        strip = strip_view(picture.width, quiet.waterline)
        found, water = self._look(picture, strip)
        line, ends = find_waterline(water, *strip.size), np.array([0, strip.size[0]])
        if not line or np.abs(line.y_at(ends) - quiet.line_in_strip.y_at(ends)).max() > _STEADY_PX:
            return None
        far = self._in_frame(picture, strip, found, NOTHING)
        return SearchResult(
            self._merged(picture, far), quiet.water, quiet.waterline, picture.box[None]
        )

    def run(self, picture: Picture, time_s: float, expected: Horizon | None = None) -> SearchResult:
        """`expected` is where the instruments put the horizon, for when the picture shows none."""
        if self._quiet and 0 <= time_s - self._quiet.time_s < _LONGEST_WITHOUT_WHOLE_S:
            if result := self._strip_alone(picture, self._quiet):
                return result
            self._unsteady_s = time_s
        near, water, waterline = survey(self._model, picture)
        line = waterline or expected
        strips = [strip_view(picture.width, line)] if line else self._tiles(picture, time_s)
        if line and abs(line.angle_rad) > _HEELED_RAD:
            near = self._levelled(picture, line, near)
        seen = [(strip, *self._look(picture, strip)) for strip in strips]
        far = joined([self._in_frame(picture, strip, found, near) for strip, found, _ in seen])
        near = self._not_bettered(near, far, strips)
        self._last_s, self._lead_y, self._quiet = time_s, None, None
        if far.scores.max(initial=0) > _WORTH_REVISITING:
            self._lead_y = float(geometry.centres(far.boxes)[far.scores.argmax(), 1])
        size = lower_size(picture.width, picture.height, self._camera_height_m)
        lower = self._lower_water(picture, line, size) if line and size else NOTHING
        steady = time_s - self._unsteady_s > _UNSTEADY_FOR_S and not size
        if self._thrifty and steady and waterline and not (near.scores > _WORTH_REVISITING).any():
            strip, _, strip_water = seen[0]
            if line_in_strip := find_waterline(strip_water, *strip.size):
                self._quiet = _Quiet(time_s, water, waterline, line_in_strip)
        searched = [picture.box] if line else [strip.extent for strip in strips]
        found = self._merged(picture, joined([near, far, lower]))
        return SearchResult(found, water, waterline, np.array(searched))
