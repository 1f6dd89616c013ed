"""Finding the column of a table that holds a predicted label on each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import InputError, Unrecognised
from surgboard.files.account import option
from surgboard.files.columns import Columns
from surgboard.files.names import whole_number
from surgboard.files.tables import Table
from surgboard.tasks.classes import class_index, class_named, no_such_class
from surgboard.tasks.formats.class_order import ClassOrder
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.task import USUAL_KINDS, Task


@dataclass(frozen=True)
class LabelColumn:
    task: Task
    column: int
    order: ClassOrder | None
    """None where the labels are names."""

    def read(self, table: Table) -> IntArray:
        cells, known = table.text(self.column), {}
        for cell in dict.fromkeys(cells):
            number = whole_number(cell)
            if self.order and number is not None:
                place = f"{table.place}, line {table.lines[cells.index(cell)]}"
                known[cell] = self.order.position(number, place)
            elif (position := class_named(self.task, cell)) is not None:
                known[cell] = position
            else:
                raise table.fault(cells.index(cell), no_such_class(self.task, cell))
        return np.array([known[cell] for cell in cells], dtype=np.int64)


def find_label_columns(
    columns: Columns, reading: Reading, possible: Sequence[str]
) -> list[LabelColumn]:
    table = columns.table
    free = [at for at in columns.unused() if at not in table.untitled or not table.has_header]
    task_of = [reading.titles.task_in(title) for title in table.header]
    named_as_labels = [at for at in free if reading.titles.names_label(table.header[at])]
    # The clearest titles come first: "pred", then "phase", then "label".
    found = (
        [at for at in free if reading.titles.names_prediction(table.header[at])]
        or [at for at in named_as_labels if task_of[at] in possible]
        or [at for at in named_as_labels if not task_of[at]]
    )
    if not found and len(free) == 1 and not reading.titles.names_truth(table.header[free[0]]):
        tasks = [task for task in reading.dataset.tasks if task.name in possible]
        has_classes = any(holds_classes(table, free[0], task) for task in tasks)
        found = free if has_classes or not table.has_header else []
    if not found:
        raise Unrecognised(
            f"{table.place}: cannot tell which of its columns is the prediction. {columns.seen()} "
            "Name a column of labels with --column prediction=NAME, or those with a score for each "
            "class with --column 'scores=NAME*'. A column's position, from 1, serves as its name."
        )
    found = [_by_name_if_possible(columns, reading, possible, at) for at in found]
    # Beside `prediction`, a column named after a task holds the truth, and so tells the task.
    titled_tasks = {task_of[at] for at in named_as_labels}
    likely = [task for task in possible if task in titled_tasks] or possible
    return [label_column(columns, reading, likely, at, task_of[at] or "") for at in found]


def _by_name_if_possible(
    columns: Columns, reading: Reading, possible: Sequence[str], column: int
) -> int:
    """Prefers a column `name` that spells out this column's numbers: names cannot be misread."""
    tasks = [task for task in reading.dataset.tasks if task.name in possible]
    for other in columns.unused():
        is_name = columns.table.header[other].lower() == "name"
        has_classes = is_name and any(holds_classes(columns.table, other, task) for task in tasks)
        if has_classes and columns.say_the_same(column, other):
            columns.take("class number", column)
            return other
    return column


def label_column(
    columns: Columns, reading: Reading, possible: Sequence[str], column: int, role: str
) -> LabelColumn:
    table = columns.table
    cells = table.values(column)
    has_numbers = any(whole_number(cell) is not None for cell in cells)
    possible = taking_labels(reading, possible) or possible
    tasks = [task for task in reading.dataset.tasks if task.name in possible]
    named = [task.name for task in tasks if not has_numbers and holds_classes(table, column, task)]
    is_task = role in reading.dataset.task_names or role in USUAL_KINDS
    task = reading.dataset.task(role) if is_task else reading.task(table.path, named or possible)
    if task.name not in taking_labels(reading, [task.name]):
        raise InputError(
            f"{table.place}: {columns.title(column)} gives one label for each row, and "
            f"{task.name} needs a score for each class. Name their columns with "
            "--column 'scores=NAME*'."
        )
    order = reading.order(task)
    # Steps may be named "1", "1.5" and "2". Those are names, whatever their positions are.
    are_names = cells <= set(task.classes) and task.classes != tuple(map(str, task.ids))
    are_numbers = has_numbers and (order.is_stated or not are_names)
    return LabelColumn(task, column, order if are_numbers else None)


def one_for_each_task(
    columns: Columns, reading: Reading, found: list[LabelColumn]
) -> list[LabelColumn]:
    """Keeps one column for each task. Refuses two for the same task unless they agree."""
    kept: dict[Task, LabelColumn] = {}
    for labels in found:
        other = kept.setdefault(labels.task, labels)
        if other is not labels and columns.say_the_same(other.column, labels.column):
            is_pair = (other.order is None) != (labels.order is None)  # names beside their numbers
            if is_pair or columns.table.text(other.column) == columns.table.text(labels.column):
                kept[labels.task] = other if other.order is None else labels
                continue
        if other is not labels:
            raise InputError(which_of_two(columns, reading, other.column, labels.column))
    return list(kept.values())


def which_of_two(columns: Columns, reading: Reading, first: int, second: int) -> str:
    """The message for two columns that could each be the prediction."""
    table = columns.table
    outputs = [
        at for at in (first, second) if reading.titles.suggests_model_output(table.header[at])
    ]
    name = table.header[outputs[0]] if len(outputs) == 1 else "NAME"
    both = f"{columns.title(first)} and {columns.title(second)}"
    return (
        f"{table.place}: cannot tell which of {both} is the prediction, and true labels must not "
        f"be scored. {columns.seen()} Say which with {option('--column', f'prediction={name}')}, "
        "or leave the other out with --ignore."
    )


def holds_classes(table: Table, column: int, task: Task) -> bool:
    cells = table.values(column)
    return bool(cells) and all(class_index(task, cell) is not None for cell in cells)


def taking_labels(reading: Reading, tasks: Sequence[str]) -> list[str]:
    return [name for name in tasks if reading.dataset.task(name).rules.intake.takes_labels]
