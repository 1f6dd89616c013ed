"""Average precision, with equal scores as one operating point."""

import numpy as np

from surgboard.arrays import FloatArray, IntArray


def average_precision(
    hits: FloatArray, scores: FloatArray, instances: int, *, envelope: bool
) -> float:
    """AP of one class, from the sorted scores of its hits and of all its predictions.

    With `envelope`, each precision is replaced by the best at that or greater recall (PASCAL VOC).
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


def frame_ap(labels: IntArray, scores: FloatArray) -> FloatArray:
    """Uninterpolated AP of each class, from labels [n] and scores [n, classes]. NaN if absent."""
    result = np.empty(scores.shape[1])
    for index, column in enumerate(columns_of(scores)):
        hits = np.sort(column[labels == index])
        column.sort()
        result[index] = average_precision(hits, column, len(hits), envelope=False)
    return result


def columns_of(scores: FloatArray) -> FloatArray:
    """A transposed copy, made in blocks that fit the processor's cache."""
    columns = np.empty(scores.shape[::-1], dtype=scores.dtype)
    for start in range(0, len(scores), 1024):
        columns[:, start : start + 1024] = scores[start : start + 1024].T
    return columns


def mean_over_classes(class_ap: FloatArray) -> float:
    present = class_ap[~np.isnan(class_ap)]
    return float(present.mean()) if len(present) else float("nan")
