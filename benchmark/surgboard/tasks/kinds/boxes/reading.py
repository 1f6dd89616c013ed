"""What the readers of several box formats share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from surgboard.tasks.formats.parsed import Parsed
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.task import Task


def box_task(path: Path, reading: Reading, possible: Sequence[str]) -> Task:
    """A detector finds instruments, not their actions, unless the user says so."""
    if list(possible) == ["instrument", "action"] and reading.hints.task != "action":
        return reading.dataset.task("instrument")
    return reading.task(path, possible)


def in_pixels(parsed: Parsed, reading: Reading) -> Parsed:
    """Turns corners that run from 0 to 1 into pixels of each surgery's frames."""
    scaled = {}
    for name, boxes in parsed.surgeries.items():
        assert isinstance(boxes, Boxes)
        size = reading.dataset.by_name[name].size or (1, 1)
        scaled[name] = replace(boxes, xyxy=boxes.xyxy * (size * 2))
    return replace(parsed, surgeries=scaled)
