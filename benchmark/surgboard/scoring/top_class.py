"""Scores of one video's sequence of top classes."""

import numpy as np
from rapidfuzz.distance import Levenshtein

from surgboard.arrays import IntArray

TOP_CLASS_METRICS = ("accuracy", "balanced_accuracy", "precision", "f1", "jaccard", "edit", "f1_50")


def confusion(labels: IntArray, predicted: IntArray, classes: int) -> IntArray:
    """Keyframes by true class (rows) and predicted class (columns)."""
    counts = np.bincount(labels * classes + predicted, minlength=classes * classes)
    return counts.reshape(classes, classes)


def top_class_metrics(labels: IntArray, predicted: IntArray, classes: int) -> dict[str, float]:
    counts = confusion(labels, predicted, classes)
    present = counts.sum(axis=1) > 0
    hits = counts.diagonal()[present]
    true, claimed = counts.sum(axis=1)[present], counts.sum(axis=0)[present]
    true_starts, starts = segment_starts(labels), segment_starts(predicted)
    edit = Levenshtein.normalized_similarity(
        labels[true_starts].tolist(), predicted[starts].tolist()
    )
    return {
        "accuracy": float(hits.sum() / len(labels)),
        "balanced_accuracy": float(np.mean(hits / true)),
        "precision": float(np.mean(hits / np.maximum(claimed, 1))),
        "f1": float(np.mean(2 * hits / (true + claimed))),
        "jaccard": float(np.mean(hits / (true + claimed - hits))),
        "edit": edit,
        "f1_50": _segment_f1(labels, predicted, true_starts, starts),
    }


def segment_starts(sequence: IntArray) -> IntArray:
    return np.flatnonzero(np.diff(sequence, prepend=-1))


def _segment_f1(
    labels: IntArray, predicted: IntArray, true_starts: IntArray, starts: IntArray
) -> float:
    # Between two neighbouring cuts of either sequence lies the whole overlap of one pair.
    cuts = np.union1d(true_starts, starts)
    shared = np.diff(cuts, append=len(labels))
    true = np.searchsorted(true_starts, cuts, side="right") - 1
    claimed = np.searchsorted(starts, cuts, side="right") - 1
    lengths = np.diff(true_starts, append=len(labels))[true]
    union = lengths + np.diff(starts, append=len(labels))[claimed] - shared
    hit = (labels[cuts] == predicted[cuts]) & (2 * shared >= union)
    return 2 * len(np.unique(true[hit])) / (len(true_starts) + len(starts))
