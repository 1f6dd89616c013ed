"""How a misreading of multi-class prediction files shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surgboard.arrays import Array, BoolArray, IntArray
from surgboard.tasks.formats.intake_rules import NEARLY_ALL, IntakeRules
from surgboard.tasks.kinds.multi_class.top_class import confusion, top_class
from surgboard.tasks.task import Task


class MultiClassIntake(IntakeRules):
    takes_labels = True

    def right_rows(self, labels: IntArray, values: Array) -> BoolArray:
        return top_class(values) == labels

    def confusion(self, labels: Sequence[Any], found: Sequence[Any], task: Task) -> IntArray:
        top = np.concatenate([top_class(values) for values in found])
        return confusion(np.concatenate(labels).astype(np.int64), top, len(task.classes))

    def classes_in_order(self, labels: IntArray) -> IntArray:
        return labels

    def equal_the_truth(self, labels: Sequence[Any], found: Sequence[Any]) -> bool:
        values = np.concatenate(found)
        if values.ndim == 2 and not np.isin(values, (0, 1)).all():
            return False  # true labels would be only 0 and 1
        return bool(self.right_rows(np.concatenate(labels), values).mean() >= NEARLY_ALL)
