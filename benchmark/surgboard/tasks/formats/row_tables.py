"""The layouts of tables that have a row for each keyframe."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import InputError, Unrecognised, first_few
from surgboard.files.account import option
from surgboard.files.columns import Columns
from surgboard.tasks.formats.label_columns import LabelColumn, which_of_two
from surgboard.tasks.formats.parsed import FrameRows
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.formats.table_contents import find_contents
from surgboard.tasks.formats.table_layout import Content, TableLayout, score_titles, side_by_side
from surgboard.tasks.kind import Prediction
from surgboard.tasks.task import Task


class ClassTable(TableLayout):
    """A column of scores for each class, or one column of labels."""

    turn = 3

    def read(
        self,
        columns: Columns,
        reading: Reading,
        possible: Sequence[str],
        surgeries: Sequence[str],
        *,
        last: bool,
    ) -> list[Content]:
        return [
            Content(
                found.task,
                partial(FrameRows, values=found.read(columns.table)),
                found.order,
                found.column if isinstance(found, LabelColumn) else None,
            )
            for found in find_contents(columns, reading, possible, surgeries)
        ]

    def header(self, task: Task, example: Prediction | None) -> list[str]:
        return [task.name] if example is not None and example.ndim == 1 else score_titles(task)

    def cells(self, task: Task, keyframes: IntArray, prediction: Prediction) -> Iterator[list[Any]]:
        names = np.array(task.classes, dtype=object)
        return side_by_side(keyframes, names[prediction] if prediction.ndim == 1 else prediction)


class NumberTable(TableLayout):
    """For a task that has no classes: a column for each number of a row, which is mostly one."""

    turn = 2

    def read(
        self,
        columns: Columns,
        reading: Reading,
        possible: Sequence[str],
        surgeries: Sequence[str],
        *,
        last: bool,
    ) -> list[Content]:
        if wide := [found for name in possible if (found := self._wide(columns, reading, name))]:
            return wide
        table, titles = columns.table, reading.titles
        stated = [role for role in possible if role in columns.taken]
        free = [at for at in columns.unused() if not titles.names_truth(table.header[at])]
        named = [at for at in free if titles.task_in(table.header[at]) in possible]
        is_asked_for = last or reading.is_named_for(table.path, possible)
        if not stated and not is_asked_for and not (named and named == free):
            return []
        if stated:
            chosen = {role: columns.taken[role][0] for role in stated}
        elif "prediction" in columns.taken:
            chosen = {reading.task(table.path, possible).name: columns.taken["prediction"][0]}
        else:
            chosen = self._found(columns, reading, possible, free)
            for name, column in chosen.items():
                columns.take(name, column)
        for name in chosen:
            if len(expected := self.header(reading.dataset.task(name), None)) > 1:
                raise InputError(
                    f"{table.place}: {name} needs the columns {first_few(expected)}. "
                    f"{columns.seen()}"
                )
        return [
            Content(
                reading.dataset.task(name), partial(FrameRows, values=table.numbers(at)), None, at
            )
            for name, at in chosen.items()
        ]

    def _wide(self, columns: Columns, reading: Reading, name: str) -> Content | None:
        """Rows of several numbers are read only under the titles that the template has."""
        table, task = columns.table, reading.dataset.task(name)
        titles = self.header(task, None)
        if len(titles) == 1 or not set(titles) <= set(table.header):
            return None
        found = [table.header.index(title) for title in titles]
        columns.take(name, *found)
        values = np.column_stack([table.numbers(column) for column in found])
        shaped = values.reshape(task.rules.shape(task, len(table)))
        return Content(task, partial(FrameRows, values=shaped))

    def _found(
        self, columns: Columns, reading: Reading, possible: Sequence[str], free: list[int]
    ) -> dict[str, int]:
        """Each task's column. Beside a title such as "pred", the task's name marks the truth."""
        header, titles = columns.table.header, reading.titles
        other_tasks = set(reading.dataset.task_names) - set(possible)
        candidates = [at for at in free if titles.task_in(header[at]) not in other_tasks]
        found = [at for at in candidates if titles.mentions_prediction(header[at])]
        all_name_tasks = all(titles.task_in(header[at]) in possible for at in candidates)
        if not found and (len(candidates) == 1 or all_name_tasks):
            found = candidates
        if not found:
            fault = InputError if candidates else Unrecognised
            raise fault(
                f"{columns.table.place}: cannot tell which of its columns is the prediction. "
                f"{columns.seen()} Name it with {option('--column', 'prediction=NAME')}."
            )
        chosen: dict[str, int] = {}
        for column in found:
            name = titles.task_in(header[column])
            if name is None or name not in possible:
                name = reading.task(columns.table.path, possible).name
            if chosen.setdefault(name, column) != column:
                raise InputError(which_of_two(columns, reading, chosen[name], column))
        return chosen

    def header(self, task: Task, example: Prediction | None) -> list[str]:
        width = math.prod(task.rules.shape(task, 1))
        return [task.name] if width == 1 else [f"{task.name}:{at}" for at in range(width)]

    def cells(self, task: Task, keyframes: IntArray, prediction: Prediction) -> Iterator[list[Any]]:
        width = len(self.header(task, None))
        return side_by_side(keyframes, prediction.reshape(len(keyframes), width))
