"""A kind of task: all that differs between phases, boxes, masks and whatever a plugin adds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from surgboard.arrays import Array, BoolArray, IntArray
from surgboard.errors import InputError
from surgboard.files.digests import digest
from surgboard.tasks.checks import check_array, finite, numeric
from surgboard.tasks.labels import FrameLabels, Labels
from surgboard.tasks.metrics import Metric, Scores
from surgboard.tasks.panels import Mistake, Panel
from surgboard.tasks.task import Task

if TYPE_CHECKING:
    from surgboard.files.tables import Table
    from surgboard.tasks.formats.format import Format
    from surgboard.tasks.formats.intake_rules import IntakeRules

Prediction = Any
"""What `predict` returns for one video. Its kind says what that is."""
Size = tuple[int, int] | None
"""The width and height of a surgery's frames, where those are known."""
Prior = Callable[[IntArray, Size], Prediction]
"""From a video's keyframes and size to a prediction."""


class TaskKind(ABC):
    """A subclass gives `name`, `metrics`, `tally` and `score`.

    The other methods suit a kind whose labels and predictions have a row for each keyframe: one
    number, or one for each class if the task has classes. Wherever a method takes `labels`, they
    are one surgery's, as `video.labels(task)` gives them.
    """

    name: str
    metrics: Mapping[str, Metric]
    """The first that can rank does so, unless a dataset names another."""
    answered_as = ""
    """For a variant that only scores in another way: the kind that methods take it for."""
    holder: type = FrameLabels
    """The form in which a surgery holds its labels."""
    labels_name_classes = False
    """Whether each cell of its column in a table is a class, so that the cells tell the classes."""
    instance_unit = "keyframes"
    """What `instances` counts."""
    first_id = 0
    """The number of the first class in files, unless a task says otherwise."""

    @property
    def has_rows(self) -> bool:
        """Whether labels and predictions are arrays with a row for each keyframe."""
        return self.holder is FrameLabels

    # Scoring

    @abstractmethod
    def tally(self, labels: Any, prediction: Any, task: Task) -> Any:
        """All that the scores need of one surgery. It is worked out once."""

    @abstractmethod
    def score(self, tallies: Sequence[Any], task: Task) -> Scores:
        """The scores of any one or more surgeries. Intervals come from leaving some out."""

    def further_metrics(
        self, labels: Sequence[Any], predictions: Sequence[Any]
    ) -> dict[str, float]:
        """Slow metrics from 0 to 1, which only `bench score --coco` asks for."""
        return {}

    def panels(self, tallies: Mapping[str, Any], task: Task) -> list[Panel]:
        """What a method's page shows of one fold, from the tally of each surgery."""
        return []

    def mistakes(self, labels: Any, prediction: Any, task: Task) -> Iterable[Mistake]:
        """The keyframes of one surgery that `bench show` chooses from."""
        if np.shape(labels) != np.shape(prediction):
            return
        gaps = np.abs(prediction - labels.astype(float)).reshape(len(labels), -1).sum(axis=1)
        for row in np.flatnonzero(gaps).tolist():
            true, given = (np.round(values[row] * 1.0, 3) for values in (labels, prediction))
            yield Mistake(row, float(gaps[row]), f"True: {true}. Predicted: {given}.")

    # Labels

    def check_labels(self, labels: Any, task: Task, keyframes: IntArray, size: Size) -> None:
        """Raises InputError for labels on which a score would mean nothing."""
        check_array(labels, "biuf", self.shape(task, len(keyframes)), "its labels")
        finite(labels, keyframes, "its labels")

    def label_columns(self, task: Task, column: str) -> list[str]:
        """The titles of the columns that hold its labels in a lab's table.

        `column` is the task's name, or what `bench.toml` gives, where * stands for a class.
        """
        if not task.classes:
            return [column]
        return [column.replace("*", name) if "*" in column else name for name in task.classes]

    def read_labels(
        self, table: "Table", columns: Sequence[int], task: Task
    ) -> tuple[Array, BoolArray]:
        """The labels in those columns, and which rows have any."""
        from surgboard.tasks.label_cells import read_numbers

        values, labelled = read_numbers(table, columns)
        return values.reshape(self.shape(task, len(table))), labelled

    def held(self, labels: Any) -> Labels:
        """From labels that are given in Python to the form in which a surgery holds them."""
        values = numeric(labels, "its labels")
        return FrameLabels(np.arange(len(np.atleast_1d(values))), values)

    def instances(self, labels: Any, task: Task) -> IntArray:
        """How often each class is true. Unlike the others, it takes what the surgery holds."""
        if not task.classes:
            return np.zeros(0, dtype=np.int64)
        return np.count_nonzero(labels.classes, axis=0)

    def relabelled(self, labels: Any, positions: IntArray, task: Task) -> Labels:
        """What a surgery of another dataset holds, in the classes of this task.

        `positions` has the place of each of that dataset's classes among them, or -1.
        """
        return FrameLabels(labels.keyframes, moved_columns(labels.classes, positions, task))

    def digest(self, labels: Any, task: Task, size: Size) -> str:
        """Of what a surgery holds. Results go stale when it changes."""
        return digest(labels)

    # Predictions

    def shape(self, task: Task, keyframes: int) -> tuple[int, ...]:
        return (keyframes, len(task.classes)) if task.classes else (keyframes,)

    def check(self, prediction: Any, task: Task, keyframes: IntArray, size: Size) -> Prediction:
        """One video's prediction in its plain form. Raises InputError if it cannot be scored."""
        what = f"{task.name} {'scores' if task.classes else 'predictions'}"
        values, expected = numeric(prediction, what), self.shape(task, len(keyframes))
        if values.shape == (len(keyframes),) and len(task.classes) == 1:
            values = values[:, None]
        if values.shape != expected:
            advice = "Rows follow the keyframes"
            if task.classes:
                advice += f"; columns follow task.classes and include {task.classes[0]}"
            raise InputError(f"{what} have shape {values.shape}, expected {expected}. {advice}.")
        return finite(values, keyframes, what)

    def check_together(self, predictions: Sequence[Any], task: Task) -> None:  # noqa: B027
        """For what shows only among the checked predictions of a whole fold."""

    def doubts(self, given: Any, checked: Any, task: Task, size: Size) -> list[str]:
        """What `bench check` reports of a prediction that could be scored, but looks wrong."""
        return []

    def nothing(self, task: Task) -> Prediction:
        """The prediction for a video that has no keyframes."""
        return np.zeros(self.shape(task, 0))

    def select(self, prediction: Any, keyframes: IntArray, rows: IntArray) -> Prediction:
        """The part of a prediction that is for `keyframes[rows]`."""
        return prediction[rows]

    def alike(self, first: Any, second: Any) -> bool:
        """Whether two predictions are the same, up to the rounding of another batch size."""
        return first.shape == second.shape and np.allclose(first, second, rtol=1e-4, atol=1e-5)

    def to_arrays(self, prediction: Any) -> Iterable[tuple[str, Array]]:
        """A checked prediction as named arrays, for a run folder."""
        return [("values", prediction)]

    def from_arrays(self, arrays: Mapping[str, Array]) -> Prediction:
        """The reverse. Each array is read from disk when it is looked up."""
        return arrays["values"]

    def segments(self, prediction: Any) -> IntArray | None:
        """Each keyframe's class, if `bench predict` can make a timeline of them."""
        return None

    # The floor

    def prior(self, labels: Sequence[Any], sizes: Sequence[Size], task: Task) -> Prior:
        """What `class-prior` predicts, from the labels and frame size of each training video."""
        row = self.usual_row(np.concatenate(labels), task)
        return lambda keyframes, size: np.repeat([row], len(keyframes), axis=0)

    def usual_row(self, labels: Array, task: Task) -> Any:
        """The best guess for any keyframe, from all the training keyframes' labels."""
        return labels.mean(axis=0)

    # Files. Their readers take long to import, and most commands need none of them.

    def formats(self, task: Task) -> "Mapping[str, Format]":
        """By the name that `bench export --format` takes. The first is the usual one."""
        from surgboard.tasks.formats.numpy_files import ARRAYS
        from surgboard.tasks.formats.row_tables import ClassTable, NumberTable
        from surgboard.tasks.formats.table import table_format

        layout = ClassTable() if task.classes else NumberTable()
        return {"table": table_format(layout), "arrays": ARRAYS}

    @property
    def intake(self) -> "IntakeRules":
        """How rows from files become predictions, and how a misreading of them shows."""
        from surgboard.tasks.formats.intake_rules import IntakeRules

        return IntakeRules()

    def ranking_metric(self, *wanted: str) -> str:
        """The first of these that it has and that can rank, or else its own first."""
        ranking = [name for name, metric in self.metrics.items() if metric.can_rank]
        return next(name for name in (*wanted, *ranking) if name in ranking)


def moved_columns(rows: Array, positions: IntArray, task: Task) -> Array:
    """With a column for each of the task's classes. One that `positions` lacks is all 0."""
    if rows.shape[1:] != positions.shape:
        raise InputError(f"the {task.name} classes differ, and its kind cannot join them by name.")
    moved = np.zeros((len(rows), len(task.classes)), dtype=rows.dtype)
    for column in np.flatnonzero(positions >= 0):
        moved[:, positions[column]] += rows[:, column]
    return moved


def check_kind(kind: TaskKind) -> None:
    """What a plugin's kind must declare."""
    name, metrics = getattr(kind, "name", None), getattr(kind, "metrics", None)
    if not isinstance(name, str) or not name:
        raise InputError(f"{type(kind).__name__} needs a name.")
    if not isinstance(metrics, Mapping) or not all(
        isinstance(metric, Metric) for metric in metrics.values()
    ):
        raise InputError(f"The kind {name} needs metrics: a dict from each name to its Metric.")
    if not any(metric.can_rank for metric in metrics.values()):
        raise InputError(f"The kind {name} needs a metric that can rank.")
