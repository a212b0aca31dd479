"""DMSORT and SKCF, joined. docs/tracker.md shows the class in use."""

from edge.tracking.settings import DEFAULT, PAPER, TrackerSettings
from edge.tracking.tracker import TrackedBoxes, Tracker

__all__ = ["DEFAULT", "PAPER", "TrackedBoxes", "Tracker", "TrackerSettings"]
