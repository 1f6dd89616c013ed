"""Finding the table in a text file or on each sheet of a workbook, as people save them."""

import contextlib
import csv
import datetime
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surgboard.errors import InputError, Unrecognised
from surgboard.files.tables import Table, as_seconds
from surgboard.files.text import TABLE_LIMIT, WORKBOOK_LIMIT, check_size, read_text

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".txt", *WORKBOOKS)

_DELIMITERS = "\t;,| "
_HEADER_WITHIN = 30
_IMAGE_NAME = re.compile(r"\S*\d\.[a-z]{3,4}")
Row = tuple[int, Sequence[str]]
"""A line's number, and its cells."""
Splitting = Callable[[], Iterator[Row]]
TitleTest = Callable[[str], bool]


def read_sheets(path: Path, title_tests: Sequence[TitleTest]) -> list[Table]:
    """The table of a text file, or of each sheet that is not empty.

    The header is the first row with a title that passes the first test, or else the second, and so
    on. Where no title passes, the shape of the rows tells where the table starts.
    """
    if path.suffix.lower() in WORKBOOKS:
        sheets = {name: [partial(iter, rows)] for name, rows in _workbook(path).items() if rows}
        tables = [_find_table(path, name, ways, title_tests) for name, ways in sheets.items()]
        return tables or [_table(path, None, ["1"], [], has_header=False)]
    text = read_text(path, TABLE_LIMIT)
    if "\0" in text:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as CSV UTF-8.")
    text = re.sub(r"\A# (?=\w)", "#", text)  # NumPy writes its header as a comment
    lines = io.StringIO(text).readlines()
    ways: list[Splitting] = [partial(_split, path, lines, delimiter) for delimiter in _DELIMITERS]
    return [_find_table(path, None, ways, title_tests)]


def _find_table(
    path: Path, sheet: str | None, ways: Sequence[Splitting], title_tests: Sequence[TitleTest]
) -> Table:
    starts = [_first_rows(rows) for rows in ways]
    for is_title in title_tests:
        for rows, start in zip(ways, starts, strict=True):
            for at, (_, cells) in enumerate(start[:_HEADER_WITHIN]):
                if _heads_a_table(start, at) and any(is_title(cell.strip()) for cell in cells):
                    return _table(path, sheet, cells, itertools.islice(rows(), at + 1, None))
    try:
        return _by_shape(path, sheet, ways, starts)
    except InputError as error:
        raise Unrecognised(str(error)) from None  # it has no known title, so it may be no table


def _by_shape(
    path: Path, sheet: str | None, ways: Sequence[Splitting], starts: Sequence[list[Row]]
) -> Table:
    for rows, start in zip(ways, starts, strict=True):
        if (first := _first_data_row(start)) is None:
            continue
        width, body = _width(start[first][1]), itertools.islice(rows(), first, None)
        if first and _width(start[first - 1][1]) == width:
            return _table(path, sheet, start[first - 1][1], body)
        return _table(path, sheet, [""] * width, body, has_header=False)
    lines = [(line, ["\t".join(cells)]) for line, cells in ways[0]()]
    uncommented = [row for row in lines if not row[1][0].startswith("#")]
    return _table(path, sheet, [""], uncommented, has_header=False)


def _first_rows(rows: Splitting) -> list[Row]:
    first: list[Row] = []
    # With the wrong delimiter, a quote may seem to be open. If it is, the right one says so later.
    with contextlib.suppress(InputError):
        first.extend(itertools.islice(rows(), 2 * _HEADER_WITHIN))
    return first


def _heads_a_table(rows: list[Row], at: int) -> bool:
    """Whether this row can be a header: it has two titles or more, over more than one column."""
    below = [cells for _, cells in rows[at + 1 :]]
    titles = rows[at][1]
    if below and titles[0].startswith("#") and len(titles) != len(below[0]):
        return False  # a comment
    has_titles = sum(bool(cell.strip()) for cell in titles) > 1
    return has_titles and (not below or any(len(cells) > 1 for cells in below))


def _width(cells: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def _first_data_row(rows: list[Row]) -> int | None:
    """The first row of the usual width that holds numbers; None if these rows make no table."""
    widths = Counter(_width(cells) for _, cells in rows if _holds_data(cells))
    if not widths:
        return None
    usual = widths.most_common(1)[0][0]
    pairs = [tuple(cells) for _, cells in rows if len(cells) == 2 and not _is_number(cells[1])]
    if usual == 2 and len(set(pairs)) < 0.8 * len(pairs):
        return None  # no frame repeats so often: these are labels such as "1 knot"
    for at, (_, cells) in enumerate(rows[:_HEADER_WITHIN]):
        if _holds_data(cells) and (_width(cells) == usual or _is_number(cells[0])):
            # Over decimals, a row of 0, 1, 2, … is the header that pandas writes.
            titles = [cell.strip() for cell in cells if cell.strip()]
            counts_up = titles == [str(number) for number in range(len(titles))]
            below = rows[at + 1][1] if at + 1 < len(rows) else ()
            over_decimals = any(re.search(r"\d[.,]\d", cell) for cell in below[-1:])
            return at + 1 if counts_up and over_decimals else at
    return None


def _holds_data(cells: Sequence[str]) -> bool:
    """Two cells or more, of which the first or two others are numbers. "Step 1" is one label."""
    return _width(cells) > 1 and (_is_number(cells[0]) or sum(map(_is_number, cells)) > 1)


def _is_number(cell: str) -> bool:
    return as_seconds(cell.strip()) is not None or bool(_IMAGE_NAME.fullmatch(cell.strip()))


def with_first_row_as_header(table: Table) -> Table:
    header = [cells[0].strip() for cells in table.columns]
    body = table.rows(range(1, len(table)))
    return replace(body, header=header, has_header=True, untitled=frozenset())


def _split(path: Path, lines: list[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}. Check for a quote that is not closed."
        ) from None


def _workbook(path: Path) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    check_size(path, WORKBOOK_LIMIT)
    has_merges = path.suffix.lower() != ".ods"  # calamine cannot read those of ODS files
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = {name: _cells(book, name, has_merges) for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"{path}: this workbook cannot be read ({error}).") from None
    found: dict[str, list[Row]] = {}
    for name, sheet in sheets.items():
        rows = [(line, list(map(_cell_text, cells))) for line, cells in enumerate(sheet, 1)]
        found[name] = [row for row in rows if "".join(row[1]).strip()]
    return found


def _cells(book: "CalamineWorkbook", name: str, has_merges: bool) -> list[list[Any]]:
    """A cell that is merged over several rows holds for each of them."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    merged = sheet.merged_cell_ranges if has_merges else None
    for (top, column), (bottom, _) in merged or ():
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]
    return rows


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        return str(cell.total_seconds())
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _table(
    path: Path,
    sheet: str | None,
    header: Sequence[str],
    rows: Iterable[Row],
    *,
    has_header: bool = True,
) -> Table:
    header, width = list(header), len(header)
    # The cells go into one flat list. A list for each row would slow the garbage collector.
    lines: list[int] = []
    body: list[str] = []
    for line, cells in rows:
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(_too_wide(path, line, cells, width))
            cells = [*cells[:width], *[""] * (width - len(cells))]
        if cells != header:  # files that were joined end to end repeat their header
            lines.append(line)
            body.extend(cells)
    columns: list[Sequence[str]] = [body[at::width] for at in range(width)]
    titles = [title.strip() or str(at + 1) for at, title in enumerate(header)]
    untitled = frozenset(at for at, title in enumerate(header) if not title.strip())
    return Table(path, sheet, titles, has_header, columns, lines, untitled)


def _too_wide(path: Path, line: int, cells: Sequence[str], width: int) -> str:
    return (
        f"{path}, line {line}: it has {len(cells)} cells, and the table has {width} columns. The "
        f"line reads {' | '.join(cells)[:100]!r}. Only a table is read, with the same columns on "
        "each line. A cell that holds the delimiter, such as a list or a decimal comma, "
        "needs quotes."
    )
