"""Matching detections to true boxes, and PASCAL VOC AP at an IoU of 0.5."""

from dataclasses import dataclass

import numpy as np

from surgboard.arrays import BoolArray, FloatArray, IntArray
from surgboard.scoring.average_precision import average_precision, columns_of
from surgboard.tasks import Boxes, BoxLabels

MIN_IOU = 0.5


@dataclass(frozen=True)
class Claims:
    """For each class, the true box that each detection overlaps most, in order of detection."""

    truth: IntArray
    label: IntArray
    score: FloatArray


def iou(first: FloatArray, second: FloatArray) -> FloatArray:
    """Of corner arrays [n, 4], row by row. A box with no area overlaps nothing."""
    width = np.minimum(first[:, 2], second[:, 2]) - np.maximum(first[:, 0], second[:, 0])
    height = np.minimum(first[:, 3], second[:, 3]) - np.maximum(first[:, 1], second[:, 1])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    union = area(first) + area(second) - shared
    return np.divide(shared, union, out=np.zeros(len(shared)), where=shared > 0)


def area(xyxy: FloatArray) -> FloatArray:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def same_frame_pairs(first: IntArray, second: IntArray) -> tuple[IntArray, IntArray]:
    """Rows of every pair of boxes on one frame, in the order of `first`."""
    order = np.argsort(second, kind="stable")
    frames = second[order]
    starts = np.searchsorted(frames, first)
    counts = np.searchsorted(frames, first, side="right") - starts
    rows = np.repeat(np.arange(len(first)), counts)
    within = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    return rows, order[starts[rows] + within]


def best_of_each(groups: IntArray, values: FloatArray) -> IntArray:
    """The row with the highest value in each group (the first of equals), in order of group."""
    order = np.lexsort((-values, groups))
    return order[np.diff(groups[order], prepend=-1) != 0]


def best_overlaps(boxes: Boxes | BoxLabels, others: Boxes | BoxLabels) -> IntArray:
    """For each box, the row of `others` on its frame that it overlaps most; -1 if there is none."""
    own, other = same_frame_pairs(boxes.frame, others.frame)
    best = best_of_each(own, iou(boxes.xyxy[own], others.xyxy[other]))
    rows = np.full(len(boxes.frame), -1)
    rows[own[best]] = other[best]
    return rows


def find_claims(truth: BoxLabels, found: Boxes) -> Claims:
    detection, box = same_frame_pairs(found.frame, truth.frame)
    overlap = iou(found.xyxy.take(detection, axis=0), truth.xyxy.take(box, axis=0))
    close = np.flatnonzero(overlap >= MIN_IOU)
    classes = truth.classes.shape[1]
    pair, label = np.divmod(np.flatnonzero(truth.classes.take(box[close], axis=0)), classes)
    pair = close[pair]
    if found.labels is not None:
        own = found.labels[detection[pair]] == label
        pair, label = pair[own], label[own]
    # Only a detection that is close to two true boxes has a choice to make, and few are.
    torn = (np.bincount(detection[close], minlength=len(found)) > 1)[detection[pair]]
    rivals, best = np.flatnonzero(torn), ~torn
    groups = detection[pair[rivals]] * classes + label[rivals]
    best[rivals[best_of_each(groups, overlap[pair[rivals]])]] = True
    detection, box, label = detection[pair[best]], box[pair[best]], label[best]
    score = found.scores[detection, label] if found.labels is None else found.scores[detection]
    return Claims(box, label, score)


def box_ap(truth: BoxLabels, found: Boxes, *, first_claim_wins: bool = False) -> FloatArray:
    """AP of each class, NaN where it has no true box. Frame numbers must be distinct across videos.

    The highest-scoring claim on a true box is its hit. With `first_claim_wins` the first in file
    order is, as in the TAPIR authors' evaluator.
    """
    claims = find_claims(truth, found)
    classes = truth.classes.shape[1]
    hit_scores = np.full((classes, len(truth.frame)), -np.inf)
    target = claims.label * len(truth.frame) + claims.truth
    if first_claim_wins:
        target, first = np.unique(target, return_index=True)
        hit_scores.flat[target] = claims.score[first]
    else:
        np.maximum.at(hit_scores.reshape(-1), target, claims.score.astype(np.float64))
    instances = instances_of(truth.classes)
    result = np.empty(classes)
    for index, scores in enumerate(_scores_by_class(found, classes)):
        hits = np.sort(hit_scores[index][hit_scores[index] > -np.inf])
        result[index] = average_precision(hits, np.sort(scores), instances[index], envelope=True)
    return result


def instances_of(classes: BoolArray) -> IntArray:
    return np.bincount(np.flatnonzero(classes) % classes.shape[1], minlength=classes.shape[1])


def _scores_by_class(found: Boxes, classes: int) -> list[FloatArray]:
    if found.labels is None:
        return list(columns_of(found.scores))
    return [found.scores[found.labels == index] for index in range(classes)]
