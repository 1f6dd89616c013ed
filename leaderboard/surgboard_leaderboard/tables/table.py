"""A table for a paper, before it is written in any format."""

from dataclasses import dataclass, field
from functools import cached_property

from surgboard import Metric
from surgboard.results.interface import DASH, Cost
from surgboard_leaderboard.boards import Entry, Key, Row
from surgboard_leaderboard.caveats import OTHER_METRIC, marks_of

DECLARED = "°"
SEEDS = "Seeds"


@dataclass(frozen=True)
class Figure:
    entry: Entry
    mean: float
    spread: float | None
    is_best: bool = False
    is_whole: bool = True
    """False for one class's figure, which has no interval and no rank."""


@dataclass(frozen=True)
class Column:
    heading: str
    metric: Metric
    figures: dict[Key, Figure]
    block: str = ""
    """For a column of one class: its task and metric."""


@dataclass(frozen=True)
class Line:
    key: Key
    name: str
    row: Row
    source: str = ""

    @cached_property
    def marks(self) -> str:
        """The marks that apply to all its figures. Any other mark stands beside its figure."""
        first, *others = map(marks_of, self.row.entries.values())
        return "".join(mark for mark in first if all(mark in marks for marks in others))


@dataclass(frozen=True)
class Cell:
    text: str
    after: str = ""
    """Its spread and its marks, which are never bold."""
    is_bold: bool = False


@dataclass(frozen=True)
class Grid:
    """The first column names the rows."""

    header: list[str]
    rows: list[list[Cell]]


@dataclass(frozen=True)
class PaperTable:
    subject: str
    caption: str
    columns: list[Column]
    lines: list[Line]
    notes: list[str] = field(default_factory=list)
    has_cost: bool = False

    @property
    def shows_settings(self) -> bool:
        return any(line.row.settings_tried > 1 for line in self.lines)

    def grids(self) -> list[Grid]:
        """A row for each method. With classes: a grid for each task, and a row for each class."""
        blocks = dict.fromkeys(column.block for column in self.columns if column.block)
        return list(map(self._by_class, blocks)) or [self._by_method()]

    def _by_method(self) -> Grid:
        header = ["Method", *(column.heading for column in self.columns)]
        rows = []
        for line in self.lines:
            cells = [Cell(line.name, line.marks), *(_cell(column, line) for column in self.columns)]
            if self.has_cost:
                cells += _cost_cells(line.row.cost)
            rows.append([*cells, *self._tries(line).values()])
        if self.has_cost:
            header += ["Params (M)", "MACs (G)"]
        return Grid([*header, *self._tries(self.lines[0])], rows)

    def _by_class(self, block: str) -> Grid:
        columns = [column for column in self.columns if column.block == block]
        lines = [
            line for line in self.lines if any(line.key in column.figures for column in columns)
        ]
        rows = [
            [Cell(column.heading), *(_cell(column, line) for line in lines)] for column in columns
        ]
        for title in self._tries(lines[0]):
            rows.append([Cell(title), *(self._tries(line)[title] for line in lines)])
        return Grid([block, *(line.name + line.marks for line in lines)], rows)

    def _tries(self, line: Line) -> dict[str, Cell]:
        cells = {SEEDS: Cell(line.row.seeds)}
        if self.shows_settings:
            cells["Settings"] = Cell(str(line.row.settings_tried or DASH))
        return cells


def _cell(column: Column, line: Line) -> Cell:
    if (figure := column.figures.get(line.key)) is None:
        return Cell(DASH)
    after = "" if figure.spread is None else f" ± {column.metric.shown(figure.spread)}"
    after += "".join(mark for mark in marks_of(figure.entry) if mark not in line.marks)
    if figure.entry.quoted_as:
        after += OTHER_METRIC
    return Cell(column.metric.shown(figure.mean), after, figure.is_best)


def _cost_cells(cost: Cost | None) -> list[Cell]:
    if cost is None:
        return [Cell(DASH), Cell(DASH)]
    sign, mark = "≥" if cost.is_partial else "", DECLARED if cost.source == "declared" else ""
    counts = [(cost.parameters, 1e6), (cost.macs, 1e9)]
    return [
        Cell(f"{sign}{count / unit:.4g}", mark) if count else Cell(DASH) for count, unit in counts
    ]
