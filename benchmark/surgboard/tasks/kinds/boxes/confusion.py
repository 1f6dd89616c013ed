"""Which class each true box was given, among the confident detections."""

import numpy as np

from surgboard.arrays import IntArray
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.kinds.boxes.detection import (
    MIN_IOU,
    iou,
    same_frame_pairs,
)
from surgboard.tasks.labels import BoxLabels

CONFIDENT = 0.5
NO_BOX = "(no box)"
NOTE = (
    "The percentage of each true class (row) that was given each class (column), among "
    f"detections with a score of {CONFIDENT} or more. The last column is what was missed, and the "
    "last row is the detections that meet no true box."
)


def confident_boxes(boxes: Boxes) -> Boxes:
    """With a row for each class in which a box has a high score."""
    boxes = boxes[boxes.confidence >= CONFIDENT].one_per_class()
    return boxes[boxes.scores >= CONFIDENT]


def box_confusion(truth: BoxLabels, found: Boxes) -> IntArray:
    """[classes + 1, classes + 1], where the last row and column stand for no box."""
    found, true = confident_boxes(found), truth.classes.astype(bool)
    assert found.labels is not None
    none = true.shape[1]
    detection, box = same_frame_pairs(found.frame, truth.frame)
    is_close = iou(found.xyxy[detection], truth.xyxy[box]) >= MIN_IOU
    # The highest score that each class has on each true box, and that of having no box.
    scores = np.full((len(true), none + 1), -np.inf)
    scores[:, none] = 0
    close = detection[is_close]
    np.maximum.at(scores, (box[is_close], found.labels[close]), found.scores[close])
    rivals = np.where(np.pad(true, ((0, 0), (0, 1))), -np.inf, scores)
    rows, labels = np.nonzero(true)
    # A true class counts as given only if it beats every class that the box does not have.
    is_given = scores[rows, labels] > rivals[rows].max(axis=1)
    counts = np.zeros((none + 1, none + 1), dtype=np.int64)
    np.add.at(counts, (labels, np.where(is_given, labels, rivals[rows].argmax(axis=1))), 1)
    np.add.at(counts[none], np.delete(found.labels, close), 1)
    return counts
