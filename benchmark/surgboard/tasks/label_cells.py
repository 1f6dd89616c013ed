"""Reading columns of a label table that hold numbers, or yes and no."""

from collections.abc import Callable, Sequence

import numpy as np

from surgboard.arrays import BoolArray, FloatArray
from surgboard.files.tables import Table, as_number
from surgboard.tasks.classes import MISSING, is_no_label

_PRESENT = {"1", "true", "yes", "y", "x", "wahr", "vrai"}
_ABSENT = {"0", "false", "no", "n", "falsch", "faux"}


def read_numbers(table: Table, columns: Sequence[int]) -> tuple[FloatArray, BoolArray]:
    """Values [rows, columns], and which rows have any. Negative numbers count as labels here."""

    def parse(cell: str) -> float | None:
        return np.nan if cell in MISSING else as_number(cell)

    values = np.column_stack([_parsed(table, column, parse, "a number") for column in columns])
    return _whole_rows(table, columns, values)


def read_presence(table: Table, columns: Sequence[int]) -> tuple[BoolArray, BoolArray]:
    """Booleans [rows, columns], and which rows have any label."""

    def parse(cell: str) -> float | None:
        return np.nan if is_no_label(cell) else presence(cell)

    values = np.column_stack([_parsed(table, column, parse, "0 or 1") for column in columns])
    if not (values == 0).any() and np.isnan(values).any() and not np.isnan(values).all():
        row = int(np.isnan(values).any(axis=1).argmax())
        raise table.fault(
            row,
            "a class is blank or negative, and the table has no 0. That may mean absent or not "
            "labelled, so write 0 where a class is absent.",
        )
    values, labelled = _whole_rows(table, columns, values)
    return values.astype(bool), labelled


def presence(cell: str) -> float | None:
    """1 or 0, from the ways in which people and spreadsheets write them."""
    if (number := as_number(cell)) in (0, 1):
        return number
    word = cell.casefold()
    return float(word in _PRESENT) if word in _PRESENT | _ABSENT else None


def _parsed(
    table: Table, column: int, parse: Callable[[str], float | None], expected: str
) -> FloatArray:
    cells = table.text(column)
    known = {cell: parse(cell) for cell in dict.fromkeys(cells)}
    for cell, value in known.items():
        if value is None:
            fault = f"{table.header[column]} is {cell!r}, expected {expected}."
            raise table.fault(cells.index(cell), fault)
    return np.array([known[cell] for cell in cells], dtype=np.float64)


def _whole_rows(
    table: Table, columns: Sequence[int], values: FloatArray
) -> tuple[FloatArray, BoolArray]:
    """A row has a label in every column or in none."""
    missing = np.isnan(values)
    if len(partial := np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))):
        title = table.header[columns[int(missing[partial[0]].argmax())]]
        raise table.fault(
            int(partial[0]),
            f"{title} has no label, and other classes have. Fill it in, or leave them all blank.",
        )
    return np.where(missing, 0, values), np.asarray(~missing.any(axis=1))
