"""Detections into tracks: DMSORT's association, joined with SKCF. docs/tracker.md has the API."""

from edge.tracking.settings import DEFAULT, PAPER, TrackerSettings
from edge.tracking.tracker import TrackedBoxes, Tracker

__all__ = ["DEFAULT", "PAPER", "TrackedBoxes", "Tracker", "TrackerSettings"]
