"""A table of text cells, and its columns as numbers, frames or times."""

import contextlib
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from surgboard.arrays import FloatArray, IntArray
from surgboard.errors import InputError
from surgboard.files.names import frame_number

_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    path: Path
    sheet: str | None
    header: list[str]
    """The title of each column. One with no title is called by its position, from 1."""
    has_header: bool
    columns: list[Sequence[str]]
    lines: Sequence[int]
    untitled: frozenset[int] = frozenset()

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def place(self) -> str:
        return f"{self.path}, sheet {self.sheet}" if self.sheet else str(self.path)

    def rows(self, chosen: Sequence[int]) -> "Table":
        columns: list[Sequence[str]] = [[cells[row] for row in chosen] for cells in self.columns]
        return replace(self, columns=columns, lines=[self.lines[row] for row in chosen])

    def values(self, column: int) -> set[str]:
        """The different things that a column holds."""
        return {cell.strip() for cell in set(self.columns[column])} - {""}

    def groups(self, column: int) -> dict[str, list[int]]:
        """The rows that have each value of a column."""
        groups: dict[str, list[int]] = {}
        for row, cell in enumerate(self.text(column)):
            groups.setdefault(cell, []).append(row)
        return groups

    def text(self, column: int) -> list[str]:
        return list(map(str.strip, self.columns[column]))

    def numbers(self, column: int) -> FloatArray:
        return self._decimals(column, as_number, "a finite number")

    def frames(self, column: int) -> IntArray:
        cells = self.columns[column]
        if all(cells) and "".join(cells).isdecimal() and max(map(len, cells)) < 16:
            return np.array(cells, dtype=np.int64)
        return self._parsed(column, frame_number, "a frame number, in plain digits", np.int64)

    def seconds(self, column: int) -> FloatArray:
        return self._decimals(column, as_seconds, "seconds, m:ss or h:mm:ss")

    def fault(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.place}, line {self.lines[row]}: {problem}")

    def _decimals(
        self, column: int, parse: Callable[[str], float | None], expected: str
    ) -> FloatArray:
        cells, values = self.columns[column], np.array([np.nan])
        with contextlib.suppress(ValueError):  # nearly always they are plain, and this is quick
            values = np.array(cells, dtype=np.float64)
        if not np.isfinite(values).all():
            values = self._parsed(column, parse, expected, np.float64)
        # Among whole numbers in the hundreds, 1,050 and 1.050 are more likely a thousand than one.
        rows = np.flatnonzero(values != np.round(values)).tolist()
        grouped = (values[row] < 30 and _GROUPED.fullmatch(cells[row].strip()) for row in rows)
        if rows and values.max() >= 100 and all(grouped):
            raise self.fault(
                rows[0], f"{cells[rows[0]]} may have a thousands mark. Write numbers without one."
            )
        return values

    def _parsed(
        self, column: int, parse: Callable[[str], float | None], expected: str, dtype: type
    ) -> np.ndarray:
        cells = self.text(column)
        values = [parse(cell) for cell in cells]
        if None in values:
            row = values.index(None)
            raise self.fault(row, f"{self.header[column]} is {cells[row]!r}, expected {expected}.")
        return np.array(values, dtype=dtype)


def as_number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def as_seconds(cell: str) -> float | None:
    if not (clock := _CLOCK.fullmatch(cell)):
        return as_number(cell)
    return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
