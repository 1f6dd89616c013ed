"""Any number of classes for each keyframe, as for the tools that are in view."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from surgboard.arrays import BoolArray, FloatArray, IntArray
from surgboard.errors import InputError
from surgboard.tasks.average_precision import frame_ap, mean_of_defined
from surgboard.tasks.checks import check_array, check_has_classes
from surgboard.tasks.kind import Size, TaskKind
from surgboard.tasks.metrics import SHARE, Metric, Scores
from surgboard.tasks.panels import Bars, Mistake, Panel
from surgboard.tasks.task import Task

if TYPE_CHECKING:
    from surgboard.files.tables import Table
    from surgboard.tasks.formats.intake_rules import IntakeRules

THRESHOLD = 0.5
METRICS = {
    "map": Metric(
        "mAP",
        "Each class's average precision over all the keyframes of a fold, averaged over classes.",
        range=SHARE,
    ),
    "balanced_accuracy": Metric(
        "balanced accuracy",
        "The mean of a class's sensitivity and specificity at a score of 0.5 or more, averaged "
        "over classes. It needs scores from 0 to 1.",
        range=SHARE,
    ),
}


@dataclass(frozen=True)
class Tally:
    labels: BoolArray
    scores: FloatArray
    are_probabilities: bool
    present: IntArray
    missed: IntArray
    false: IntArray
    """`present`, `missed` and `false` count the keyframes of each class, [classes]."""


class MultiLabelKind(TaskKind):
    """The kind "multi-label": any number of classes for each keyframe, as for tools in view.

    Labels are booleans, and a prediction is scores. Both are [keyframes, classes]. The methods have
    the meanings that `TaskKind` gives them.
    """

    name = "multi-label"
    metrics: Mapping[str, Metric] = METRICS
    """`map`, and `balanced_accuracy`, which is left out unless all scores are from 0 to 1."""

    def tally(self, labels: BoolArray, prediction: FloatArray, task: Task) -> Tally:
        labels, claimed = labels.astype(bool, copy=False), prediction >= THRESHOLD
        return Tally(
            labels,
            prediction,
            _are_probabilities(prediction),
            present=labels.sum(axis=0),
            missed=(labels & ~claimed).sum(axis=0),
            false=(claimed & ~labels).sum(axis=0),
        )

    def score(self, tallies: Sequence[Tally], task: Task) -> Scores:
        labels = np.concatenate([tally.labels for tally in tallies])
        by_class: dict[str, Any] = {
            "map": frame_ap(labels, np.concatenate([tally.scores for tally in tallies]))
        }
        present, missed, false = _totals(tallies)
        if all(tally.are_probabilities for tally in tallies):
            # NaN for a class that is never true, or always.
            with np.errstate(invalid="ignore"):
                errors = missed / present + false / (len(labels) - present)
            by_class["balanced_accuracy"] = 1 - errors / 2
        metrics = {name: mean_of_defined(values) for name, values in by_class.items()}
        return Scores(metrics, by_class, present)

    def panels(self, tallies: Mapping[str, Tally], task: Task) -> list[Panel]:
        """Each class's missed and false keyframes at a score of 0.5, if scores are from 0 to 1."""
        if not all(tally.are_probabilities for tally in tallies.values()):
            return []
        _, missed, false = _totals(list(tallies.values()))
        return [
            Bars(title, dict(zip(task.classes, counts.tolist(), strict=True)), note)
            for title, counts, note in [
                ("Missed", missed, "Keyframes that have a class, where its score is below 0.5."),
                ("False", false, "Keyframes that lack a class, where its score is 0.5 or more."),
            ]
        ]

    def mistakes(self, labels: BoolArray, prediction: FloatArray, task: Task) -> Iterable[Mistake]:
        labels = labels.astype(bool, copy=False)
        threshold = THRESHOLD if _are_probabilities(prediction) else 0  # others are likely logits
        wrong = (prediction >= threshold) != labels
        badness = (np.abs(prediction - threshold) * wrong).sum(axis=1)
        for row in np.flatnonzero(wrong.any(axis=1)).tolist():
            faults = [
                f"{'Missed' if labels[row, column] else 'False'}: {task.classes[column]} "
                f"({prediction[row, column]:.2f})."
                for column in np.flatnonzero(wrong[row]).tolist()
            ]
            yield Mistake(row, float(badness[row]), " ".join(faults))

    def check_labels(self, labels: Any, task: Task, keyframes: IntArray, size: Size) -> None:
        check_has_classes(task)
        check_array(labels, "biuf", self.shape(task, len(keyframes)), "classes")
        if len(wrong := np.flatnonzero(((labels != 0) & (labels != 1)).any(axis=1))):
            raise InputError(f"frame {keyframes[wrong[0]]} has a label that is neither 0 nor 1.")

    def read_labels(
        self, table: "Table", columns: Sequence[int], task: Task
    ) -> tuple[BoolArray, BoolArray]:
        """Each class has a column of 0 and 1, or of words such as no and yes."""
        from surgboard.tasks.label_cells import read_presence

        return read_presence(table, columns)

    @property
    def intake(self) -> "IntakeRules":
        from surgboard.tasks.kinds.multi_label.intake import MultiLabelIntake

        return MultiLabelIntake()


def _are_probabilities(scores: FloatArray) -> bool:
    return bool(scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1)


def _totals(tallies: Sequence[Tally]) -> Any:
    return np.sum([(tally.present, tally.missed, tally.false) for tally in tallies], axis=0)
