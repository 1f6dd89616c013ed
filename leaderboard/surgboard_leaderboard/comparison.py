"""Whether one method is ahead of another, in words."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from surgboard import Metric
from surgboard.errors import InputError
from surgboard.results.interface import Standing, seeds_in_words
from surgboard_leaderboard.boards import Board, Entry
from surgboard_leaderboard.breakdown import class_scores, surgery_scores
from surgboard_leaderboard.choosing import by_dataset, check_rows, entries_on, find_entry
from surgboard_leaderboard.jackknife import Interval, Replicates, plain_interval

_TIE = 1e-12


@dataclass(frozen=True)
class Comparison:
    board: Board
    task: str
    metric_name: str
    first: Entry
    second: Entry
    difference: float
    interval: Interval | str
    surgeries: Mapping[str, float]
    """For each test surgery, the first's score minus the second's."""
    classes: Mapping[str, float]
    """The same for each class."""

    @property
    def metric(self) -> Metric:
        return self.board.tasks[self.task].metrics[self.metric_name]

    @property
    def surgeries_ahead(self) -> int:
        return sum(self.metric.merit(gap) > _TIE for gap in self.surgeries.values())

    @property
    def runs_differ(self) -> bool:
        return isinstance(self.interval, Interval) and self.interval.excludes_zero

    @property
    def reliable(self) -> bool:
        """Whether the gap would hold after training again. One seed or a failed one cannot tell."""
        sides = (self.first, self.second)
        has_seeds = all(entry.covers_training and not _failed_seeds(entry) for entry in sides)
        return self.runs_differ and has_seeds

    def sentence(self) -> str:
        said = f"On {self.board.dataset.label} {self.task}, {self._verdict()}"
        if self.surgeries:
            said += f"; it is ahead on {self.surgeries_ahead} of {len(self.surgeries)} surgeries"
        caveats = [caveat for entry in (self.first, self.second) for caveat in self._caveats(entry)]
        return " ".join([f"{said}.", *dict.fromkeys(caveats)])

    def _caveats(self, entry: Entry) -> Iterator[str]:
        if entry.standing is None:
            return
        if entry.standing.regime:
            yield f"{entry.method} was {entry.standing.regime}."
        if entry.facts.saw_test_data:
            yield f"Test data shaped {entry.method}."
        if failed := _failed_seeds(entry):
            yield f"Of {entry.method}, {seeds_in_words(failed)} failed, so it may look too good."
        elif not entry.covers_training and isinstance(self.interval, Interval):
            yield f"{entry.method} has one seed. Add more with: {_more_seeds(entry.standing)}."
        if entry.standing.origin == "submitted" and entry.standing.seed_spread() == 0:
            yield f"The seeds of {entry.method} score exactly alike: were they trained apart?"
        if removed := entry.standing.removed_seeds:
            yield f"Of {entry.method}, the results of {seeds_in_words(removed)} were removed."
        if entry.standing.settings_tried > 1:
            count = entry.standing.settings_tried
            yield f"{entry.method} is one of {count} settings that were tried on the test set."

    def _verdict(self) -> str:
        first, second = _named(self.first), _named(self.second)
        if abs(self.difference) < _TIE:
            return f"{first} and {second} score the same"
        metric = self.metric
        side = "ahead of" if metric.merit(self.difference) > 0 else "behind"
        size = metric.shown(abs(self.difference))
        gap = f"{first} is {size} points of {metric.title} {side} {second}"
        if not metric.is_share:
            gap = f"{first} is {side} {second} by {size} in {metric.title}"
        if not metric.higher_is_better:
            gap += ", where lower is better"
        if isinstance(self.interval, str):
            return f"{gap}, with no interval since {self.interval}"
        # Whichever way the metric runs, a positive bound says that the first is ahead.
        ends = sorted(map(metric.merit, (self.interval.low, self.interval.high)))
        low, high = map(self._signed, ends)
        bounds = f"95% interval {low} to {high}, p = {self.interval.p:.2g}"
        if self.runs_differ and not self.reliable:
            return f"{gap}: these runs differ, but another training might not ({bounds})"
        return f"{gap}, which {'is' if self.reliable else 'is not'} a reliable gap ({bounds})"

    def _signed(self, gap: float, *, short: bool = False) -> str:
        return ("-" if gap < 0 else "+") + self.metric.shown(abs(gap), short=short)

    def largest_class_gaps(self, count: int = 5) -> str:
        gaps = sorted(self.classes.items(), key=lambda gap: -abs(gap[1]))[:count]
        return ", ".join(
            f"{name} {self._signed(gap, short=True)}" for name, gap in gaps if abs(gap) > _TIE
        )

    def row(self) -> dict[str, object]:
        bounds = self.interval if isinstance(self.interval, Interval) else None
        return {
            "dataset": self.board.dataset.name,
            "task": self.task,
            "metric": self.metric_name,
            "difference": self.difference,
            "low": bounds and bounds.low,
            "high": bounds and bounds.high,
            "p": bounds and bounds.p,
            "reliable": self.reliable,
            "surgeries_ahead": self.surgeries_ahead,
            "surgeries": len(self.surgeries),
        }


def compare(
    boards: Sequence[Board], first: str, second: str, tasks: Sequence[str] = ()
) -> list[Comparison]:
    """On every task where both have a mean. "reported:NAME" means the published figure."""
    check_rows(boards, (first, second))
    found = [
        pair
        for alike in by_dataset(boards)
        for pair in _on_dataset(alike, first, second)
        if not tasks or pair.task in tasks
    ]
    if not found:
        raise InputError(
            f"{first} and {second} have no task on which both have every fold, in the same metric."
        )
    return found


def _on_dataset(boards: Sequence[Board], first: str, second: str) -> Iterator[Comparison]:
    """Its boards have the same test set, so rows of different regimes can be compared too."""
    for task in boards[0].dataset.task_names:
        having = [board for board in boards if task in board.tasks]
        entries = entries_on(boards, task)
        one, other = find_entry(entries, first), find_entry(entries, second)
        if not (one and other):
            continue
        board, metric = having[0], having[0].tasks[task].metric_name
        if not (one.standing and other.standing):
            yield from _with_a_quote(board, task, one, other)
            continue
        if not (one.summary and other.summary):
            continue
        difference = one.summary.mean - other.summary.mean
        interval = plain_interval(
            Replicates.from_standing(one.standing).minus(Replicates.from_standing(other.standing))
        )
        surgeries = _gaps(
            surgery_scores(one.standing, metric), surgery_scores(other.standing, metric)
        )
        classes = _gaps(class_scores(one.standing, metric), class_scores(other.standing, metric))
        yield Comparison(board, task, metric, one, other, difference, interval, surgeries, classes)


def _with_a_quote(board: Board, task: str, one: Entry, other: Entry) -> Iterator[Comparison]:
    """Compares in the board's metric if both have it, or else in the first that both have."""
    for metric in (board.tasks[task].metric_name, *one.quoted, *other.quoted):
        if (first := one.summary_in(metric)) and (second := other.summary_in(metric)):
            gap = first.mean - second.mean
            yield Comparison(board, task, metric, one, other, gap, "a figure is quoted", {}, {})
            return


def _failed_seeds(entry: Entry) -> list[int]:
    return entry.standing.failed_seeds if entry.standing else []


def _more_seeds(standing: Standing) -> str:
    name, first = shlex.quote(standing.method), max(standing.complete_seeds) + 1
    if standing.origin == "submitted":
        return f"bench submit FILES --method {name} --seed {first}"
    return f"bench run {name} --seed {first} --seed {first + 1}"


def _named(entry: Entry) -> str:
    return f"{entry.method} (reported)" if entry.reported else entry.method


def _gaps(one: Mapping[str, float | None], other: Mapping[str, float | None]) -> dict[str, float]:
    pairs = {name: (score, other[name]) for name, score in one.items()}
    return {name: a - b for name, (a, b) in pairs.items() if a is not None and b is not None}
