"""Tables as people save them: any usual delimiter or a workbook, with titles and empty rows."""

import contextlib
import csv
import datetime
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surgboard.arrays import FloatArray, IntArray
from surgboard.errors import InputError, first_few
from surgboard.files.names import folded, frame_number
from surgboard.files.text import TABLE_LIMIT, WORKBOOK_LIMIT, check_size, read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".txt", *WORKBOOKS)
VIDEO = ("video", "surgery", "case", "video name", "video id")
FRAME = ("frame", "frame number", "frame id", "frame num", "keyframe", "image", "file name")

_DELIMITERS = "\t;,| "
_HEADER_WITHIN = 30
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
_BARE_FRAME = re.compile(r"\d[\d.,eE+]*|\S*\d\.[a-z]{3,4}")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
Row = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    columns: list[Sequence[str]]
    lines: Sequence[int]

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has."""
        for name in names:
            found = [at for at, title in enumerate(self.header) if folded(title) == folded(name)]
            if len(found) > 1:
                raise InputError(f"{self.path}: two columns are named {name}. Keep one.")
            if found:
                return found[0]
        return None

    def require(self, *names: str) -> int:
        if (column := self.find(*names)) is None:
            raise InputError(
                f"{self.path}: no column is named {names[0]}. Its columns are "
                f"{first_few(self.header, 12)}."
            )
        return column

    def rows(self, chosen: Sequence[int]) -> "Table":
        columns: list[Sequence[str]] = [[cells[row] for row in chosen] for cells in self.columns]
        return Table(self.path, self.header, columns, [self.lines[row] for row in chosen])

    def groups(self, column: int) -> dict[str, list[int]]:
        """The rows that have each value of a column."""
        groups: dict[str, list[int]] = {}
        for row, cell in enumerate(self.text(column)):
            groups.setdefault(cell, []).append(row)
        return groups

    def text(self, column: int) -> list[str]:
        return [cell.strip() for cell in self.columns[column]]

    def numbers(self, column: int) -> FloatArray:
        return self._decimals(column, _number, "a finite number")

    def frames(self, column: int) -> IntArray:
        cells = self.columns[column]
        if all(cells) and "".join(cells).isdecimal() and max(map(len, cells)) < 16:
            return np.array(cells, dtype=np.int64)
        return self._parsed(column, frame_number, "a frame number, in plain digits", np.int64)

    def seconds(self, column: int) -> FloatArray:
        return self._decimals(column, _seconds, "seconds, m:ss or h:mm:ss")

    def fault(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def _decimals(
        self, column: int, parse: Callable[[str], float | None], expected: str
    ) -> FloatArray:
        cells, values = self.columns[column], np.array([np.nan])
        with contextlib.suppress(ValueError):  # nearly always they are plain, and this is quick
            values = np.array(cells, dtype=np.float64)
        if not np.isfinite(values).all():
            values = self._parsed(column, parse, expected, np.float64)
        # Among whole numbers in the hundreds, 1,050 and 1.050 are more likely a thousand than one.
        broken = np.flatnonzero(values != np.round(values)).tolist()
        grouped = (values[at] < 30 and _GROUPED.fullmatch(cells[at].strip()) for at in broken)
        if len(broken) and values.max() >= 100 and all(grouped):
            raise self.fault(broken[0], f"{cells[broken[0]]} may have a thousands mark. Drop it.")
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


def files_in(folder: Path, suffixes: Sequence[str], pattern: str = "*") -> list[Path]:
    """Without the hidden files that macOS and spreadsheets leave beside the real ones."""
    found = [path for path in folder.glob(pattern) if path.suffix.lower() in suffixes]
    return sorted(path for path in found if path.is_file() and path.name[0] not in ".~")


def read_table(path: Path, keys: Sequence[str], *, bare: Sequence[str] = ()) -> Table:
    """Reads the table whose header has one of the columns `keys`.

    A file with no header is read under the column names `bare`, if it is that wide.
    """
    wanted = {folded(key) for key in keys}
    readings = _readings(path)
    for rows in readings:
        for line, cells in itertools.islice(rows(), _HEADER_WITHIN):
            if sum(map(bool, cells)) > 1 and wanted & {folded(cell) for cell in cells}:
                return _table(path, cells, (row for row in rows() if row[0] > line))
    for rows in readings if bare else ():
        for line, cells in itertools.islice(rows(), _HEADER_WITHIN):
            fits = len(cells) >= len(bare) and not "".join(cells[len(bare) :]).strip()
            if fits and _BARE_FRAME.fullmatch(cells[0].strip()):
                return _table(path, bare, (row for row in rows() if row[0] >= line))
    raise InputError(
        f"{path}: found no header row with a column named {' or '.join(keys[:2])}"
        " and at least one other."
    )


def _readings(path: Path) -> list[Callable[[], Iterator[Row]]]:
    """The ways in which the file could be split into rows: one per sheet or per delimiter."""
    if path.suffix.lower() in WORKBOOKS:
        return [lambda sheet=sheet: _filled(enumerate(sheet, 1)) for sheet in _sheets(path)]  # type: ignore[misc]
    text = read_text(path, TABLE_LIMIT)
    if "\0" in text:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as CSV UTF-8.")
    return [lambda mark=mark: _filled(_split(path, text, mark)) for mark in _DELIMITERS]  # type: ignore[misc]


def _split(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quote open?") from None


def _sheets(path: Path) -> list[list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    check_size(path, WORKBOOK_LIMIT)
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in book.sheet_names
        ]
    except CalamineError as error:
        raise InputError(f"{path}: this workbook cannot be read ({error}).") from None
    return [[[_cell_text(cell) for cell in row] for row in sheet] for sheet in sheets]


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        return str(cell.total_seconds())
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row[1]).strip())


def _table(path: Path, header: Sequence[str], rows: Iterable[Row]) -> Table:
    header, width = list(header), len(header)
    lines, body = [], []
    for line, cells in rows:
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under {width} column names. "
                    "Is a comma both the decimal mark and the delimiter?"
                )
            cells = [*cells[:width], *[""] * (width - len(cells))]
        if cells != header:  # files that were joined end to end repeat their header
            lines.append(line)
            body.append(cells)
    columns: list[Sequence[str]] = list(zip(*body, strict=True)) or [()] * width
    return Table(path, [title.strip() for title in header], columns, lines)


def _number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if value - value == 0 else None


def _seconds(cell: str) -> float | None:
    if not (clock := _CLOCK.fullmatch(cell)):
        return _number(cell)
    return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
