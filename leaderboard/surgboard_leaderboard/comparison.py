"""Whether one method is ahead of another, in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from surgboard.errors import InputError, look_up
from surgboard.results.rows import METRIC_NAMES
from surgboard_leaderboard.boards import Board, Entry
from surgboard_leaderboard.breakdown import class_scores, surgery_scores
from surgboard_leaderboard.jackknife import Interval, Replicates, difference_interval

_TIE = 1e-12


@dataclass(frozen=True)
class Comparison:
    board: Board
    task: str
    first: Entry
    second: Entry
    difference: float
    interval: Interval | str
    surgeries: Mapping[str, float]
    classes: Mapping[str, float]
    """Like `surgeries`, the first's score minus the second's."""

    @property
    def surgeries_ahead(self) -> int:
        return sum(gap > _TIE for gap in self.surgeries.values())

    def sentence(self) -> str:
        wins = f"; it is ahead on {self.surgeries_ahead} of {len(self.surgeries)} surgeries"
        said = f"On {self.board.dataset.label} {self.task}s, {self._verdict()}"
        shaped = [of.method for of in (self.first, self.second) if of.facts.saw_test_data]
        caveats = [f"Test data shaped {method}." for method in shaped]
        return " ".join([f"{said}{wins * bool(self.surgeries)}.", *caveats])

    def _verdict(self) -> str:
        first, second = _named(self.first), _named(self.second)
        if abs(self.difference) < _TIE:
            return f"{first} and {second} score the same"
        side = "ahead of" if self.difference > 0 else "behind"
        metric = METRIC_NAMES[self.board.tasks[self.task].metric]
        gap = f"{first} is {100 * abs(self.difference):.2f} points of {metric} {side} {second}"
        if isinstance(self.interval, str):
            return f"{gap}, with no interval since {self.interval}"
        low, high = 100 * self.interval.low, 100 * self.interval.high
        verb = "is not" if low <= 0 <= high else "is"
        return f"{gap}, which {verb} a reliable gap (95% interval {low:+.2f} to {high:+.2f})"

    def largest_class_gaps(self, count: int = 5) -> list[tuple[str, float]]:
        gaps = sorted(self.classes.items(), key=lambda gap: -abs(gap[1]))
        return [gap for gap in gaps[:count] if abs(gap[1]) > _TIE]

    def row(self) -> dict[str, object]:
        bounds = self.interval if isinstance(self.interval, Interval) else None
        return {
            "dataset": self.board.dataset.name,
            "task": self.task,
            "metric": self.board.tasks[self.task].metric,
            "difference": self.difference,
            "low": bounds and bounds.low,
            "high": bounds and bounds.high,
            "surgeries_ahead": self.surgeries_ahead,
            "surgeries": len(self.surgeries),
        }


def compare(
    boards: Sequence[Board], first: str, second: str, tasks: Sequence[str] = ()
) -> list[Comparison]:
    """On every task where both have a mean. "reported:NAME" means the published figure."""
    rows = [row.first for board in boards for row in board.rows]
    names = {name: None for of in rows for name in (of.method, f"{of.origin}:{of.method}")}
    for name in (first, second):
        look_up(name, names, "method with current results")
    found = [
        of
        for board in boards
        for of in _on_board(board, first, second)
        if of.task in (tasks or [of.task])
    ]
    if not found:
        raise InputError(f"{first} and {second} have no task on which both have every fold.")
    return found


def _on_board(board: Board, first: str, second: str) -> Iterator[Comparison]:
    for task, of in board.tasks.items():
        own, other = _find(of.entries, first), _find(of.entries, second)
        if not (own and other and own.summary and other.summary):
            continue
        difference = own.summary.mean - other.summary.mean
        if not (own.standing and other.standing):
            yield Comparison(board, task, own, other, difference, "a figure is quoted", {}, {})
            continue
        interval = difference_interval(
            Replicates.of(own.standing).minus(Replicates.of(other.standing))
        )
        gaps = (
            _gaps(by(own.standing), by(other.standing)) for by in (surgery_scores, class_scores)
        )
        yield Comparison(board, task, own, other, difference, interval, *gaps)


def _find(entries: Sequence[Entry], name: str) -> Entry | None:
    """A result that was measured here comes before a quoted one of the same name."""
    matching = [of for of in entries if name in (of.method, f"{of.origin}:{of.method}")]
    return min(matching, key=lambda entry: entry.origin == "reported", default=None)


def _named(entry: Entry) -> str:
    return f"{entry.method} (reported)" if entry.reported else entry.method


def _gaps(own: Mapping[str, float | None], other: Mapping[str, float | None]) -> dict[str, float]:
    pairs = {name: (score, other[name]) for name, score in own.items()}
    return {name: a - b for name, (a, b) in pairs.items() if a is not None and b is not None}
