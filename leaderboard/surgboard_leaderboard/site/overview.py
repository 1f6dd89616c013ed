"""The front page's table: every method on every dataset and task."""

from collections.abc import Sequence
from dataclasses import dataclass

from surgboard.results.interface import Regime
from surgboard_leaderboard.boards import Board, Entry, Key, Row, TaskBoard
from surgboard_leaderboard.choosing import by_dataset


@dataclass(frozen=True)
class OverviewRow:
    row: Row
    cells: dict[int, tuple[Board, Entry]]
    """By column."""

    @property
    def board(self) -> Board:
        return next(iter(self.cells.values()))[0]

    @property
    def regime(self) -> Regime | None:
        return self.board.regime


@dataclass(frozen=True)
class Overview:
    columns: list[tuple[Board, TaskBoard]]
    rows: list[OverviewRow]


def overview(boards: Sequence[Board]) -> Overview:
    """In the order of the first column, then of the next. There is no score over all of them."""
    columns: list[tuple[Board, TaskBoard]] = []
    cells: dict[Key, dict[int, tuple[Board, Entry]]] = {}
    for alike in by_dataset(boards):
        for task in alike[0].dataset.task_names:
            having = [board for board in alike if task in board.tasks]
            for board in having:
                for entry in board.tasks[task].entries:
                    cells.setdefault(entry.key, {})[len(columns)] = board, entry
            if having:
                columns.append((having[0], having[0].tasks[task]))
    rows = [
        OverviewRow(Row.from_entries([entry for _, entry in by_column.values()]), by_column)
        for by_column in cells.values()
    ]
    return Overview(columns, sorted(rows, key=lambda row: row.regime is not None))
