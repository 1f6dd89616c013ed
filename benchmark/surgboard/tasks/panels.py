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
    """A count for each name. Those of a dataset's folds are added up."""

    title: str
    counts: dict[str, int]
    note: str = ""


class Matrix(Struct, frozen=True, tag=True):
    """Counts by what is true (rows) and by what was predicted (columns). Folds are added up."""

    title: str
    names: list[str]
    counts: list[list[int]]
    note: str = ""


class Timelines(Struct, frozen=True, tag=True):
    """Each surgery's sequence of classes. The true ones are published only if labels are public."""

    title: str
    true: dict[str, Segments]
    predicted: dict[str, Segments]
    note: str = ""


Panel = Bars | Matrix | Timelines


def segment_starts(sequence: IntArray) -> IntArray:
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
    """Among the surgery's keyframes."""
    badness: float
    text: str
    boxes: Sequence[DrawnBox] = ()
    maps: tuple[MapSource, MapSource] | None = None
    """The true and the predicted label map."""
