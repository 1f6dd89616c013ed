"""How a kind's rows from files become predictions, and how a misreading of them shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surgboard.arrays import Array, BoolArray, IntArray, positions_in
from surgboard.tasks.formats.parsed import FrameRows
from surgboard.tasks.kind import Prediction
from surgboard.tasks.task import Task

NEARLY_ALL = 0.99


class IntakeRules:
    """The rules for predictions that have a row for each keyframe.

    Where a method takes `labels` and `found`, they list each surgery's labels and prediction.
    """

    needs_every_keyframe = True
    takes_labels = False
    """Whether a file may give one class for a keyframe in place of scores."""

    def rows(self, prediction: Prediction, keyframes: IntArray) -> Any:
        """A prediction as a file's reader would hand it over."""
        return FrameRows(keyframes, prediction)

    def on_keyframes(
        self, rows: Any, given: IntArray, expected: IntArray, keyframes: IntArray, task: Task
    ) -> Prediction:
        """One surgery's checked prediction for its keyframes, from a file's rows.

        `given` has the number of each row, and `expected` that of each keyframe, as the file
        counts.
        """
        order = np.argsort(given, kind="stable")
        values = rows.values[order[positions_in(given[order], expected)[0]]]
        return task.rules.check(values, task, keyframes, None)

    def review(self, labels: Sequence[Any], found: Sequence[Any]) -> list[str]:
        """Refuses what is almost surely misread, and returns notes on what may be."""
        return []

    def right_rows(self, labels: Any, values: Any) -> BoolArray | None:
        """Which rows fit their labels. That helps to judge how a file numbers its frames."""
        return None

    def confusion(self, labels: Sequence[Any], found: Sequence[Any], task: Task) -> IntArray | None:
        """Counts by true and by predicted class, which can reveal a wrong class order."""
        return None

    def classes_in_order(self, labels: Any) -> Array:
        """The classes that one surgery's labels hold, as they come."""
        return np.zeros(0, dtype=np.int64)

    def equal_the_truth(self, labels: Sequence[Any], found: Sequence[Any]) -> bool:
        """Whether nearly all of the predictions are exactly the true labels."""
        true, values = np.concatenate(labels), np.concatenate(found)
        if true.shape != values.shape:
            return False
        return bool((true == values).reshape(len(true), -1).all(axis=1).mean() >= NEARLY_ALL)
