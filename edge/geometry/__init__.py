"""Shapes and frames of reference.

Image: pixels of the source, x to the right and y down, with (0, 0) at the top left corner of the
top left pixel. Boxes are rows of (left, top, right, bottom) in it.
Camera: x to the right, y down, z along the lens.
Vessel: x forward, y to starboard, z down. Roll is positive with the starboard side down, pitch
with the bow up, and yaw to starboard.
Level: the vessel's frame without its roll and pitch. Relative bearings are measured in it.
North-east: metres from a point on the water. Bearings in it are true.
"""
