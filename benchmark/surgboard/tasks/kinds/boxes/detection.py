"""Matching detections to true boxes, and PASCAL VOC AP at an IoU of 0.5."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surgboard.arrays import BoolArray, FloatArray, IntArray
from surgboard.tasks.average_precision import average_precision, columns_of
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.labels import BoxLabels

MIN_IOU = 0.5
_FRAMES_PER_VIDEO = 2**50


@dataclass(frozen=True)
class Claims:
    """A claim is a detection that overlaps a true box of some class enough to be its hit.

    In each class, a detection claims only the true box that it overlaps most. All four arrays are
    [claims], in the order of the detections. `detection` and `truth` are rows of boxes.
    """

    detection: IntArray
    truth: IntArray
    label: IntArray
    score: FloatArray


def iou(first: FloatArray, second: FloatArray) -> FloatArray:
    """The IoU of two arrays of corners [n, 4], row by row. A box with no area overlaps nothing."""
    width = np.minimum(first[:, 2], second[:, 2]) - np.maximum(first[:, 0], second[:, 0])
    height = np.minimum(first[:, 3], second[:, 3]) - np.maximum(first[:, 1], second[:, 1])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    union = area(first) + area(second) - shared
    return np.divide(shared, union, out=np.zeros(len(shared)), where=shared > 0)


def area(xyxy: FloatArray) -> FloatArray:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def same_frame_pairs(first: IntArray, second: IntArray) -> tuple[IntArray, IntArray]:
    """Given the frame numbers of two sets of boxes, the rows of each pair on the same frame.

    It returns the rows in `first`, which rise, and the rows in `second`.
    """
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
    """For each box, the row of the box in `others` that has the highest IoU with it, [boxes].

    Only boxes on the same frame are compared. The row is -1 if `others` has no box on that frame.
    There is no threshold, so the IoU may be 0. Of equal IoUs, the first row wins.
    """
    box, other = same_frame_pairs(boxes.frame, others.frame)
    best = best_of_each(box, iou(boxes.xyxy[box], others.xyxy[other]))
    rows = np.full(len(boxes.frame), -1)
    rows[box[best]] = other[best]
    return rows


def find_claims(truth: BoxLabels, found: Boxes) -> Claims:
    detection, box = same_frame_pairs(found.frame, truth.frame)
    overlap = iou(found.xyxy.take(detection, axis=0), truth.xyxy.take(box, axis=0))
    close = np.flatnonzero(overlap >= MIN_IOU)
    classes = truth.classes.shape[1]
    pair, label = np.divmod(np.flatnonzero(truth.classes.take(box[close], axis=0)), classes)
    pair = close[pair]
    if found.labels is not None:
        same_class = found.labels[detection[pair]] == label
        pair, label = pair[same_class], label[same_class]
    # Only a detection that is close to two true boxes has a choice to make, and few are.
    close_boxes = np.bincount(detection[close], minlength=len(found))
    has_choice = (close_boxes > 1)[detection[pair]]
    rivals, best = np.flatnonzero(has_choice), ~has_choice
    groups = detection[pair[rivals]] * classes + label[rivals]
    best[rivals[best_of_each(groups, overlap[pair[rivals]])]] = True
    detection, box, label = detection[pair[best]], box[pair[best]], label[best]
    score = found.scores[detection, label] if found.labels is None else found.scores[detection]
    return Claims(detection, box, label, score)


@dataclass(frozen=True)
class Matches:
    """Which true boxes the detections of one video hit."""

    best_hits: FloatArray
    """[classes, true boxes]: the highest score among the claims on each, or -inf."""
    claims: Claims
    scores: list[FloatArray]
    """For each class, the scores of all its detections."""
    instances: IntArray
    truth: BoxLabels
    found: Boxes

    @cached_property
    def first_hits(self) -> FloatArray:
        """As `best_hits`, but with the first claim in file order, as TAPIR's evaluator has it."""
        hits = np.full_like(self.best_hits, -np.inf)
        cells = self.claims.label * hits.shape[1] + self.claims.truth
        cells, first = np.unique(cells, return_index=True)
        hits.flat[cells] = self.claims.score[first]
        return hits


def match(truth: BoxLabels, found: Boxes) -> Matches:
    claims, classes = find_claims(truth, found), truth.classes.shape[1]
    hits = np.full((classes, len(truth.frame)), -np.inf)
    cells = claims.label * len(truth.frame) + claims.truth
    np.maximum.at(hits.reshape(-1), cells, claims.score.astype(np.float64))
    scores = _scores_by_class(found, classes)
    return Matches(hits, claims, scores, instances_of(truth.classes), truth, found)


def class_ap(videos: Sequence[Matches], *, first_claim_wins: bool = False) -> FloatArray:
    """AP of each class with the videos pooled, or NaN where it has no true box."""
    hits = np.hstack(
        [video.first_hits if first_claim_wins else video.best_hits for video in videos]
    )
    instances = np.sum([video.instances for video in videos], axis=0)
    result = np.empty(len(hits))
    for index, class_hits in enumerate(hits):
        scores = np.concatenate([video.scores[index] for video in videos])
        scores.sort()
        found = np.sort(class_hits[class_hits > -np.inf])
        result[index] = average_precision(found, scores, instances[index], envelope=True)
    return result


def pool_boxes(labels: Sequence[BoxLabels], found: Sequence[Boxes]) -> tuple[BoxLabels, Boxes]:
    """Several videos as one, with their frame numbers kept apart."""
    shifts = np.arange(len(labels)) * _FRAMES_PER_VIDEO
    videos = list(zip(labels, shifts, strict=True))
    truth = BoxLabels(
        np.concatenate([video.keyframes + shift for video, shift in videos]),
        np.concatenate([video.frame + shift for video, shift in videos]),
        np.concatenate([video.xyxy for video in labels]),
        np.concatenate([video.classes for video in labels]),
    )
    shifted = [
        replace(boxes, frame=boxes.frame + shift, features=None)
        for boxes, shift in zip(found, shifts, strict=True)
    ]
    return truth, Boxes.join(shifted)


def instances_of(classes: BoolArray) -> IntArray:
    return np.bincount(np.flatnonzero(classes) % classes.shape[1], minlength=classes.shape[1])


def _scores_by_class(found: Boxes, classes: int) -> list[FloatArray]:
    if found.labels is None:
        return list(columns_of(found.scores))
    return [found.scores[found.labels == index] for index in range(classes)]
