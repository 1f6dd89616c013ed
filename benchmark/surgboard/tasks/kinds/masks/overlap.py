"""The overlap of true and predicted label maps, and the four IoU metrics that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from surgboard.arrays import FloatArray, IntArray, Pixels
from surgboard.errors import InputError
from surgboard.tasks.average_precision import mean_of_defined
from surgboard.tasks.label_maps import IGNORED, LabelMaps, MapSource, in_threads, runs_of
from surgboard.tasks.metrics import Scores
from surgboard.tasks.task import Task


@dataclass(frozen=True)
class Overlaps:
    """Pixels of one surgery. The first three are [keyframes, classes], without background."""

    shared: IntArray
    true: IntArray
    predicted: IntArray
    confusion: IntArray
    """By true and by predicted value, with background first."""

    def iou(self) -> FloatArray:
        """NaN where a class is neither true nor predicted."""
        return _ratio(self.shared, self.true + self.predicted - self.shared)


def count_overlaps(labels: LabelMaps, prediction: LabelMaps, task: Task) -> Overlaps:
    side = len(task.classes) + 1

    def count(true: MapSource, predicted: MapSource) -> tuple[IntArray, IntArray]:
        """The cells of one frame's confusion matrix that are not 0, and their counts."""
        counts = _confusion(true, predicted, side)
        cells = np.flatnonzero(counts)
        return cells, counts[cells]

    shared, true, predicted = np.zeros((3, len(labels), side), dtype=np.int64)
    confusion = np.zeros(side * side, dtype=np.int64)
    for row, (cells, pixels) in enumerate(in_threads(count, labels.sources, prediction.sources)):
        true_value, predicted_value = np.divmod(cells, side)
        right_pixels = np.where(true_value == predicted_value, pixels, 0)
        shared[row] = np.bincount(true_value, right_pixels, minlength=side)
        true[row] = np.bincount(true_value, pixels, minlength=side)
        predicted[row] = np.bincount(predicted_value, pixels, minlength=side)
        confusion[cells] += pixels
    # Column 0 is background, which is not scored.
    return Overlaps(shared[:, 1:], true[:, 1:], predicted[:, 1:], confusion.reshape(side, side))


def _confusion(true_source: MapSource, predicted_source: MapSource, side: int) -> IntArray:
    true_map, predicted_map = true_source.read(), predicted_source.read()
    if true_map.shape != predicted_map.shape:
        raise InputError(
            f"{predicted_source} is {size_in_words(predicted_map)}, and the true map is "
            f"{size_in_words(true_map)}. Predict at the size of the full frame."
        )
    starts, lengths = runs_of(true_map, predicted_map)
    true = true_map.ravel()[starts].astype(np.int64)
    predicted = predicted_map.ravel()[starts].astype(np.int64)
    counted = true != IGNORED
    for source, values in ((true_source, true[counted]), (predicted_source, predicted)):
        if values.max(initial=0) >= side:
            raise no_such_value(source, int(values.max()), side - 1)
    cells = true[counted] * side + predicted[counted]
    return np.bincount(cells, lengths[counted], minlength=side * side).astype(np.int64)


def size_in_words(pixels: Pixels) -> str:
    return f"{pixels.shape[1]}×{pixels.shape[0]}"


def no_such_value(place: object, value: int, classes: int) -> InputError:
    return InputError(
        f"{place} holds the value {value}. Background is 0, and the classes are 1 to {classes}."
    )


def score_overlaps(surgeries: Sequence[Overlaps]) -> Scores:
    shared = np.concatenate([surgery.shared for surgery in surgeries])
    true = np.concatenate([surgery.true for surgery in surgeries])
    union = true + np.concatenate([surgery.predicted for surgery in surgeries]) - shared
    iou = _ratio(shared, union)
    iou_where_true = np.where(true > 0, iou, np.nan)
    by_class: dict[str, Any] = {
        "pooled_class_iou": _ratio(shared.sum(axis=0), union.sum(axis=0)),
        "iou": mean_of_defined(iou),
        "challenge_iou": mean_of_defined(iou_where_true),
        "class_iou": mean_of_defined(iou),
    }
    metrics = {
        "pooled_class_iou": mean_of_defined(by_class["pooled_class_iou"]),
        "iou": mean_of_defined(mean_of_defined(iou.T)),
        "challenge_iou": mean_of_defined(mean_of_defined(iou_where_true.T)),
        "class_iou": mean_of_defined(by_class["class_iou"]),
    }
    return Scores(metrics, by_class, np.count_nonzero(true, axis=0).tolist())


def _ratio(part: IntArray, whole: IntArray) -> FloatArray:
    return np.divide(part, whole, out=np.full(whole.shape, np.nan), where=whole > 0)
