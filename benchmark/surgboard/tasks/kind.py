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
    """The base class for a kind of task. A kind checks, scores, reads and writes predictions.

    A subclass must give `name`, `metrics`, `tally` and `score`. The defaults of the other methods
    suit labels and predictions that have a row for each keyframe. A row is one number, or one
    number for each class if the task has classes.

    In these methods, `labels` are one surgery's, as `video.labels(task)` gives them, unless the
    method says otherwise. `keyframes` are frame numbers. `size` is the frames' width and height in
    pixels, or None if that is unknown.
    """

    name: str
    """The name by which a task asks for this kind, such as "multi-class"."""
    metrics: Mapping[str, Metric]
    """Each metric by its name. The first that can rank is the default for ranking."""
    answered_as = ""
    """Set this if the kind differs from another kind only in how it scores. It is that other kind's
    name, which methods then see as `task.kind`.
    """
    holder: type = FrameLabels
    """The class in which a surgery holds its labels: FrameLabels, BoxLabels or MaskLabels."""
    labels_name_classes = False
    """Whether each cell of its label column is a class. If so, a dataset can find the list of
    classes from the cells.
    """
    instance_unit = "keyframes"
    """What `instances` counts, such as "keyframes" or "boxes"."""
    first_id = 0
    """The number of the first class in files, unless a task says otherwise."""

    @property
    def has_rows(self) -> bool:
        """Whether labels and predictions are arrays with a row for each keyframe."""
        return self.holder is FrameLabels

    # Scoring

    @abstractmethod
    def tally(self, labels: Any, prediction: Any, task: Task) -> Any:
        """Works out all that `score` needs to know of one surgery, in any form.

        `prediction` has passed `check`. The result is called a tally, and is used many times.
        """

    @abstractmethod
    def score(self, tallies: Sequence[Any], task: Task) -> Scores:
        """The scores of one or more surgeries together, from the tally of each.

        It is called for a whole fold, for each surgery alone, and for the fold with some surgeries
        left out, which gives the intervals. So it must not change the tallies.
        """

    def further_metrics(
        self, labels: Sequence[Any], predictions: Sequence[Any]
    ) -> dict[str, float]:
        """Slow metrics from 0 to 1, which only `bench score --coco` asks for.

        `labels` and `predictions` have an entry for each surgery of a fold.
        """
        return {}

    def panels(self, tallies: Mapping[str, Any], task: Task) -> list[Panel]:
        """The charts of one fold for a method's page. `tallies` has each surgery's, by name."""
        return []

    def mistakes(self, labels: Any, prediction: Any, task: Task) -> Iterable[Mistake]:
        """The wrongly predicted keyframes of one surgery. `bench show` draws the worst."""
        if np.shape(labels) != np.shape(prediction):
            return
        gaps = np.abs(prediction - labels.astype(float)).reshape(len(labels), -1).sum(axis=1)
        for row in np.flatnonzero(gaps).tolist():
            true, given = (np.round(values[row] * 1.0, 3) for values in (labels, prediction))
            yield Mistake(row, float(gaps[row]), f"True: {true}. Predicted: {given}.")

    # Labels

    def check_labels(self, labels: Any, task: Task, keyframes: IntArray, size: Size) -> None:
        """Raises InputError if the labels cannot be scored, as when their shape is wrong."""
        check_array(labels, "biuf", self.shape(task, len(keyframes)), "its labels")
        finite(labels, keyframes, "its labels")

    def label_columns(self, task: Task, column: str) -> list[str]:
        """The titles of the columns that hold this task's labels in a label table.

        `column` is the task's name, or the title that `bench.toml` gives. A * in it stands for the
        name of each class.
        """
        if not task.classes:
            return [column]
        return [column.replace("*", name) if "*" in column else name for name in task.classes]

    def read_labels(
        self, table: "Table", columns: Sequence[int], task: Task
    ) -> tuple[Array, BoolArray]:
        """Reads the columns at these positions of a label table.

        It returns the labels, with a row for each row of the table, and booleans [rows] that say
        which rows have a label.
        """
        from surgboard.tasks.label_cells import read_numbers

        values, labelled = read_numbers(table, columns)
        return values.reshape(self.shape(task, len(table))), labelled

    def held(self, labels: Any) -> Labels:
        """Turns the labels that `surgboard.score` is given for one surgery into a `holder`."""
        values = numeric(labels, "its labels")
        return FrameLabels(np.arange(len(np.atleast_1d(values))), values)

    def instances(self, labels: Any, task: Task) -> IntArray:
        """How often each class is true in one surgery, [classes]. `labels` is a `holder`."""
        if not task.classes:
            return np.zeros(0, dtype=np.int64)
        return np.count_nonzero(labels.classes, axis=0)

    def relabelled(self, labels: Any, positions: IntArray, task: Task) -> Labels:
        """Translates the labels of another dataset's surgery into the classes of `task`.

        `labels` and the result are each a `holder`. For each class of the other dataset,
        `positions` gives its position in `task.classes`, or -1 if it has none.
        """
        return FrameLabels(labels.keyframes, moved_columns(labels.classes, positions, task))

    def digest(self, labels: Any, task: Task, size: Size) -> str:
        """A hash of one surgery's `holder`. Stored results become stale when it changes."""
        return digest(labels)

    # Predictions

    def shape(self, task: Task, keyframes: int) -> tuple[int, ...]:
        """The shape of one video's prediction, given the number of its keyframes."""
        return (keyframes, len(task.classes)) if task.classes else (keyframes,)

    def check(self, prediction: Any, task: Task, keyframes: IntArray, size: Size) -> Prediction:
        """Checks what `predict` returned for one video, and returns it in the form for `tally`.

        Raises InputError if it cannot be scored.
        """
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
        """Raises InputError for a fault that shows only in a whole fold's checked predictions."""

    def doubts(self, given: Any, checked: Any, task: Task, size: Size) -> list[str]:
        """Warnings for `bench check` about a prediction that can be scored, but looks wrong.

        `given` is what `predict` returned, and `checked` is what `check` made of it.
        """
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
        """The reverse of `to_arrays`. Each array is read from disk when it is looked up."""
        return arrays["values"]

    def segments(self, prediction: Any) -> IntArray | None:
        """Each keyframe's class for the timeline of `bench predict`, or None for no timeline."""
        return None

    # The baseline that sees no frames

    def prior(self, labels: Sequence[Any], sizes: Sequence[Size], task: Task) -> Prior:
        """Trains the baseline `class-prior` on the labels and frame size of each training video.

        It returns a function that takes a video's keyframes and size, and gives a prediction.
        """
        row = self.usual_row(np.concatenate(labels), task)
        return lambda keyframes, size: np.repeat([row], len(keyframes), axis=0)

    def usual_row(self, labels: Array, task: Task) -> Any:
        """What `prior` predicts for every keyframe, from the labels of all training keyframes."""
        return labels.mean(axis=0)

    # Files. Their readers take long to import, and most commands need none of them.

    def formats(self, task: Task) -> "Mapping[str, Format]":
        """Its formats of prediction files, by the name that `bench export --format` takes.

        The first is the default.
        """
        from surgboard.tasks.formats.numpy_files import ARRAYS
        from surgboard.tasks.formats.row_tables import ClassTable, NumberTable
        from surgboard.tasks.formats.table import table_format

        layout = ClassTable() if task.classes else NumberTable()
        return {"table": table_format(layout), "arrays": ARRAYS}

    @property
    def intake(self) -> "IntakeRules":
        """The rules that turn rows from files into predictions, and notice misread files."""
        from surgboard.tasks.formats.intake_rules import IntakeRules

        return IntakeRules()

    def ranking_metric(self, *wanted: str) -> str:
        """The first of the `wanted` metrics that can rank, or else the kind's default."""
        ranking = [name for name, metric in self.metrics.items() if metric.can_rank]
        return next(name for name in (*wanted, *ranking) if name in ranking)


def moved_columns(rows: Array, positions: IntArray, task: Task) -> Array:
    """Moves column i of `rows` to column `positions[i]`, or drops it if that is -1.

    The result is [rows, task's classes]. A column that receives nothing is all 0.
    """
    if rows.shape[1:] != positions.shape:
        raise InputError(f"the {task.name} classes differ, and its kind cannot join them by name.")
    moved = np.zeros((len(rows), len(task.classes)), dtype=rows.dtype)
    for column in np.flatnonzero(positions >= 0):
        moved[:, positions[column]] += rows[:, column]
    return moved


def check_kind(kind: TaskKind) -> None:
    """Raises InputError if a plugin's kind lacks a name or a metric that can rank."""
    name, metrics = getattr(kind, "name", None), getattr(kind, "metrics", None)
    if not isinstance(name, str) or not name:
        raise InputError(f'{type(kind).__name__} needs a name. Add name = "my-kind" to the class.')
    if not isinstance(metrics, Mapping) or not all(
        isinstance(metric, Metric) for metric in metrics.values()
    ):
        raise InputError(f"The kind {name} needs metrics: a dict from each name to its Metric.")
    if not any(metric.can_rank for metric in metrics.values()):
        raise InputError(f"The kind {name} needs a metric that can rank.")
