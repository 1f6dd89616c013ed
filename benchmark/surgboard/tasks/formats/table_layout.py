"""The columns in which a table holds one kind's predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from surgboard.arrays import Array, IntArray
from surgboard.files.columns import Columns, Roles
from surgboard.tasks.formats.class_order import ClassOrder
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.kind import Prediction
from surgboard.tasks.task import Task


@dataclass(frozen=True)
class Content:
    """One task's part of a table."""

    task: Task
    rows: Callable[[IntArray | None], Any]
    """Its rows, given their frame numbers if the table has any."""
    order: ClassOrder | None = None
    label_column: int | None = None
    """The column that it was read from, if that is a single one."""


class TableLayout(ABC):
    roles: Roles = MappingProxyType({})
    """What `--column` can name, beyond the video, the frame and the prediction."""
    needs_frames = False
    turn = 1
    """Layouts with a lower turn are tried first, since they are easier to recognise."""

    @abstractmethod
    def read(
        self,
        columns: Columns,
        reading: Reading,
        possible: Sequence[str],
        surgeries: Sequence[str],
        *,
        last: bool,
    ) -> list[Content]:
        """Each task's part of the table, or an empty list if the table is in another layout.

        The layout that is tried `last` raises an error that says what is wrong instead.
        """

    @abstractmethod
    def header(self, task: Task, example: Prediction | None) -> list[str]:
        """The columns after the video and the frame. A template has no example."""

    @abstractmethod
    def cells(self, task: Task, keyframes: IntArray, prediction: Prediction) -> Iterator[list[Any]]:
        """Each row, from its frame number on."""


def score_titles(task: Task) -> list[str]:
    return [f"{task.name}:{name}" for name in task.classes]


def side_by_side(*parts: Array) -> Iterator[list[Any]]:
    return iter(np.column_stack([part.astype(object) for part in parts]).tolist())
