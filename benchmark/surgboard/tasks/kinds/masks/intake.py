"""How a misreading of label maps shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import InputError
from surgboard.tasks.formats.intake_rules import IntakeRules
from surgboard.tasks.kinds.masks.overlap import count_overlaps
from surgboard.tasks.label_maps import IGNORED, LabelMaps
from surgboard.tasks.task import Task

_SAMPLED = 48
"""About this many keyframes are enough to notice a misreading. All would double the time."""


class MaskIntake(IntakeRules):
    def review(self, labels: Sequence[Any], found: Sequence[Any]) -> list[str]:
        background = given_a_class = 0
        for true, predicted in zip(_sample(labels), _sample(found), strict=True):
            if true.shape != predicted.shape or (predicted == 0).any():
                return []
            background += int(np.count_nonzero(true == 0))
            given_a_class += int(np.count_nonzero(true != IGNORED))
        if background > given_a_class / 2:
            return [
                "the maps have no background. If they count background as 1, list all their "
                "values with --classes, as in 1=_,2=First."
            ]
        return []

    def confusion(self, labels: Sequence[Any], found: Sequence[Any], task: Task) -> IntArray:
        """Each class of a keyframe counts for the class that covers most of it."""
        counts = np.zeros((len(task.classes), len(task.classes)), dtype=np.int64)
        true, predicted = _sample(labels), _sample(found)
        for row in range(len(true)):
            try:
                pixels = count_overlaps(true[row : row + 1], predicted[row : row + 1], task)
            except InputError:
                break  # scoring will name the fault
            among_classes = pixels.confusion[1:, 1:]
            met = np.flatnonzero(among_classes.any(axis=1))
            counts[met, among_classes[met].argmax(axis=1)] += 1
        return counts

    def equal_the_truth(self, labels: Sequence[Any], found: Sequence[Any]) -> bool:
        pairs = zip(_sample(labels), _sample(found), strict=True)
        return all(
            np.array_equal(np.where(true == IGNORED, 0, true), predicted)
            for true, predicted in pairs
        )


def _sample(surgeries: Sequence[LabelMaps]) -> LabelMaps:
    sources = [source for maps in surgeries for source in maps.sources]
    return LabelMaps(sources[:: max(1, len(sources) // _SAMPLED)])
