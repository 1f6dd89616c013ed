"""Whether the order of methods on one dataset holds on another that has the same task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from surgboard.errors import counted, first_few
from surgboard.results.interface import PAPER
from surgboard_leaderboard.boards import Board, Entry, Key, places
from surgboard_leaderboard.privacy.gate import Gate


@dataclass(frozen=True)
class _Placed:
    """One method's entries on the two datasets that are compared."""

    on_first: Entry
    on_second: Entry

    @property
    def name(self) -> str:
        return self.on_first.name


@dataclass(frozen=True)
class CrossTask:
    """One task on several datasets."""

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

    @property
    def is_quoted(self) -> bool:
        """Quoted figures are put in order only among themselves."""
        return all(origin == "reported" for _, origin in self.rows)

    @property
    def entries(self) -> list[Entry]:
        return [entry for row in self.rows.values() for entry in row if entry]

    def _has_a_place(self, entry: Entry) -> bool:
        return bool(entry.rank) or self.is_quoted

    def places(self) -> dict[Key, list[int | None]]:
        """On each board, each method's place among those in this table."""
        columns = []
        for at in range(len(self.boards)):
            placed = {
                key: entry
                for key, entries in self.rows.items()
                if (entry := entries[at]) and self._has_a_place(entry)
            }
            columns.append(dict(zip(placed, places(list(placed.values())), strict=True)))
        return {key: [column.get(key) for column in columns] for key in self.rows}

    def statements(self, gate: Gate) -> list[str]:
        """One for each two datasets on which two methods or more have a place."""
        pairs = combinations(range(len(self.boards)), 2)
        found = filter(None, (self._statement(gate, *pair) for pair in pairs))
        return list(map(gate.approve, found))

    def _statement(self, gate: Gate, first: int, second: int) -> str | None:
        names = " and ".join(gate.text(self.boards[at].label) for at in (first, second))
        shared = [
            _Placed(on_first, on_second)
            for entries in self.rows.values()
            if (on_first := entries[first]) and (on_second := entries[second])
            if self._has_a_place(on_first) and self._has_a_place(on_second)
        ]
        if len(shared) < 2:
            return None
        pairs = list(combinations(shared, 2))
        changed = [
            (one, other)
            for one, other in pairs
            if _side(one.on_first, other.on_first) != _side(one.on_second, other.on_second)
        ]
        doubt = " The figures are quoted, so no interval says whether the gaps are reliable."
        if not changed:
            best_first = sorted(shared, key=lambda method: -method.on_first.merit)
            order = first_few((method.name for method in best_first), 4)
            said = f"The order holds: {names} put these {len(shared)} methods in the same order"
            said += f" ({order})."
            return said + doubt if self.is_quoted else said
        if not self.is_quoted:
            reliable = sum(
                self._reliable(first, one.on_first, other.on_first)
                and self._reliable(second, one.on_second, other.on_second)
                for one, other in changed
            )
            doubt = f" The gap is reliable on both datasets for {reliable or 'none'} of those."
        examples = first_few((f"{one.name} with {other.name}" for one, other in changed), 3)
        return (
            f"The order does not hold: {names} disagree on {len(changed):,} of "
            f"{counted(len(pairs), 'pair')} ({examples}).{doubt}"
        )

    def _reliable(self, at: int, first: Entry, second: Entry) -> bool:
        board = self.boards[at].tasks[self.task]
        row, column = board.ranked.index(first), board.ranked.index(second)
        return bool(board.reliably_ahead[row, column] or board.reliably_ahead[column, row])


def _side(first: Entry, second: Entry) -> int:
    """1 if the first is ahead, -1 if it is behind, and 0 for a tie."""
    first_place, second_place = places([first, second])
    return second_place - first_place


def cross_tasks(boards: Sequence[Board], *, of_the_paper: bool = False) -> list[CrossTask]:
    """The tasks on which some method has a result on two datasets or more.

    Synthetic datasets are never compared with real ones. The TAPIR paper's figures are never mixed
    with other results: `of_the_paper` says which of the two are wanted.
    """
    alike: dict[tuple[bool, str, str], list[Board]] = {}
    for board in sorted(boards, key=lambda board: board.dataset.synthetic):
        if board.regime:
            continue
        for name in board.tasks:
            key = (board.dataset.synthetic, name, board.dataset.task(name).kind)
            alike.setdefault(key, []).append(board)
    found = []
    for (_, task, _), having in alike.items():
        entries = [
            {
                entry.key: entry
                for entry in board.tasks[task].entries
                if entry.summary and _is_of_the_paper(entry) == of_the_paper
            }
            for board in having
        ]
        counts = Counter(key for by_key in entries for key in by_key)
        shared = [key for key, count in counts.items() if count > 1]
        used = [at for at, by_key in enumerate(entries) if by_key.keys() & set(shared)]
        if shared:
            rows = {key: [entries[at].get(key) for at in used] for key in shared}
            found.append(CrossTask(task, [having[at] for at in used], rows))
    return found


def _is_of_the_paper(entry: Entry) -> bool:
    return entry.reported is not None and entry.reported.link == PAPER
