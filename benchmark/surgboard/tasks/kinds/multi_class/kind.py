"""One class for each keyframe, as for phases, steps and gestures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from surgboard.arrays import Array, BoolArray, FloatArray, IntArray
from surgboard.errors import InputError, counted
from surgboard.tasks.average_precision import frame_ap, mean_of_defined
from surgboard.tasks.checks import (
    check_array,
    check_has_classes,
    check_same_form,
    class_positions,
    numeric,
)
from surgboard.tasks.kind import Prediction, Size, TaskKind
from surgboard.tasks.kinds.multi_class.phasewise import (
    deviation_metric,
    deviation_of_defined,
    phasewise,
)
from surgboard.tasks.kinds.multi_class.top_class import VideoScores, score_video, top_class
from surgboard.tasks.labels import FrameLabels
from surgboard.tasks.metrics import SHARE, Metric, Scores
from surgboard.tasks.panels import Matrix, Mistake, Panel, Timelines, segment_starts, timeline
from surgboard.tasks.task import Task

if TYPE_CHECKING:
    from surgboard.files.tables import Table
    from surgboard.tasks.formats.format import Format
    from surgboard.tasks.formats.intake_rules import IntakeRules


def _by_video(title: str, definition: str) -> Metric:
    return Metric(title, f"{definition}, averaged over surgeries.", range=SHARE)


def _phasewise(title: str) -> Metric:
    return Metric(
        f"phase-wise {title}",
        f"A class's mean {title} over the surgeries that have it, averaged over classes.",
        range=SHARE,
    )


METRICS = {
    "map": Metric(
        "mAP",
        "Each class's average precision over all the keyframes of a fold, averaged over classes.",
        range=SHARE,
    ),
    "accuracy": _by_video("accuracy", "The share of a surgery's keyframes whose top class is true"),
    "balanced_accuracy": _by_video("balanced accuracy", "The mean recall of a surgery's classes"),
    "precision": _by_video("precision", "The mean precision of a surgery's classes"),
    "recall": _by_video("recall", "Balanced accuracy by its name in papers: the mean recall"),
    "f1": _by_video("F1", "The mean F1 of a surgery's classes"),
    "jaccard": _by_video("Jaccard", "The mean intersection over union of a surgery's classes"),
    "edit": _by_video("edit score", "How alike the true and the predicted order of segments are"),
    "f1_10": _by_video("F1@10", "F1 over segments, with a hit at an overlap of 10% or more"),
    "f1_50": _by_video("F1@50", "F1 over segments, with a hit at an overlap of 50% or more"),
    "accuracy_deviation": deviation_metric("accuracy", "surgeries"),
    "phasewise_precision": _phasewise("precision"),
    "phasewise_precision_deviation": deviation_metric("phase-wise precision", "classes"),
    "phasewise_recall": _phasewise("recall"),
    "phasewise_recall_deviation": deviation_metric("phase-wise recall", "classes"),
    "phasewise_jaccard": _phasewise("Jaccard"),
    "phasewise_jaccard_deviation": deviation_metric("phase-wise Jaccard", "classes"),
}


@dataclass(frozen=True)
class Tally:
    labels: IntArray
    top: IntArray
    scores: FloatArray | None
    """None for hard labels."""
    video: VideoScores


class MultiClassKind(TaskKind):
    """The kind "multi-class": one class for each keyframe, as for phases and steps.

    Labels are positions in `task.classes`, [keyframes]. A prediction is scores [keyframes,
    classes], or such positions as integers [keyframes], which get no mAP. The methods have the
    meanings that `TaskKind` gives them.
    """

    name = "multi-class"
    metrics: Mapping[str, Metric] = METRICS
    """`map`, and metrics of the top class, such as `accuracy`, `f1`, `jaccard` and `edit`."""
    labels_name_classes = True

    def tally(self, labels: IntArray, prediction: Array, task: Task) -> Tally:
        labels, top = labels.astype(np.int64, copy=False), top_class(prediction)
        scores = prediction if prediction.ndim == 2 else None
        return Tally(labels, top, scores, score_video(labels, top, len(task.classes)))

    def score(self, tallies: Sequence[Tally], task: Task) -> Scores:
        metrics: dict[str, float] = {}
        by_class: dict[str, Any] = {}
        if scores := [tally.scores for tally in tallies if tally.scores is not None]:
            labels = np.concatenate([tally.labels for tally in tallies])
            by_class["map"] = frame_ap(labels, np.concatenate(scores))
            metrics["map"] = mean_of_defined(by_class["map"])
        videos = [tally.video for tally in tallies]
        for name in videos[0].metrics:
            metrics[name] = float(np.mean([video.metrics[name] for video in videos]))
        for name in videos[0].by_class:
            by_class[name] = mean_of_defined(np.array([video.by_class[name] for video in videos]))
        accuracies = np.array([video.metrics["accuracy"] for video in videos])
        metrics["accuracy_deviation"] = float(deviation_of_defined(accuracies))
        for name in ("precision", "recall", "jaccard"):
            found = phasewise(f"phasewise_{name}", [video.by_class[name] for video in videos])
            metrics |= found.metrics
            by_class |= found.by_class
        instances = np.sum([video.confusion.sum(axis=1) for video in videos], axis=0)
        return Scores(metrics, by_class, instances)

    def panels(self, tallies: Mapping[str, Tally], task: Task) -> list[Panel]:
        """Each surgery's timeline, and a confusion matrix."""
        confusion = np.sum([tally.video.confusion for tally in tallies.values()], axis=0)
        return [
            Timelines(
                "Timelines",
                {name: timeline(tally.labels) for name, tally in tallies.items()},
                {name: timeline(tally.top) for name, tally in tallies.items()},
            ),
            Matrix(
                "Confusion",
                list(task.classes),
                confusion.tolist(),
                "The percentage of each true class (row) that was given each class (column).",
            ),
        ]

    def mistakes(self, labels: IntArray, prediction: Array, task: Task) -> Iterable[Mistake]:
        top = top_class(prediction)
        if prediction.ndim == 1:
            yield from _wrong_stretches(labels, top, task)
            return
        for row in np.flatnonzero(top != labels).tolist():
            true, given = labels[row], top[row]
            high, low = float(prediction[row, given]), float(prediction[row, true])
            text = f"{_in_words(true, given, task)} ({high:.2f} against {low:.2f})."
            yield Mistake(row, high - low, text)

    def check_labels(self, labels: Any, task: Task, keyframes: IntArray, size: Size) -> None:
        check_has_classes(task)
        check_array(labels, "iu", keyframes.shape, "classes")
        if len(wrong := np.flatnonzero((labels < 0) | (labels >= len(task.classes)))):
            raise InputError(
                f"frame {keyframes[wrong[0]]} has the label {labels[wrong[0]]}. Labels are "
                f"positions in the task's classes, from 0 to {len(task.classes) - 1}. Leave a "
                "frame that has none out of the keyframes."
            )

    def label_columns(self, task: Task, column: str) -> list[str]:
        """One column, whose cells are the names or the ids of classes."""
        return [column]

    def read_labels(
        self, table: "Table", columns: Sequence[int], task: Task
    ) -> tuple[IntArray, BoolArray]:
        from surgboard.tasks.classes import NO_LABEL, read_classes

        classes = read_classes(table, columns[0], task)
        return classes, classes != NO_LABEL

    def instances(self, labels: Any, task: Task) -> IntArray:
        return np.bincount(labels.classes, minlength=len(task.classes))

    def relabelled(self, labels: FrameLabels, positions: IntArray, task: Task) -> FrameLabels:
        """A keyframe is dropped if `task` lacks its class."""
        classes = positions[labels.classes]
        return FrameLabels(labels.keyframes[classes >= 0], classes[classes >= 0])

    def check(self, prediction: Any, task: Task, keyframes: IntArray, size: Size) -> Prediction:
        values = numeric(prediction, f"{task.name} scores")
        if values.shape == keyframes.shape and values.dtype.kind in "iu":
            return class_positions(values, task)
        return super().check(values, task, keyframes, size)

    def check_together(self, predictions: Sequence[Array], task: Task) -> None:
        """Refuses a fold in which some surgeries have scores and others have only labels."""
        check_same_form([values for values in predictions if len(values)], task)

    def segments(self, prediction: Array) -> IntArray:
        """Each keyframe's top class, [keyframes]."""
        return top_class(prediction)

    def usual_row(self, labels: Array, task: Task) -> FloatArray:
        """Each class's share of the training keyframes, [classes]."""
        return np.bincount(labels, minlength=len(task.classes)) / len(labels)

    def formats(self, task: Task) -> "Mapping[str, Format]":
        from surgboard.tasks.kinds.tapir_json import tapir_format

        return {**super().formats(task), **tapir_format(task)}

    @property
    def intake(self) -> "IntakeRules":
        from surgboard.tasks.kinds.multi_class.intake import MultiClassIntake

        return MultiClassIntake()


def _wrong_stretches(labels: IntArray, top: IntArray, task: Task) -> Iterable[Mistake]:
    """Hard labels have no confidence. The longest mistakes of the worst surgeries count most."""
    wrong_share = float(np.mean(top != labels))
    starts = segment_starts(labels.astype(np.int64) * len(task.classes) + top)
    lengths = np.diff(starts, append=len(top))
    for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
        if top[start] != labels[start]:
            text = (
                f"{_in_words(labels[start], top[start], task)}, for {counted(length, 'keyframe')}. "
                f"{wrong_share:.0%} of this surgery is wrong."
            )
            yield Mistake(start + length // 2, length * wrong_share, text)


def _in_words(true: int, given: int, task: Task) -> str:
    return f"True: {task.classes[true]}. Predicted: {task.classes[given]}"
