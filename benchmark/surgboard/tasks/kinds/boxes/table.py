"""Boxes as a table, with a row for each."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from surgboard.arrays import FloatArray, IntArray
from surgboard.errors import InputError, Unrecognised
from surgboard.files.account import option
from surgboard.files.columns import Columns
from surgboard.files.names import words
from surgboard.files.tables import as_number
from surgboard.tasks.formats.label_columns import LabelColumn
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.formats.score_columns import ScoreColumns
from surgboard.tasks.formats.table_contents import find_contents
from surgboard.tasks.formats.table_layout import Content, TableLayout, score_titles, side_by_side
from surgboard.tasks.kinds.boxes.boxes import Boxes, corners
from surgboard.tasks.task import Task

CORNERS = ("x1", "y1", "x2", "y2")
_CORNER_AND_SIZE = ("x", "y", "width", "height")
_CENTRE_AND_SIZE = ("cx", "cy", "width", "height")
BOX_ROLES = {
    "score": ("score", "confidence", "conf"),
    "x1": ("x1", "xmin"),
    "y1": ("y1", "ymin"),
    "x2": ("x2", "xmax"),
    "y2": ("y2", "ymax"),
    "x": ("x",),
    "y": ("y",),
    "cx": ("cx", "x center", "x centre"),
    "cy": ("cy", "y center", "y centre"),
    "width": ("width", "w"),
    "height": ("height", "h"),
}
_TURNS = {"rotation", "rot", "angle", "theta", "orientation", "degrees"}


class BoxTable(TableLayout):
    roles = BOX_ROLES
    needs_frames = True

    def read(
        self,
        columns: Columns,
        reading: Reading,
        possible: Sequence[str],
        surgeries: Sequence[str],
        *,
        last: bool,
    ) -> list[Content]:
        xyxy = _read_corners(columns, reading)
        if xyxy is None and last:
            raise Unrecognised(
                f"{columns.table.place}: it has no columns for a box's corners, such as "
                f"{', '.join(CORNERS)}. {columns.seen()}"
            )
        if xyxy is None:
            return []
        found = find_contents(columns, reading, possible, surgeries)
        return [_content(columns, xyxy, prediction) for prediction in found]

    def header(self, task: Task, example: Boxes | None) -> list[str]:
        has_labels = example is not None and example.labels is not None
        return [*CORNERS, *([task.name, "score"] if has_labels else score_titles(task))]

    def cells(self, task: Task, keyframes: IntArray, prediction: Boxes) -> Iterator[list[Any]]:
        if prediction.labels is None:
            return side_by_side(prediction.frame, prediction.xyxy, prediction.scores)
        names = np.array(task.classes, dtype=object)[prediction.labels]
        return side_by_side(prediction.frame, prediction.xyxy, names, prediction.scores)


def _content(columns: Columns, xyxy: FloatArray, found: ScoreColumns | LabelColumn) -> Content:
    is_labels = isinstance(found, LabelColumn)

    def rows(frames: IntArray | None) -> Boxes:
        assert frames is not None
        values = found.read(columns.table)
        if is_labels:
            return Boxes(frames, xyxy, _read_confidence(columns), values.astype(np.int64))
        return Boxes(frames, xyxy, values.astype(np.float64))

    column = found.column if isinstance(found, LabelColumn) else None
    return Content(found.task, rows, found.order, column)


def _read_corners(columns: Columns, reading: Reading) -> FloatArray | None:
    table = columns.table
    for roles in (CORNERS, _CENTRE_AND_SIZE, _CORNER_AND_SIZE):
        if columns.find(roles[0], similar=False) is None:
            continue
        found = [columns.find(role, similar=False) for role in roles]
        if None in found:
            if sum(column is not None for column in found) == 1 and roles[0] not in columns.stated:
                del columns.taken[roles[0]]
                continue
            role = roles[found.index(None)]
            raise InputError(
                f"{table.place}: no column is named {role}. {columns.seen()} Name it with "
                f"--column {role}=NAME."
            )
        values = np.column_stack([table.numbers(at) for at in found if at is not None])
        _refuse_rotation(columns)
        _refuse_second_box(columns, reading, roles)
        columns.find("score", similar=False)
        if roles == _CENTRE_AND_SIZE:
            values[:, :2] -= values[:, 2:] / 2
        return values if roles == CORNERS else corners(values)
    return None


def _refuse_second_box(columns: Columns, reading: Reading, roles: tuple[str, ...]) -> None:
    """Refuses a table with two sets of corners, such as x1 and det_x1. One may be the truth."""
    header, found = columns.table.header, {}
    free = [at for at in columns.unused() if not reading.titles.names_truth(header[at])]
    for role in set(roles) - columns.stated:
        first_title = header[columns.taken[role][0]].lower()
        for title in (header[at] for at in free):
            if first_title in re.split(r"[^a-z0-9]+", title.lower()):
                found[role] = title
    if len(found) == len(roles):
        advice = " ".join(option("--column", f"{role}={found[role]}") for role in roles)
        raise InputError(
            f"{columns.table.place}: it has two boxes on each row, and true boxes must not be "
            f"scored. {columns.seen()} If the model's are the second, add {advice}, and name its "
            "label and score in the same way."
        )


def _refuse_rotation(columns: Columns) -> None:
    for column in columns.unused():
        title = columns.table.header[column]
        if _TURNS & set(words(title)) and any(map(as_number, columns.table.values(column))):
            raise InputError(
                f"{columns.table.place}: its boxes have a {title}, and the protocol scores upright "
                f"boxes. Give the upright box around each. If these already are, add "
                f"{option('--ignore', title)}."
            )


def _read_confidence(columns: Columns) -> FloatArray:
    if "score" not in columns.taken:
        raise InputError(
            f"{columns.table.place}: a box with a label needs a score. {columns.seen()} Name its "
            "column with --column score=NAME."
        )
    return columns.table.numbers(columns.taken["score"][0])
