"""Predictions as a table, for a whole fold or for the one video that the file is named after."""

import re
from pathlib import Path

import numpy as np

from surgboard.arrays import FloatArray
from surgboard.datasets.dataset import Dataset
from surgboard.errors import InputError, first_few
from surgboard.files.classes import class_index, read_classes
from surgboard.files.names import SurgeryNames
from surgboard.files.tables import FRAME, VIDEO, Table, read_table
from surgboard.files.text import TABLE_LIMIT, check_size
from surgboard.predictions.parsed import (
    FrameRows,
    Hints,
    Parsed,
    chosen_task,
    corners,
    refuse_proposals,
    split_rows,
)
from surgboard.tasks import BOX_TASKS, FRAME_TASKS, Boxes, Task

CORNERS = ("x1", "y1", "x2", "y2")
_BOX_COLUMNS = (CORNERS, ("xmin", "ymin", "xmax", "ymax"), ("x", "y", "width", "height"))
_PREDICTED = ("prediction", "predicted", "pred", "predicted label", "predicted class", "y pred")
_SCORE = ("score", "confidence")
_NUMBERED = re.compile(r"(?:(?:prob|score|class|phase|step)s?[-_ :.]+)*\d+", re.IGNORECASE)
_PROPOSAL_ROW = re.compile(rb"(\xef\xbb\xbf)?CASE\d{3}(,[-\d.e]+){13}\s")


def read_prediction_table(path: Path, dataset: Dataset, hints: Hints) -> list[Parsed]:
    check_size(path, TABLE_LIMIT)
    with path.open("rb") as file:
        if _PROPOSAL_ROW.match(file.read(1000)):
            raise refuse_proposals(path)
    table = read_table(path, FRAME, bare=("frame", "label"))
    names, frames = _surgeries(table, dataset), table.frames(table.require(*FRAME))
    xyxy = _corners(table)
    possible = FRAME_TASKS if xyxy is None else BOX_TASKS
    found: dict[Task, FrameRows | Boxes] = {}
    for task, columns in _score_columns(table, dataset, hints, possible).items():
        scores = np.column_stack([table.numbers(column) for column in columns])
        found[task] = FrameRows(frames, scores) if xyxy is None else Boxes(frames, xyxy, scores)
    for task, column in ({} if found else _label_columns(table, dataset, hints, possible)).items():
        labels = read_classes(table, column, task)
        if xyxy is None:
            found[task] = FrameRows(frames, labels)
        else:
            confidence = table.numbers(table.require(*_SCORE))
            found[task] = Boxes(frames, xyxy, confidence, labels)
    return [split_rows(path, dataset, task, names, rows) for task, rows in found.items()]


def _surgeries(table: Table, dataset: Dataset) -> list[str]:
    if (column := table.find(*VIDEO)) is not None:
        return table.text(column)
    name = SurgeryNames(dataset.by_name).in_file_name(table.path.stem)
    if name is None:
        raise InputError(
            f"{table.path} has no Video column, and is not named after a surgery "
            f"({first_few(dataset.by_name)})."
        )
    return [name] * len(table)


def _corners(table: Table) -> FloatArray | None:
    for names in _BOX_COLUMNS:
        if table.find(names[0]) is not None:
            values = np.column_stack([table.numbers(table.require(name)) for name in names])
            return corners(values) if names[0] == "x" else values
    return None


def _score_columns(
    table: Table, dataset: Dataset, hints: Hints, possible: tuple[str, ...]
) -> dict[Task, list[int]]:
    """Columns headed by class names, or by class numbers, in the order of `task.classes`."""
    matches = {of: _class_columns(table, of) for of in dataset.tasks if of.name in possible}
    claimed = {task: set(columns.values()) for task, columns in matches.items() if columns}
    # Phases 0 to 10 are among steps 0 to 20, and both have an Idle: the wider reading wins.
    tasks = [task for task, own in claimed.items() if not any(own < of for of in claimed.values())]
    if len(tasks) > 1 and claimed[tasks[0]] == claimed[tasks[1]]:
        whole = [task.name for task in tasks if len(matches[task]) == len(task.classes)]
        tasks = [chosen_task(table.path, dataset, hints, whole or [tasks[0].name])]
    used = {column for task in tasks for column in claimed[task]}
    titles = (title for at, title in enumerate(table.header) if at not in used)
    surplus = [title for title in titles if _NUMBERED.fullmatch(title)]
    for task in tasks:
        missing = [name for at, name in enumerate(task.classes) if at not in matches[task]]
        if missing or surplus:
            fault = f"none for {first_few(missing)}" if missing else f"no class {surplus[0]}"
            raise InputError(
                f"{table.path}: {len(matches[task]) + len(surplus)} score columns for "
                f"{len(task.classes)} {task.name} classes. There is {fault}."
            )
    return {task: [matches[task][at] for at in range(len(task.classes))] for task in tasks}


def _class_columns(table: Table, task: Task) -> dict[int, int]:
    columns: dict[int, int] = {}
    prefix = re.compile(rf"^(?:(?:prob|score|class|{task.name})s?[-_ :.]+)+", re.IGNORECASE)
    for column, title in enumerate(table.header):
        index = class_index(task, title)
        index = class_index(task, prefix.sub("", title)) if index is None else index
        if index is not None and columns.setdefault(index, column) != column:
            raise InputError(f"{table.path}: two columns are named {title}. Keep one.")
    return columns


def _label_columns(
    table: Table, dataset: Dataset, hints: Hints, possible: tuple[str, ...]
) -> dict[Task, int]:
    """The column of predicted labels, which must never be mistaken for one of true labels."""
    own = {name: at for name in possible if (at := table.find(name)) is not None}
    named = [at for name in _PREDICTED if (at := table.find(name)) is not None]
    general = table.find("label", "class")
    if len(named) == 1:
        return {chosen_task(table.path, dataset, hints, list(own) or possible): named[0]}
    chosen = {dataset.task(name): at for name, at in own.items()}
    if not chosen and general is not None:
        chosen = {chosen_task(table.path, dataset, hints, possible): general}
    if chosen and not any(_has_other_labels(table, task, set(chosen.values())) for task in chosen):
        return chosen
    raise InputError(
        f"{table.path}: cannot tell which of {first_few(table.header, 12)} is the prediction. "
        "Give one score column for each class, or name the column of labels prediction."
    )


def _has_other_labels(table: Table, task: Task, taken: set[int]) -> bool:
    known = [VIDEO, FRAME, *([name] for names in _BOX_COLUMNS for name in names), _SCORE, ["fold"]]
    others = set(range(len(table.header))) - taken - {table.find(*names) for names in known}
    cells = (set(table.text(column)) - {""} for column in others)
    return any(of and all(class_index(task, cell) is not None for cell in of) for of in cells)
