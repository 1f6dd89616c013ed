"""Reading a column of labels, written as class names or as the dataset's class numbers."""

import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import suggestion
from surgboard.files.names import folded, whole_number
from surgboard.files.tables import Table
from surgboard.tasks import Task


def class_index(task: Task, cell: str) -> int | None:
    if cell in task.classes:
        return task.classes.index(cell)
    if (number := whole_number(cell)) is not None:
        return task.ids.index(number) if number in task.ids else None
    found = [index for index, name in enumerate(task.classes) if folded(name) == folded(cell)]
    return found[0] if len(found) == 1 and not cell.startswith("-") else None


def read_classes(
    table: Table, column: int, task: Task, aliases: dict[str, str] | None = None
) -> IntArray:
    """Each row's position in `task.classes`. `aliases` maps folded spellings to class names."""
    cells = table.text(column)
    known = {}
    for cell in dict.fromkeys(cells):
        known[cell] = class_index(task, (aliases or {}).get(folded(cell), cell))
        if known[cell] is None:
            numbered = f"Classes are numbered {min(task.ids)} to {max(task.ids)}."
            hint = suggestion(cell, task.classes) if whole_number(cell) is None else numbered
            raise table.fault(cells.index(cell), f"{cell!r} is no {task.name} class. {hint}")
    return np.array([known[cell] for cell in cells], dtype=np.int64)
