"""What is known of each point of light that is being followed."""

import math
from dataclasses import dataclass

import numpy as np

from edge.geometry.array_table import ArrayTable
from edge.geometry.arrays import Floats, Ints, Mask
from edge.lights import colour, growth, rhythm
from edge.lights.spots import Spots

# Glints that chance has strung together miss by more than this.
TRUE_PX = 1.6
_MOST_PATCHES = 6  # in a light's mean, which is 2.4 s of a listed one


@dataclass(slots=True)
class Points(ArrayTable):
    """A row for each light. Times are those of frames."""

    ids: Ints
    places: Floats
    velocities: Floats  # in pixels a second, less the camera's turning
    doubt_px: Floats  # how far it may have strayed while unseen
    miss_px: Floats  # how far it usually is from where it was expected
    log_flux: Floats
    width_px: Floats
    sharpness: Floats
    seen_s: Floats
    lit_since_s: Floats
    lit_for_s: Floats  # in all
    steady: Mask
    flashes: Floats
    period_s: Floats  # 0 unless it flashes
    rest: Floats  # the pixel that it has not left
    swept: Floats  # where it would be by now, were it fixed in the world
    has_moved: Mask
    pinned: Mask
    clutter: Floats
    # The rest are kept by `watch`, `sorting` and `groups`.
    bin_sums: Floats  # of each of `growth`'s measures, in the bin that is being filled
    bin_counts: Floats
    history: Floats
    growth_per_s: Floats
    patch: Floats  # the mean of the picture round it, for `colour`
    patches: Floats  # how many that is the mean of
    redness: Floats
    greenness: Floats
    amberness: Floats
    orange: Mask
    red_at: Floats
    green_at: Floats
    missing: Mask  # whether its red, and its green, were missing from the last patch
    went_out_s: Floats  # when each last was, twice running
    elevation_rad: Floats  # over the horizon, or NaN
    aloft: Mask
    nearing_s: Floats
    approached: Mask
    group: Ints  # 0 unless it is listed
    partner: Ints  # the id of the light that its spread is measured from

    @property
    def real(self) -> Mask:
        """Those that have proved to be lights out in the world."""
        marks = (self.period_s > 0) & (self.miss_px < TRUE_PX)
        real: Mask = (self.steady | marks) & ~self.pinned
        return real

    def hues(self, rows: Ints | Mask) -> colour.Hues:
        return colour.Hues(*(getattr(self, name)[rows] for name in colour.Hues._fields))

    def add_patches(self, rows: Ints, patches: Floats, time_s: float) -> None:
        if (listed := self.group[rows] > 0).any():
            now = colour.hues_of(patches[listed], self.width_px[rows[listed]])
            missing = colour.went_out(self.hues(rows[listed]), now)
            # Once may be chance, since video keeps the colour of only some pixels.
            which, colours = (missing & self.missing[rows[listed]]).nonzero()
            self.went_out_s[rows[listed][which], colours] = time_s
            self.missing[rows[listed]] = missing
        counts = self.patches[rows] = np.minimum(self.patches[rows] + 1, _MOST_PATCHES)
        means = self.patch[rows]
        means += (patches - means) / counts[:, None, None].astype(np.float32)
        self.patch[rows] = means
        for name, values in colour.hues_of(means, self.width_px[rows])._asdict().items():
            getattr(self, name)[rows] = values

    @classmethod
    def born(cls, spots: Spots, first_id: int, time_s: float) -> "Points":
        count = len(spots.places)

        return cls(
            ids=np.arange(first_id, first_id + count),
            places=spots.places,
            velocities=np.zeros((count, 2)),
            doubt_px=np.zeros(count),
            miss_px=np.zeros(count),
            log_flux=spots.log_flux,
            width_px=spots.width_px,
            sharpness=spots.sharp * 1.0,
            seen_s=np.full(count, time_s),
            lit_since_s=np.full(count, time_s),
            lit_for_s=np.zeros(count),
            steady=np.zeros(count, bool),
            flashes=np.full((count, rhythm.FLASHES_KEPT, 2), math.nan),
            period_s=np.zeros(count),
            rest=spots.places.copy(),
            swept=spots.places.copy(),
            has_moved=np.zeros(count, bool),
            pinned=np.zeros(count, bool),
            clutter=np.zeros(count),
            bin_sums=np.zeros((count, growth.MEASURES)),
            bin_counts=np.zeros((count, growth.MEASURES)),
            history=np.full((count, growth.MEASURES, growth.BINS), math.nan, np.float32),
            growth_per_s=np.zeros(count),
            patch=np.zeros((count, *colour.PATCH_SHAPE), np.float32),
            patches=np.zeros(count),
            redness=np.zeros(count),
            greenness=np.zeros(count),
            amberness=np.zeros(count),
            orange=np.zeros(count, bool),
            red_at=np.zeros(count, complex),
            green_at=np.zeros(count, complex),
            missing=np.zeros((count, 2), bool),
            went_out_s=np.full((count, 2), -math.inf),
            elevation_rad=np.full(count, math.nan),
            aloft=np.zeros(count, bool),
            nearing_s=np.zeros(count),
            approached=np.zeros(count, bool),
            group=np.zeros(count, int),
            partner=np.zeros(count, int),
        )


def as_complex(rows: Floats) -> Floats:
    """Rows of x and y as x + iy, whose distances take one operation."""
    return np.ascontiguousarray(rows, float).view(complex)[:, 0]
