"""Finding the columns of a table that hold a score for each class."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from surgboard.arrays import FloatArray
from surgboard.errors import InputError, first_few
from surgboard.files.account import option
from surgboard.files.names import whole_number, words
from surgboard.files.tables import Table, as_number
from surgboard.tasks.classes import class_named
from surgboard.tasks.formats.class_order import ClassOrder
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.task import Task

_NUMBERED = re.compile(r"(\D*)(\d{1,6})(\D*)")
_LIST = re.compile(r"(?:tensor|array)?[\[(]+([^\[\]()]*)[\])].*", re.DOTALL)


@dataclass(frozen=True)
class ScoreColumns:
    """Columns whose titles differ only by a class's name or number, or one column of lists."""

    task: Task
    columns: list[int]
    affix: str
    """What the titles share, with * for the class."""
    order: ClassOrder | None
    """None where the titles name the classes. The columns then follow `task.classes`."""

    def read(self, table: Table) -> FloatArray:
        if self.order and len(self.columns) == 1 < len(self.order.numbers):
            values = _read_lists(table, self.columns[0], self.order)
        else:
            values = np.column_stack([_read_scores(table, column) for column in self.columns])
        return self.order.scores(values, table.place) if self.order else values

    def is_one_hot(self, table: Table) -> bool:
        return bool(np.isin(self.read(table), (0, 1)).all())

    def as_option(self, table: Table) -> str:
        listed = ",".join(table.header[column] for column in self.columns)
        is_pattern = "*" in self.affix and self.affix != "*"
        return option("--column", f"scores={self.affix if is_pattern else listed}")


def _read_scores(table: Table, column: int) -> FloatArray:
    """A model's decisions may be written as True and False."""
    if len(table) and table.columns[column][0].strip().lower() in ("true", "false"):
        cells = np.char.lower(table.text(column))
        if np.isin(cells, ["true", "false"]).all():
            return (cells == "true").astype(np.float64)
    return table.numbers(column)


def find_score_columns(
    table: Table, free: Sequence[int], reading: Reading, possible: Sequence[str]
) -> tuple[list[ScoreColumns], list[str]]:
    """The complete sets among the `free` columns, and what is wrong with the incomplete ones."""
    tasks = [task for task in reading.dataset.tasks if task.name in possible]
    titled = [column for column in free if column not in table.untitled]
    complete, faults = _named(table, titled, tasks, reading)
    taken = {column for found in complete for column in found.columns}
    for affix, numbered in _by_number(table, [at for at in titled if at not in taken]).items():
        if set(words(affix)) & {"x", "y"} and not all(task.rules.has_rows for task in tasks):
            continue  # in a table of boxes, x1 and x2 are corners, not scores
        named = [task.name for task in tasks if task.name == reading.titles.task_in(affix)]
        counts = {task.name: len(reading.order(task).numbers) for task in tasks}
        fitting = [name for name in named or counts if counts[name] == len(numbered)]
        numbers = sorted(numbered)
        if fitting:
            task = reading.task(table.path, fitting)
            order = reading.order(task)
            from_zero, from_one = list(range(len(numbers))), list(range(1, len(numbers) + 1))
            if numbers in (sorted(task.ids), from_zero, from_one):
                order = ClassOrder(task, numbers, order.positions, order.is_stated)
                complete.append(ScoreColumns(task, [numbered[n] for n in numbers], affix, order))
                continue
        titles = reading.titles
        is_scores = titles.is_usual_for_scores(affix) or titles.suggests_model_output(affix)
        if is_scores and tasks and len(numbered) > 1:
            closest = min(named or counts, key=lambda name: abs(counts[name] - len(numbered)))
            faults.append(
                f"{len(numbered)} score columns for {counts[closest]} {closest} classes: "
                f"{first_few((table.header[numbered[n]] for n in numbers), 25)}."
            )
    for column in free:
        if column not in taken and (length := _list_length(table, column)) and tasks:
            fitting = [task.name for task in tasks if len(reading.order(task).numbers) == length]
            if fitting:
                order = reading.order(task := reading.task(table.path, fitting), first=0)
                complete.append(ScoreColumns(task, [column], table.header[column], order))
    return complete, faults


def _named(
    table: Table, free: Sequence[int], tasks: Sequence[Task], reading: Reading
) -> tuple[list[ScoreColumns], list[str]]:
    complete, faults = [], []
    for task in tasks:
        by_affix: dict[str, dict[int, int]] = {}
        for column in free:
            if match := next(_classes_in(table.header[column], task), None):
                affix, position = match
                if by_affix.setdefault(affix, {}).setdefault(position, column) != column:
                    title = table.header[column]
                    raise InputError(f"{table.place}: two columns are named {title}. Keep one.")
        for affix, columns in by_affix.items():
            if reading.titles.task_in(affix) not in (None, task.name):
                continue
            if missing := [name for at, name in enumerate(task.classes) if at not in columns]:
                if reading.titles.is_usual_for_scores(affix) or len(columns) > 1:
                    faults.append(
                        f"{len(columns)} score columns for {len(task.classes)} {task.name} "
                        f"classes. There is none for {first_few(missing)}."
                    )
            else:
                ordered = [columns[at] for at in range(len(task.classes))]
                complete.append(ScoreColumns(task, ordered, affix, None))
    # Phases and steps can share names, such as Idle: the task that uses more columns wins.
    kept = []
    for found in complete:
        used = set(found.columns)
        if any(used < set(other.columns) for other in complete):
            continue
        rivals = [other.task.name for other in complete if set(other.columns) == used]
        if found.task == reading.task(table.path, rivals):
            kept.append(found)
    return kept, faults


def _classes_in(title: str, task: Task) -> Iterator[tuple[str, int]]:
    """Each class that ends or starts the title, longest first, with the rest of the title."""
    cuts = [match.span() for match in re.finditer(r"[-_ :.(\[/]+", title)]
    cuts += [match.span() for match in re.finditer(":", title)]  # a class may begin with a bracket
    parts = [("*", title)]
    parts += [(f"{title[:end]}*", title[end:]) for _, end in cuts]
    parts += [(f"*{title[start:]}", title[:start]) for start, _ in cuts]
    for affix, name in sorted(parts, key=lambda part: -len(part[1])):
        if name and whole_number(name) is None and (found := class_named(task, name)) is not None:
            yield affix.lower(), found


def _by_number(table: Table, free: Sequence[int]) -> dict[str, dict[int, int]]:
    found: dict[str, dict[int, int]] = {}
    for column in free:
        if match := _NUMBERED.fullmatch(title := table.header[column]):
            numbered = found.setdefault(f"{match[1]}*{match[3]}".lower(), {})
            if numbered.setdefault(int(match[2]), column) != column:
                raise InputError(f"{table.place}: two columns are named {title}. Keep one.")
    return found


def _as_list(cell: str) -> list[float | None]:
    """From "[0.1, 0.9]" or "0.1 0.9"."""
    inner = match[1] if (match := _LIST.fullmatch(cell.strip())) else cell
    if not match and not re.search(r"[\s;]", cell.strip()):
        return []
    return [as_number(part) for part in re.split(r"[\s,;]+", inner.strip())]


def _list_length(table: Table, column: int) -> int:
    values = _as_list(table.columns[column][0]) if len(table) else []
    return len(values) if len(values) > 1 and None not in values else 0


def _read_lists(table: Table, column: int, order: ClassOrder) -> FloatArray:
    rows = [_as_list(cell) for cell in table.columns[column]]
    for row, values in enumerate(rows):
        if None in values or not values:
            raise table.fault(row, f"{table.header[column]} is not a list of finite numbers.")
        if len(values) != len(order.numbers):
            raise table.fault(row, order.wrong_count(len(values)))
    return np.array(rows, dtype=np.float64).reshape(len(rows), len(order.numbers))
