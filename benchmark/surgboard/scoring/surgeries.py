"""A fold's scores surgery by surgery: what intervals and a method's page are made from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import Struct

from surgboard.arrays import IntArray
from surgboard.scoring.average_precision import mean_over_classes
from surgboard.scoring.fold import class_ap, defined, top_class
from surgboard.scoring.top_class import confusion, segment_starts
from surgboard.tasks import FrameLabels, Labels, Prediction

TIMELINE_BINS = 300
BySurgery = dict[str, float | None]


class SurgeryScores(Struct, frozen=True):
    """By metric (`map`, `accuracy`), then by surgery. None where a score is undefined."""

    alone: dict[str, BySurgery]
    without: dict[str, BySurgery]
    """θ: the fold's score with that surgery left out."""


class Mistakes(Struct, frozen=True):
    """For frame tasks."""

    confusion: list[list[int]]
    timelines: dict[str, list[tuple[int, int]]]


def score_surgeries(
    truth: Mapping[str, Labels], predictions: Mapping[str, Prediction]
) -> SurgeryScores:
    names = list(truth)

    def mean_ap(chosen: list[str]) -> float | None:
        if not chosen:
            return None
        ap = class_ap([truth[name] for name in chosen], [predictions[name] for name in chosen])
        return None if ap is None else defined(mean_over_classes(ap))

    alone = {"map": {name: mean_ap([name]) for name in names}}
    without = {"map": {name: mean_ap([o for o in names if o != name]) for name in names}}
    if isinstance(truth[names[0]], FrameLabels):
        right = {name: truth[name].classes == top_class(predictions[name]) for name in names}
        accuracy = {name: float(np.mean(right[name])) for name in names}
        total, others = sum(accuracy.values()), len(names) - 1
        alone["accuracy"] = dict(accuracy)
        without["accuracy"] = {
            name: (total - own) / others if others else None for name, own in accuracy.items()
        }
    return SurgeryScores(alone, without)


def find_mistakes(
    truth: Mapping[str, Any], predictions: Mapping[str, Any], classes: int
) -> Mistakes:
    top = {name: top_class(predictions[name]) for name in truth}
    counts = np.sum([confusion(truth[name].classes, top[name], classes) for name in truth], axis=0)
    return Mistakes(counts.tolist(), {name: timeline(top[name]) for name in truth})


def timeline(sequence: IntArray) -> list[tuple[int, int]]:
    """(class, length) of each segment, with the sequence sampled evenly at a few hundred points.

    Sampling keeps a flickering prediction flickering; a majority vote would flatter it.
    """
    bins = min(TIMELINE_BINS, len(sequence))
    sampled = sequence[((np.arange(bins) + 0.5) * len(sequence) / bins).astype(int)]
    starts = segment_starts(sampled)
    return list(zip(sampled[starts].tolist(), np.diff(starts, append=bins).tolist(), strict=True))
