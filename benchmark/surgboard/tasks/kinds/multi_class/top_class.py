"""Scores of one video's sequence of top classes."""

from dataclasses import dataclass

import numpy as np

from surgboard.arrays import Array, FloatArray, IntArray
from surgboard.tasks.panels import segment_starts

LEAST_OVERLAP = {"f1_10": 10, "f1_50": 50}
"""For each F1 over segments, the IoU in percent that makes a hit."""


@dataclass(frozen=True)
class VideoScores:
    metrics: dict[str, float]
    by_class: dict[str, FloatArray]
    """NaN for a class that the video's labels lack."""
    confusion: IntArray


def top_class(prediction: Array) -> IntArray:
    return prediction if prediction.ndim == 1 else prediction.argmax(axis=1)


def confusion(labels: IntArray, predicted: IntArray, classes: int) -> IntArray:
    """Keyframes by true class (rows) and predicted class (columns)."""
    counts = np.bincount(labels * classes + predicted, minlength=classes * classes)
    return counts.reshape(classes, classes)


def score_video(labels: IntArray, predicted: IntArray, classes: int) -> VideoScores:
    from rapidfuzz.distance import Levenshtein

    counts = confusion(labels, predicted, classes)
    hits, claimed = counts.diagonal(), counts.sum(axis=0)
    present = counts.sum(axis=1) > 0
    true = np.where(present, counts.sum(axis=1), np.nan)
    by_class = {
        "balanced_accuracy": hits / true,
        "precision": np.where(present, hits / np.maximum(claimed, 1), np.nan),
        "recall": hits / true,
        "f1": 2 * hits / (true + claimed),
        "jaccard": hits / (true + claimed - hits),
    }
    true_starts, starts = segment_starts(labels), segment_starts(predicted)
    true_segments, segments = labels[true_starts], predicted[starts]
    metrics = {
        "accuracy": float(hits.sum() / len(labels)),
        **{name: float(values[present].mean()) for name, values in by_class.items()},
        "edit": Levenshtein.normalized_similarity(true_segments.tolist(), segments.tolist()),
    }
    all_segments = np.bincount(np.concatenate([true_segments, segments]), minlength=classes)
    # For a single class, accuracy and balanced accuracy are both its recall.
    by_class = {"accuracy": by_class["balanced_accuracy"], **by_class}
    for name, percent in LEAST_OVERLAP.items():
        found = true_segments[_segments_hit(labels, predicted, true_starts, starts, percent)]
        metrics[name] = 2 * len(found) / (len(true_segments) + len(segments))
        by_class[name] = (
            2 * np.bincount(found, minlength=classes) / np.where(present, all_segments, np.nan)
        )
    return VideoScores(metrics, by_class, counts)


def _segments_hit(
    labels: IntArray, predicted: IntArray, true_starts: IntArray, starts: IntArray, percent: int
) -> IntArray:
    """The true segments that a predicted one of their class hits, at an IoU of `percent` or more.

    A predicted segment claims only the true one that it overlaps most, or the first of equals.
    """
    # Between two neighbouring cuts of either sequence lies the whole overlap of one pair.
    cuts = np.union1d(true_starts, starts)
    shared = np.diff(cuts, append=len(labels))
    true = np.searchsorted(true_starts, cuts, side="right") - 1
    claimed = np.searchsorted(starts, cuts, side="right") - 1
    lengths = np.diff(true_starts, append=len(labels))[true]
    union = lengths + np.diff(starts, append=len(labels))[claimed] - shared
    close = np.flatnonzero((labels[cuts] == predicted[cuts]) & (100 * shared >= percent * union))
    best_first = close[np.argsort(-shared[close] / union[close], kind="stable")]
    _, first_of_each = np.unique(claimed[best_first], return_index=True)
    return np.unique(true[best_first[first_of_each]])
