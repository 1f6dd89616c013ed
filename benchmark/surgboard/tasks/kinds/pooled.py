"""Shortcuts for the mAP of arrays in which a fold's videos are pooled already."""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from surgboard.arrays import FloatArray
from surgboard.errors import InputError
from surgboard.tasks.average_precision import frame_ap, mean_of_defined
from surgboard.tasks.checks import class_positions
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.kinds.boxes.checks import check_boxes
from surgboard.tasks.kinds.boxes.detection import class_ap, match
from surgboard.tasks.labels import BoxLabels
from surgboard.tasks.task import Task


class MeanAP(Struct, frozen=True):
    map: float
    class_ap: FloatArray
    """NaN for a class with no true instance, which the mean leaves out."""


def frame_map(labels: ArrayLike, scores: ArrayLike) -> MeanAP:
    """The mAP of a multi-class task, from the keyframes of all of a fold's videos together.

    `labels` has each keyframe's class from 0, [keyframes], and `scores` is [keyframes, classes].
    The result has `map`, from 0 to 1, and `class_ap`, [classes]. A class that is never true has an
    AP of NaN, and is left out of the mean.
    """
    true, given = np.asarray(labels), np.asarray(scores)
    if true.ndim != 1 or given.ndim != 2 or not given.size:
        raise InputError(
            f"expected labels [n] and scores [n, classes], not {true.shape} and {given.shape}."
        )
    task = _numbered("phase", given.shape[1])
    checked = task.rules.check(given, task, np.arange(len(true)), None)
    return _with_mean(frame_ap(class_positions(true, task), checked))


def box_map(frame: ArrayLike, xyxy: ArrayLike, classes: ArrayLike, found: Boxes) -> MeanAP:
    """The mAP of detections at an IoU of 0.5, from all of a fold's images together.

    The first three arguments are the true boxes: their frame numbers [boxes], their corners x1, y1,
    x2, y2 in pixels [boxes, 4], and their classes as 0 or 1 [boxes, classes]. `found` has the
    detections. Give each image of the fold a frame number of its own. Every detection counts, so
    leave out those on images that are not labelled.

    The result has `map` and `class_ap`, as that of `frame_map` has.
    """
    member = np.asarray(classes)
    if member.ndim != 2 or not len(member) or (member.astype(bool) != member).any():
        raise InputError("classes must be 0 or 1 for each true box and class: [boxes, classes].")
    task, member = _numbered("action", member.shape[1]), member.astype(bool, copy=False)
    rows = np.zeros(len(member), dtype=np.int64)
    true = check_boxes(Boxes(np.asarray(frame), np.asarray(xyxy), np.ones(len(rows)), rows), task)
    truth = BoxLabels(true.frame, true.frame, true.xyxy, member)
    return _with_mean(class_ap([match(truth, check_boxes(found, task))]))


def _numbered(name: str, classes: int) -> Task:
    return Task(name, tuple(f"class {index}" for index in range(classes)))


def _with_mean(by_class: FloatArray) -> MeanAP:
    return MeanAP(mean_of_defined(by_class), by_class)
