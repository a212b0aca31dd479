"""Shapes and frames of reference.

Image frame: pixels of the source, x to the right and y down, with (0, 0) at the top left corner
of the top left pixel. Boxes are rows of (left, top, right, bottom) in it.
"""
