"""Average precision, with equal scores as one operating point."""

from typing import Any

import numpy as np

from surgboard.arrays import Array, FloatArray


def average_precision(
    hits: FloatArray, scores: FloatArray, instances: int, *, envelope: bool
) -> float:
    """AP of one class, or NaN if it has no true instance.

    `hits` has the scores of its correct predictions, and `scores` those of all its predictions.
    Both must be in rising order. With `envelope`, each precision is replaced by the best at that or
    greater recall (PASCAL VOC).
    """
    if instances == 0:
        return float("nan")
    # Recall rises only at a hit, by 1 / instances, so precision matters only at the hits' scores.
    found = len(hits) - np.searchsorted(hits, hits)
    claimed = len(scores) - np.searchsorted(scores, hits)
    precision = found / claimed
    if envelope:
        precision = np.maximum.accumulate(precision)
    return float(precision.sum() / instances)


def frame_ap(labels: Array, scores: FloatArray) -> FloatArray:
    """Uninterpolated AP of each class, or NaN if it is absent. Scores are [n, classes].

    Labels are each row's class [n], or its classes as booleans [n, classes].
    """
    result = np.empty(scores.shape[1])
    for index, column in enumerate(columns_of(scores)):
        hits = np.sort(column[labels == index if labels.ndim == 1 else labels[:, index]])
        column.sort()
        result[index] = average_precision(hits, column, len(hits), envelope=False)
    return result


def columns_of(scores: FloatArray) -> FloatArray:
    """A transposed copy, made in blocks that fit the processor's cache."""
    columns = np.empty(scores.shape[::-1], dtype=scores.dtype)
    for start in range(0, len(scores), 1024):
        columns[:, start : start + 1024] = scores[start : start + 1024].T
    return columns


def mean_of_defined(values: FloatArray) -> Any:
    """The mean along the first axis, leaving out NaN. It is NaN where all values are."""
    defined = ~np.isnan(values)
    if values.ndim == 1:
        return float(values[defined].mean()) if defined.any() else float("nan")
    counts = np.where(defined.any(axis=0), defined.sum(axis=0), np.nan)
    return np.where(defined, values, 0).sum(axis=0) / counts
