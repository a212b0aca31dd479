"""All that the display may use of the log. Each function blocks, and changes nothing."""

from edge.storage.clips.files import clip_path
from edge.storage.corrections.files import count_corrections
from edge.storage.log.drawings import range_svg, track_svg
from edge.storage.log.encounters import encounters, picture
from edge.storage.log.exports import DAMAGED_STATUS, export_name
from edge.storage.log.report import report, report_name
from edge.storage.log.results import Encounter, EncounterPage, Run, Story
from edge.storage.log.runs import runs
from edge.storage.log.span import Span
from edge.storage.log.story import story

__all__ = [
    "DAMAGED_STATUS",
    "Encounter",
    "EncounterPage",
    "Run",
    "Span",
    "Story",
    "clip_path",
    "count_corrections",
    "encounters",
    "export_name",
    "picture",
    "range_svg",
    "report",
    "report_name",
    "runs",
    "story",
    "track_svg",
]
