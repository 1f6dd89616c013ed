"""What a kind shows of a result: plain data, which the site and `bench show` draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from surgboard.arrays import IntArray
from surgboard.tasks.label_maps import MapSource

Segments = list[tuple[int, int]]
"""The class of each segment, and its length in keyframes."""


class Bars(Struct, frozen=True, tag=True):
    """A bar chart for `TaskKind.panels`. The counts of a dataset's folds are added up."""

    title: str
    counts: dict[str, int]
    """The count that each bar shows, by the bar's name."""
    note: str = ""
    """A sentence that explains the chart to readers."""


class Matrix(Struct, frozen=True, tag=True):
    """A confusion matrix for `TaskKind.panels`. The counts of a dataset's folds are added up."""

    title: str
    names: list[str]
    """The name of each row, and of the column at the same position."""
    counts: list[list[int]]
    """Counts [names, names], by what is true (rows) and by what was predicted (columns)."""
    note: str = ""
    """A sentence that explains the chart to readers."""


class Timelines(Struct, frozen=True, tag=True):
    """A chart of each surgery's classes over time, for `TaskKind.panels`."""

    title: str
    true: dict[str, Segments]
    """By surgery, its true segments in order. A segment is a pair: a position in `task.classes`,
    and a length in keyframes. They are published only if the labels are public.
    """
    predicted: dict[str, Segments]
    """By surgery, its predicted segments, in the same form."""
    note: str = ""
    """A sentence that explains the chart to readers."""


Panel = Bars | Matrix | Timelines


def segment_starts(sequence: IntArray) -> IntArray:
    """The positions at which a new class begins, including position 0."""
    return np.flatnonzero(np.diff(sequence, prepend=-1))


def timeline(sequence: IntArray) -> Segments:
    starts = segment_starts(sequence.astype(np.int64, copy=False))
    lengths = np.diff(starts, append=len(sequence))
    return list(zip(sequence[starts].tolist(), lengths.tolist(), strict=True))


@dataclass(frozen=True)
class DrawnBox:
    xyxy: Sequence[float]
    text: str
    is_true: bool
    is_wrong: bool = False
    """A true box that was missed, or a predicted one that is false."""


@dataclass(frozen=True)
class Mistake:
    """A keyframe that a prediction gets wrong. `bench show` draws the worst ones."""

    position: int
    """The keyframe's position among the surgery's keyframes, from 0. Not its frame number."""
    badness: float
    """How wrong the prediction is, in any unit. The highest are shown first."""
    text: str
    """The caption, which says what was true and what was predicted."""
    boxes: Sequence[DrawnBox] = ()
    """The boxes to draw on the frame, with corners in pixels of the full frame."""
    maps: tuple[MapSource, MapSource] | None = None
    """For masks: the true and the predicted label map, each with a `read()` for its pixels."""
