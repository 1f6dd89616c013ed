"""Which class a number or a position in a prediction file stands for."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from surgboard.arrays import Array, FloatArray, IntArray
from surgboard.errors import InputError, first_few, suggestion
from surgboard.files.account import option
from surgboard.tasks.classes import class_named
from surgboard.tasks.task import Task

NO_CLASS = "_"
"""In `--classes`, a position that stands for none of the task's classes, such as background."""
_NUMBERED_NAME = re.compile(r"(\d{1,9})=(.*)")


class OtherFirstNumber(InputError):
    """A class number lies just outside the range, as if the file counted from `first`."""

    def __init__(self, message: str, task: Task, first: int) -> None:
        super().__init__(message)
        self.task, self.first = task, first


@dataclass(frozen=True)
class ClassOrder:
    """Which class each number in a file stands for."""

    task: Task
    numbers: Sequence[int]
    """The numbers that the file gives the classes, rising."""
    positions: Sequence[int | None]
    """For each number, its position in `task.classes`, or None if it stands for no class."""
    is_stated: bool = False
    """Whether the user gave this order with `--classes`."""

    def labels(self, numbers: Array, place: str) -> IntArray:
        """From the file's class numbers to positions in `task.classes`."""
        distinct, rows = np.unique(numbers, return_inverse=True)
        positions = [self.position(number, place) for number in distinct.tolist()]
        return np.array(positions, dtype=np.int64)[rows]

    def position(self, number: int, place: str) -> int:
        found = self.positions[self.numbers.index(number)] if number in self.numbers else None
        if found is not None:
            return found
        first, last = self.numbers[0], self.numbers[-1]
        message = (
            f"{place}: {number} is no {self.task.name} class, whose ids run from {first} "
            f"({self._name(0)}) to {last} ({self._name(-1)})."
        )
        if number >= 0 and number in (first - 1, last + 1):
            raise OtherFirstNumber(message, self.task, first - 1 if number < first else first + 1)
        raise InputError(message)

    def scores(self, values: FloatArray, place: str) -> FloatArray:
        """From the file's columns to those of `task.classes`."""
        if values.shape[1] != len(self.positions):
            raise InputError(f"{place}: {self.wrong_count(values.shape[1])}")
        columns = [self.positions.index(at) for at in range(len(self.task.classes))]
        return values if columns == list(range(values.shape[1])) else values[:, columns]

    def wrong_count(self, count: int) -> str:
        hint = ""
        if count == len(self.positions) + 1 and not self.is_stated:
            hint = f" If one is for no class, list them all with --classes, and {NO_CLASS} for it."
        return (
            f"{count} {self.task.name} scores, expected {len(self.positions)}: one for each class "
            f"from {self._name(0)} to {self._name(-1)}.{hint}"
        )

    def described(self) -> str:
        named = (f"{number} {self._name(at)}" for at, number in enumerate(self.numbers))
        return f"{self.task.title} class order: {first_few(named, 25)}."

    def as_option(self, *, with_numbers: bool) -> str:
        names = [self._name(at) for at in range(len(self.numbers))]
        if with_numbers:
            names = [f"{number}={name}" for number, name in zip(self.numbers, names, strict=True)]
        text = io.StringIO()
        csv.writer(text, lineterminator="").writerow(names)
        return option("--classes", text.getvalue())

    def _name(self, at: int) -> str:
        position = self.positions[at]
        return NO_CLASS if position is None else self.task.classes[position]


@dataclass(frozen=True)
class StatedClasses:
    """What `--classes` says."""

    names: Sequence[str]
    numbers: Sequence[int] | None

    @classmethod
    def parse(cls, given: str | Sequence[str] | Mapping[int, str]) -> "StatedClasses":
        if isinstance(given, Mapping):
            given = [f"{number}={name}" for number, name in given.items()]
        elif isinstance(given, str):
            given = next(csv.reader([given.replace("\n", " ")], skipinitialspace=True), [])
        items = [str(item).strip() for item in given]
        numbered = [match for item in items if (match := _NUMBERED_NAME.fullmatch(item))]
        if not items or len(numbered) < len(items):
            return cls(items, None)
        names = dict(sorted((int(match[1]), match[2].strip()) for match in numbered))
        if len(names) < len(items):
            raise InputError("--classes gives one number to two classes. Give each its own number.")
        return cls(list(names.values()), list(names))

    def positions(self, task: Task) -> list[int | None]:
        return [class_named(task, name) for name in self.names]

    def misfit(self, task: Task) -> str | None:
        """Why they are not this task's classes; None if they are."""
        positions = self.positions(task)
        for name, position in zip(self.names, positions, strict=True):
            if position is None and name != NO_CLASS:
                return f"{name!r} is no {task.name} class. {suggestion(name, task.classes)}"
        for position, name in enumerate(task.classes):
            if positions.count(position) != 1:
                return f"it must name each {task.name} class once, and {name} is not named once."
        return None


def refuse_other_class_list(
    place: str, names: Sequence[str], orders: Iterable[ClassOrder | None]
) -> None:
    """Refuses predictions that come with a list of classes in another order than was read."""
    listed = StatedClasses(names, None)
    for order in orders:
        if not order or order.is_stated or listed.misfit(order.task):
            continue
        if (positions := listed.positions(order.task)) != list(order.positions):
            advice = ClassOrder(order.task, range(len(positions)), positions)
            raise InputError(
                f"{place} lists the classes in another order than the dataset's. If the "
                f"predictions follow it, add {advice.as_option(with_numbers=False)}. If "
                "not, ignore it."
            )
