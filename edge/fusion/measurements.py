"""What boxes say in angles: bearing, size, and the dip of the waterline."""

import math
from typing import NamedTuple

import numpy as np

from edge.fusion.viewpoint import Viewpoint
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Mask
from edge.geometry.earth import inverse_range_at

# How far a detector's box is out, in pixels and as a share of its size. On real video, widths and
# heights wander by 3 to 10 %, and by about half a pixel however small the box.
_LOOSE_PX, _LOOSE_SHARE, _LOOSE_FOOT_SHARE = 0.7, 0.04, 0.03
# So many times looser: a box that is partly hidden, and one that follows a finger's tap.
_HIDDEN_DOUBT, _TAPPED_DOUBT = 2.5, 2.0
# A box taller than this share of the frame's width was found in the detector's coarser view, in
# which its foot is out by the second share.
_TALLEST_SHARP, _COARSE_SHARE = 0.04, 0.001
# The foot of a long hull is out by a share of its length: level, and more for each radian of heel.
_LONG_HULL_SHARE, _HEELED_HULL_SHARE = 0.003, 0.02
_MOST_TILT_RAD, _ASLANT_SHARE = 0.8, 0.25
# The middle of a box misses the middle of the vessel by these shares of its width.
_CENTRE_SHARE, _HIDDEN_CENTRE_SHARE, _CUT_CENTRE_SHARE = 0.05, 0.2, 0.4
# What `calibrate` leaves of the yaw's error; and the effect of an unknown roll on a bearing.
_MOUNT_YAW_ERROR_RAD, _UNLEVELLED_RAD = math.radians(0.25), math.radians(1.5)


class Boxes(NamedTuple):
    """A row for each box, and what the tracker knows of it."""

    corners: Floats
    cut: Mask  # left, top, right and bottom
    hidden: Mask
    tapped: Mask  # drawn by a finger, so its foot is no waterline
    lit: Mask  # round lights, so it is no outline at all


class Measurements(NamedTuple):
    """Radians, with a row for each box. An infinite sigma is a thing that the box cannot show."""

    bearing: Floats  # of the middle of the box
    sound_side: Floats  # -1 if only its port edge is its own, 1 if only its starboard, else 0
    edge_sigma: Floats  # of the middle or that edge, as a steady point on the vessel
    sizes: Floats  # width and height of the box
    size_sigmas: Floats  # as shares of the vessel's
    jitter: Floats  # of the box's own width and height, as shares
    inverse_range: Floats  # per metre
    inverse_range_sigma: Floats


class Outlines(NamedTuple):
    """Radians, with a row for each box."""

    bearing: Floats  # of the middle of the box
    bearing_sigma: Floats  # as that of the middle of what shows
    unseen_sigma: Floats  # and how far the vessel's own middle may be from that
    sizes: Floats  # width and height of the box
    jitter: Floats  # of those, as shares
    foot: Floats  # how far its lower edge dips below the horizontal
    sizes_px: Floats  # as if the boat were upright
    tilt_rad: float  # of the picture


class _Sigmas(NamedTuple):
    """Of one box."""

    edge_rad: float
    width_share: float
    height_share: float
    foot_px: float


def outlines(view: Viewpoint, boxes: Boxes) -> Outlines:
    down_x, down_y = view.to_level[2, :2].tolist()
    angle_rad = math.atan2(down_x, down_y)
    sine, cosine = math.sin(angle_rad), math.cos(angle_rad)
    tilt_rad = min(abs(angle_rad), _MOST_TILT_RAD)
    sizes_px = np.maximum(geometry.unturned(geometry.sizes(boxes.corners), tilt_rad), 1e-3)
    # From the middle to the port edge, the starboard edge, the top and the foot.
    reaches = np.array([
        [-cosine, sine, cosine, -sine, 0, 0, 0, 0],
        [0, 0, 0, 0, -sine, -cosine, sine, cosine],
    ])  # fmt: skip
    points = geometry.centres(boxes.corners)[:, None] + (sizes_px @ reaches).reshape(-1, 4, 2) / 2
    bearings, dips = view.angles(points.reshape(-1, 2))
    port, starboard, top, foot = bearings[::4], bearings[1::4], dips[2::4], dips[3::4]
    width = (starboard - port) % math.tau
    side_cut = boxes.cut[:, 0] | boxes.cut[:, 2]
    unseen_share = np.maximum(_HIDDEN_CENTRE_SHARE * boxes.hidden, _CUT_CENTRE_SHARE * side_cut)
    mount_rad = _MOUNT_YAW_ERROR_RAD if view.levelled else _UNLEVELLED_RAD
    return Outlines(
        bearing=port + width / 2,
        bearing_sigma=np.hypot(_CENTRE_SHARE * width, mount_rad),
        unseen_sigma=unseen_share * width,
        sizes=np.maximum(np.array([width, foot - top]).T, 1e-5),
        jitter=np.hypot(_LOOSE_PX / sizes_px, _LOOSE_SHARE),
        foot=foot,
        sizes_px=sizes_px,
        tilt_rad=tilt_rad,
    )


def _foot_sigma_px(
    frame_width: int, width_px: float, height_px: float, heel: float, side_cut: bool
) -> float:
    """`heel` is the sine of the picture's tilt."""
    # A mast does not blur the waterline, but only a coarser view holds all of it.
    hull_px = math.hypot(_LOOSE_PX, _LOOSE_FOOT_SHARE * min(width_px, height_px))
    coarse_px = _COARSE_SHARE * frame_width * (height_px > _TALLEST_SHARP * frame_width)
    long_px = width_px * (_LONG_HULL_SHARE + _HEELED_HULL_SHARE * heel)
    # Heeled, the frame's side cuts off the lowest corner.
    cut_px = side_cut * (width_px + height_px) * heel / 2
    return math.hypot(hull_px, coarse_px, long_px) + cut_px


def _sigmas(view: Viewpoint, boxes: Boxes, seen: Outlines, row: int) -> _Sigmas:
    """Box by box, since there are seldom enough for arrays to be quicker."""
    left_cut, top_cut, right_cut, foot_cut = cuts = boxes.cut[row].tolist()
    side_cut, heel = left_cut or right_cut, math.sin(seen.tilt_rad)
    hidden, tapped, lit = boxes.hidden[row], boxes.tapped[row], boxes.lit[row]
    doubt = _HIDDEN_DOUBT if hidden else _TAPPED_DOUBT if tapped else 1.0
    width, height = seen.sizes[row].tolist()
    width_jitter, height_jitter = seen.jitter[row].tolist()
    # Heeled, the frame cuts a hull aslant, which moves its other edges too.
    aslant = _ASLANT_SHARE * heel * any(cuts)
    edge_rad = math.hypot(width * width_jitter * doubt, aslant * (width + height))
    width_share = math.hypot(width_jitter * doubt, aslant * height / width)
    height_share = math.hypot(height_jitter * doubt, aslant * width / height)
    width_px, height_px = seen.sizes_px[row].tolist()
    foot_px = doubt * _foot_sigma_px(view.camera.size[0], width_px, height_px, heel, side_cut)
    return _Sigmas(
        edge_rad=math.inf if left_cut and right_cut else edge_rad,
        width_share=math.inf if side_cut or hidden or lit else width_share,
        height_share=math.inf if top_cut or foot_cut or lit else height_share,
        foot_px=math.inf if foot_cut or tapped or lit else foot_px,
    )


def measure(view: Viewpoint, boxes: Boxes) -> Measurements:
    """Of at least one box."""
    camera, seen = view.camera, outlines(view, boxes)
    sigmas = np.array([_sigmas(view, boxes, seen, row) for row in range(len(boxes.corners))])
    edge_rad, _, _, foot_px = sigmas.T
    height_m = camera.height_m(view.roll_deg, view.pitch_deg)
    return Measurements(
        bearing=seen.bearing,
        sound_side=boxes.cut[:, 0].astype(float) - boxes.cut[:, 2],
        edge_sigma=edge_rad,
        sizes=seen.sizes,
        size_sigmas=sigmas[:, 1:3],
        jitter=seen.jitter,
        inverse_range=inverse_range_at(seen.foot, height_m),
        inverse_range_sigma=np.hypot(foot_px / camera.focal_px, view.tilt_sigma_rad) / height_m,
    )
