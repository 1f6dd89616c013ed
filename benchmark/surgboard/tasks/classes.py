"""Reading a column of labels, written as class names or as numbers."""

import re
from collections.abc import Mapping

import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import suggestion
from surgboard.files.names import folded, spelling, whole_number
from surgboard.files.tables import Table
from surgboard.tasks.task import Task

NO_LABEL = -1
MISSING = ("", "nan", "NaN", "#N/A")
_NEGATIVE = re.compile(r"[-−]\d+([.,]0+)?")


def class_named(task: Task, name: str) -> int | None:
    """The position of the class with this name, or None.

    The exact name is tried first, then looser spellings. A spelling that fits two classes is None.
    """
    if name in task.classes:
        return task.classes.index(name)
    if is_no_label(name):
        return None
    for key in (spelling, _without_punctuation):
        found = [at for at, known in enumerate(task.classes) if key(known) == key(name)]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _without_punctuation(name: str) -> tuple[str, list[str]]:
    """Keeps the numbers apart, so "1° knot" equals "1 knot", but "Step 1.2" is not "Step 12"."""
    return folded(name), re.findall(r"\d+", name)


def class_index(task: Task, cell: str) -> int | None:
    """The position of the class that a cell gives by its name or by its id, or None."""
    if cell not in task.classes and (number := whole_number(cell)) is not None:
        return task.ids.index(number) if number in task.ids else None
    return class_named(task, cell)


def is_no_label(cell: str) -> bool:
    """A blank, a negative number such as -1, or what a program writes for a missing value."""
    return cell in MISSING or bool(_NEGATIVE.fullmatch(cell))


def read_classes(
    table: Table, column: int, task: Task, aliases: Mapping[str, str] | None = None
) -> IntArray:
    """Each row's position in `task.classes`, or NO_LABEL.

    `aliases` gives the class for other spellings. Its keys must have passed through `folded`.
    """
    cells, known = table.text(column), {}
    for cell in dict.fromkeys(cells):
        position = class_index(task, (aliases or {}).get(folded(cell), cell))
        if position is None and not is_no_label(cell):
            raise table.fault(cells.index(cell), no_such_class(task, cell))
        known[cell] = NO_LABEL if position is None else position
    return np.array([known[cell] for cell in cells], dtype=np.int64)


def no_such_class(task: Task, cell: str) -> str:
    numbered = f"Classes are numbered {min(task.ids)} to {max(task.ids)}."
    is_number = whole_number(cell) is not None or is_no_label(cell)
    hint = numbered if is_number else suggestion(cell, task.classes)
    return f"{cell!r} is no {task.name} class. {hint}"
