"""How boxes from files become predictions, and how a misreading of them shows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from surgboard.arrays import IntArray, positions_in
from surgboard.tasks.formats.intake_rules import NEARLY_ALL, IntakeRules
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.kinds.boxes.checks import check_boxes
from surgboard.tasks.kinds.boxes.detection import (
    MIN_IOU,
    best_of_each,
    iou,
    pool_boxes,
    same_frame_pairs,
)
from surgboard.tasks.kinds.boxes.review import review_boxes
from surgboard.tasks.labels import BoxLabels
from surgboard.tasks.task import Task


class BoxIntake(IntakeRules):
    needs_every_keyframe = False
    takes_labels = True

    def rows(self, prediction: Boxes, keyframes: IntArray) -> Boxes:
        return prediction

    def on_keyframes(
        self, rows: Boxes, given: IntArray, expected: IntArray, keyframes: IntArray, task: Task
    ) -> Boxes:
        boxes = check_boxes(rows, task)
        positions, evaluated = positions_in(expected, boxes.frame)
        return replace(boxes[evaluated], frame=keyframes[positions[evaluated]])

    def review(self, labels: Sequence[Any], found: Sequence[Any]) -> list[str]:
        return review_boxes(*pool_boxes(labels, found))

    def confusion(self, labels: Sequence[Any], found: Sequence[Any], task: Task) -> IntArray:
        """Each true box is paired with the most confident detection that overlaps it enough."""
        truth, boxes = pool_boxes(labels, found)
        counts = np.zeros((len(task.classes), len(task.classes)), dtype=np.int64)
        if not len(boxes):
            return counts
        box, true = same_frame_pairs(boxes.frame, truth.frame)
        met = iou(boxes.xyxy[box], truth.xyxy[true]) >= MIN_IOU
        box, true = box[met], true[met]
        surest = best_of_each(true, boxes.confidence[box])
        box, true = box[surest], true[surest]
        top = boxes.scores[box].argmax(axis=1) if boxes.labels is None else boxes.labels[box]
        row, label = np.nonzero(truth.classes[true])
        np.add.at(counts, (label, top[row]), 1)
        return counts

    def classes_in_order(self, labels: BoxLabels) -> IntArray:
        return np.nonzero(labels.classes)[1]

    def equal_the_truth(self, labels: Sequence[Any], found: Sequence[Any]) -> bool:
        truth, boxes = pool_boxes(labels, found)
        box, true = same_frame_pairs(boxes.frame, truth.frame)
        exact = np.unique(box[iou(boxes.xyxy[box], truth.xyxy[true]) > NEARLY_ALL])
        return len(exact) > NEARLY_ALL * len(boxes)
