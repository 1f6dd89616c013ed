"""Finding the rows that a command names."""

from collections.abc import Iterable, Sequence

from surgboard.errors import InputError, look_up
from surgboard_leaderboard.boards import Board, Entry


def check_rows(boards: Iterable[Board], names: Iterable[str]) -> None:
    rows = [row.first for board in boards for row in board.rows]
    known = {name: None for row in rows for name in (row.method, f"{row.origin}:{row.method}")}
    for name in names:
        look_up(name, known, "method with current results")


def find_entry(entries: Sequence[Entry], name: str) -> Entry | None:
    """A result that was measured here comes before a quoted one, which is "reported:NAME"."""
    matching = [
        entry for entry in entries if name in (entry.method, f"{entry.origin}:{entry.method}")
    ]
    if len({entry.origin for entry in matching if entry.reported is None}) > 1:
        raise InputError(f"Two rows are named {name}. Say run:{name} or submitted:{name}.")
    return min(matching, key=lambda entry: entry.origin == "reported", default=None)


def by_dataset(boards: Iterable[Board]) -> list[list[Board]]:
    """Each dataset's boards, which have the same test set."""
    alike: dict[str, list[Board]] = {}
    for board in boards:
        alike.setdefault(board.dataset.name, []).append(board)
    return list(alike.values())


def entries_on(boards: Iterable[Board], task: str) -> list[Entry]:
    return [entry for board in boards if task in board.tasks for entry in board.tasks[task].entries]
