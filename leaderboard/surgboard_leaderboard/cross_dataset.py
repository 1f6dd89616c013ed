"""Whether the order of methods on one dataset holds on another that has the same task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from surgboard.errors import counted, first_few
from surgboard_leaderboard.boards import Board, Entry, places
from surgboard_leaderboard.privacy.gate import Gate

Key = tuple[str, str]
"""Method and origin."""


@dataclass(frozen=True)
class CrossTask:
    task: str
    boards: list[Board]
    rows: dict[Key, list[Entry | None]]
    """The methods that are on at least two of the boards, with one entry for each board."""

    @property
    def synthetic(self) -> bool:
        return self.boards[0].dataset.synthetic

    @property
    def title(self) -> str:
        return self.boards[0].tasks[self.task].title

    def places(self) -> dict[Key, list[int | None]]:
        """On each board, each method's place among those in this table."""
        columns = []
        for at in range(len(self.boards)):
            ranked = {
                key: entry
                for key, entries in self.rows.items()
                if (entry := entries[at]) and entry.rank
            }
            columns.append(dict(zip(ranked, places(list(ranked.values())), strict=True)))
        return {
            key: [column.get(key) for column in columns]
            for key in self.rows
            if any(key in column for column in columns)
        }

    def statements(self, gate: Gate) -> list[str]:
        pairs = combinations(range(len(self.boards)), 2)
        return [gate.approve(self._statement(gate, *pair)) for pair in pairs]

    def _statement(self, gate: Gate, first: int, second: int) -> str:
        names = " and ".join(gate.text(self.boards[at].dataset.label) for at in (first, second))
        shared = [
            (a, b)
            for entries in self.rows.values()
            if (a := entries[first]) and (b := entries[second]) and a.rank and b.rank
        ]
        if len(shared) < 2:
            return (
                f"Fewer than two methods are ranked on both {names}, so there is no order "
                "to compare."
            )
        pairs = list(combinations(shared, 2))
        changed = [(a, b) for a, b in pairs if _side(a[0], b[0]) != _side(a[1], b[1])]
        if not changed:
            return f"The order holds: {names} put these {len(shared)} methods in the same order."
        firm = sum(
            self._reliable(first, a[0], b[0]) and self._reliable(second, a[1], b[1])
            for a, b in changed
        )
        examples = first_few((f"{a[0].name} with {b[0].name}" for a, b in changed), 3)
        return (
            f"The order does not hold: {names} disagree on {len(changed):,} of "
            f"{counted(len(pairs), 'pair')} ({examples}). The gap is reliable on both datasets "
            f"for {firm or 'none'} of those."
        )

    def _reliable(self, at: int, first: Entry, second: Entry) -> bool:
        board = self.boards[at].tasks[self.task]
        row, column = board.ranked.index(first), board.ranked.index(second)
        return bool(board.reliably_ahead[row, column] or board.reliably_ahead[column, row])


def _side(first: Entry, second: Entry) -> int:
    own, other = places([first, second])
    return other - own


def cross_tasks(boards: Sequence[Board]) -> list[CrossTask]:
    """Synthetic data is compared only with synthetic data."""
    found = []
    for synthetic in (False, True):
        alike: dict[tuple[str, str], list[Board]] = {}
        for board in (
            board for board in boards if board.dataset.synthetic == synthetic and not board.regime
        ):
            for name in board.tasks:
                alike.setdefault((name, board.dataset.task(name).kind), []).append(board)
        for (task, _), having in alike.items():
            entries = [
                {
                    (entry.method, entry.origin): entry
                    for entry in at.tasks[task].entries
                    if entry.summary
                }
                for at in having
            ]
            counts = Counter(key for entry in entries for key in entry)
            shared = [key for key, count in counts.items() if count > 1]
            used = [at for at, by_key in enumerate(entries) if by_key.keys() & set(shared)]
            if shared:
                rows = {key: [entries[at].get(key) for at in used] for key in shared}
                found.append(CrossTask(task, [having[at] for at in used], rows))
    return found
