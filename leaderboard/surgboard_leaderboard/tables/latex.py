"""A table as LaTeX that needs only booktabs, and fits the page.

It is made for the narrowest usual page, that of `article` and of LNCS. A table that is too wide
gets smaller type and wrapped names. If that is not enough, its columns are split into parts.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from surgboard.results.interface import DASH
from surgboard_leaderboard.tables.latex_text import breakable, latex_text, lines_of, width_of
from surgboard_leaderboard.tables.table import SEEDS, Cell, Grid, PaperTable

# Widths are in ems.
_PAGE_WIDTHS = {"footnotesize": 37.0, "scriptsize": 42.0}
_ONE_COLUMN = 24.0
_BETWEEN = 0.6
_NARROWEST_NAMES, _ROOMY_NAMES, _WIDEST_HEADING = 7.5, 12.0, 8.0
_LINES_ON_A_PAGE = {"footnotesize": 42, "scriptsize": 52}
_FLOATS_IN_WAITING = 16


@dataclass(frozen=True)
class _Tabular:
    grid: Grid
    name_width: float

    @property
    def width(self) -> float:
        return self.name_width + sum(_column_widths(self.grid))

    def height(self, rows: Sequence[Sequence[Cell]]) -> int:
        """In lines, with its header and rules."""
        header = max(map(len, self._header_lines())) + 2
        return header + sum(len(lines_of(_plain(row[0]), self.name_width)) for row in rows)

    def _header_lines(self) -> list[list[str]]:
        widths = [self.name_width, *(width - _BETWEEN for width in _column_widths(self.grid))]
        return [lines_of(*pair) for pair in zip(self.grid.header, widths, strict=True)]

    def written(self) -> list[str]:
        wraps = _names_width(self.grid) > self.name_width
        first = f"p{{{self.name_width:.1f}em}}" if wraps else "l"
        header = [
            _stacked(text, "r" if at else "l") for at, text in enumerate(self._header_lines())
        ]
        rows = []
        for name, *cells in self.grid.rows:
            label = breakable(_plain(name), self.name_width)
            rows.append([rf"\raggedright {label}" if wraps else label, *map(_cell, cells)])
        header_line, *lines = (" & ".join(row) + r" \\" for row in (header, *rows))
        start = rf"\begin{{tabular}}{{@{{}}{first}{'r' * (len(header) - 1)}@{{}}}}"
        return [
            start,
            r"\toprule",
            header_line,
            r"\midrule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}",
        ]


def as_latex(table: PaperTable) -> str:
    grids, caption = _seeds_in_caption(table.grids(), table.caption)
    is_narrow = all(
        _names_width(grid) + sum(_column_widths(grid)) <= _PAGE_WIDTHS["footnotesize"]
        for grid in grids
    )
    size = "footnotesize" if is_narrow else "scriptsize"
    tabulars = [part for grid in grids for part in _across(grid, _PAGE_WIDTHS[size])]
    notes = " ".join(table.notes)
    floats = _down(tabulars, _LINES_ON_A_PAGE[size], len(lines_of(notes, _PAGE_WIDTHS[size])))
    fits_a_column = _fits_a_column(tabulars) and len(floats) == 1
    environment = "table" if fits_a_column and len(notes) < 400 else "table*"
    lines = [r"% Needs \usepackage{booktabs}"]
    for number, parts in enumerate(floats, 1):
        title = caption if number == 1 else f"Results on {table.subject}, continued."
        lines += [rf"\begin{{{environment}}}", r"\setlength{\emergencystretch}{\linewidth}"]
        lines += [rf"\caption{{{breakable(title, 12)}}}", rf"\centering\{size}"]
        lines.append(rf"\setlength{{\tabcolsep}}{{{_padding(tabulars, size):.1f}em}}")
        for part in parts:
            lines += [*part.written(), r"\par\smallskip"]
        if notes and number == len(floats):
            lines.append(rf"{{\raggedright {breakable(notes, 12)}\par}}")
        lines.append(rf"\end{{{environment}}}")
        if number % _FLOATS_IN_WAITING == 0:
            lines.append(r"\clearpage")
    return "\n".join(lines) + "\n"


def _fits_a_column(tabulars: Sequence[_Tabular]) -> bool:
    return all(tabular.width <= _ONE_COLUMN for tabular in tabulars)


def _padding(tabulars: Sequence[_Tabular], size: str) -> float:
    """The space on each side of a column, in ems. It grows where the page has room."""
    page = _ONE_COLUMN if _fits_a_column(tabulars) else _PAGE_WIDTHS[size]
    room = min((page - tabular.width) / (len(tabular.grid.header) - 1) for tabular in tabulars)
    return min(0.7, int(10 * (_BETWEEN + max(room, 0)) / 2 + 1e-9) / 10)


def _seeds_in_caption(grids: list[Grid], caption: str) -> tuple[list[Grid], str]:
    """A column that says the same for nearly every row takes less room as a sentence."""
    if SEEDS not in grids[0].header[1:]:
        return grids, caption
    (grid,), at = grids, grids[0].header.index(SEEDS, 1)
    seeds = {row[0].text: row[at].text for row in grid.rows if row[at].text != DASH}
    for usual, _ in Counter(seeds.values()).most_common(1):
        others = [f"{name} has {count}" for name, count in seeds.items() if count != usual]
        if len(others) > 2:
            return grids, caption
        caption += f" Each measured row has {'one seed' if usual == '1' else f'{usual} seeds'}"
        caption += f", but {' and '.join(others)}." if others else "."
    kept = [column for column in range(1, len(grid.header)) if column != at]
    return [_with_columns(grid, kept)], caption


def _across(grid: Grid, page: float) -> list[_Tabular]:
    """Splits the columns into as few parts as fit the page, with about as many in each."""
    widths, names = _column_widths(grid), _names_width(grid)
    columns = list(range(1, len(grid.header)))
    for count in range(1, len(columns) + 1):
        each = math.ceil(len(columns) / count)
        parts = [columns[start : start + each] for start in range(0, len(columns), each)]
        room = page - max(sum(widths[at - 1] for at in part) for part in parts)
        # Once it is split, the names may as well have the room that they need.
        if room >= min(names, _NARROWEST_NAMES if count == 1 else _ROOMY_NAMES):
            break
    return [_Tabular(_with_columns(grid, part), min(names, room)) for part in parts]


def _down(tabulars: Sequence[_Tabular], lines: int, notes: int) -> list[list[_Tabular]]:
    """The parts of each float, of which none is higher than a page."""
    floats: list[list[_Tabular]] = [[]]
    left = lines
    for tabular in tabulars:
        rows = tabular.grid.rows
        while rows:
            if floats[-1] and tabular.height(rows) > left:
                floats.append([])
                left = lines
            count = len(rows)
            while count > 1 and tabular.height(rows[:count]) > left:
                count -= 1
            floats[-1].append(replace(tabular, grid=Grid(tabular.grid.header, rows[:count])))
            left, rows = left - tabular.height(rows[:count]), rows[count:]
    return floats if notes <= left else [*floats, []]


def _with_columns(grid: Grid, columns: Sequence[int]) -> Grid:
    kept = [0, *columns]
    return Grid([grid.header[at] for at in kept], [[row[at] for at in kept] for row in grid.rows])


def _names_width(grid: Grid) -> float:
    return max(width_of(text) for text in (grid.header[0], *(_plain(row[0]) for row in grid.rows)))


def _column_widths(grid: Grid) -> list[float]:
    """The width of each column but the first, with the space before it."""
    widths = []
    for at, heading in enumerate(grid.header[1:], 1):
        word = max(map(width_of, heading.split()), default=0)
        cells = (_width(row[at]) for row in grid.rows)
        widths.append(max(min(word, _WIDEST_HEADING), *cells) + _BETWEEN)
    return widths


def _width(cell: Cell) -> float:
    text = width_of(cell.text) * (1.15 if cell.is_bold else 1)
    return text + width_of(cell.after.replace(" ± ", "±"))


def _plain(cell: Cell) -> str:
    return cell.text + cell.after


def _cell(cell: Cell) -> str:
    text = rf"\textbf{{{latex_text(cell.text)}}}" if cell.is_bold else latex_text(cell.text)
    return text + latex_text(cell.after.replace(" ± ", "±"))


def _stacked(lines: Sequence[str], side: str) -> str:
    if len(lines) == 1:
        return latex_text(lines[0])
    written = r"\\".join(map(latex_text, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{written}\end{{tabular}}"
