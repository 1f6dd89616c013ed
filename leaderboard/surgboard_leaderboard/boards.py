"""One dataset's results in order, with ranks, intervals and the published figures among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surgboard.arrays import BoolArray
from surgboard.datasets.dataset import Dataset
from surgboard.jobs.freshness import Freshness, combined_facts
from surgboard.results.reported import Reported, reported_on
from surgboard.results.rows import METRIC_NAMES
from surgboard.results.standings import Standing, Summary, current_standings
from surgboard.store.manifest import Facts, StageCost
from surgboard_leaderboard.jackknife import Interval, Replicates, reliably_ahead, score_interval
from surgboard_leaderboard.privacy import public_text


@dataclass(frozen=True)
class Rank:
    place: int
    best: int
    worst: int
    """The range that the paired intervals leave open."""


@dataclass(eq=False)
class Entry:
    """One method on one task."""

    method: str
    origin: str
    summary: Summary | None
    standing: Standing | None = None
    reported: Reported | None = None
    interval: Interval | str = "it is quoted, with no predictions to check"
    rank: Rank | None = None
    online_rank: Rank | None = None

    @cached_property
    def name(self) -> str:
        return public_text(self.method)

    @property
    def facts(self) -> Facts:
        return self.standing.facts if self.standing else Facts()

    @property
    def unranked_because(self) -> str | None:
        return self.standing.unranked_because if self.standing else "quoted from a paper"


@dataclass(frozen=True)
class TaskBoard:
    task: str
    metric: str
    entries: list[Entry]
    ahead: BoolArray
    """Among `ranked`: whether the row's method is reliably ahead of the column's."""

    @property
    def ranked(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.rank]

    @property
    def best_floor(self) -> Entry | None:
        return next((entry for entry in self.ranked if entry.facts.floor), None)

    @property
    def heading(self) -> str:
        return f"{self.task.capitalize()} {METRIC_NAMES[self.metric]}"


@dataclass(frozen=True, eq=False)
class Row:
    """One method on all of a dataset's tasks."""

    entries: dict[str, Entry]

    @property
    def first(self) -> Entry:
        return next(iter(self.entries.values()))

    @cached_property
    def facts(self) -> Facts:
        return combined_facts([entry.facts for entry in self.entries.values()])

    @cached_property
    def cost(self) -> dict[str, StageCost]:
        """Of its dearest pipeline; empty if that of any task is unknown."""
        costs = [entry.standing.cost if entry.standing else {} for entry in self.entries.values()]
        return max(costs, key=lambda cost: cost["total"].macs) if all(costs) else {}

    @property
    def paper_cost(self) -> tuple[float | None, float | None]:
        """Parameters and MACs as the paper counts them: the video model's, or the detector's."""
        if reported := self.first.reported:
            return reported.quote.parameters, reported.quote.macs
        costs = [entry.standing.cost for entry in self.entries.values() if entry.standing]
        main = [
            of[stage] for stage in ("video", "detector", "total") for of in costs if stage in of
        ]
        return (main[0].parameters, main[0].macs) if main else (None, None)


@dataclass(frozen=True, eq=False)
class Board:
    dataset: Dataset
    tasks: dict[str, TaskBoard]

    @cached_property
    def rows(self) -> list[Row]:
        """In the order of the first task, then of the next for those who lack it."""
        entries: dict[tuple[str, str], dict[str, Entry]] = {}
        for board in self.tasks.values():
            for entry in board.entries:
                entries.setdefault((entry.method, entry.origin), {})[board.task] = entry
        return [Row(of) for of in entries.values()]


def make_boards(freshness: Freshness) -> list[Board]:
    """One for each dataset that is present and has a result, or a published one."""
    workspace, standings = freshness.workspace, current_standings(freshness)
    boards = []
    for dataset in filter(None, map(workspace.dataset_if_present, workspace.settings.datasets)):
        own, quoted = (
            [of for of in standings if of.dataset is dataset],
            reported_on(workspace, dataset),
        )
        tasks = {name: _task_board(dataset, name, own, quoted) for name in dataset.task_names}
        boards.append(Board(dataset, {name: of for name, of in tasks.items() if of.entries}))
    return [board for board in boards if board.tasks]


def _task_board(
    dataset: Dataset, task: str, standings: Sequence[Standing], quoted: Sequence[Reported]
) -> TaskBoard:
    entries = [Entry(of.method, of.origin, of.summary(), of) for of in standings if of.task == task]
    replicates = {of: Replicates.of(of.standing) for of in entries if of.standing and of.summary}
    for entry in entries:
        complete = entry in replicates
        entry.interval = score_interval(replicates[entry]) if complete else "it has no mean"
    entries += [
        Entry(of.quote.method, "reported", of.summaries[task], reported=of)
        for of in quoted
        if task in of.summaries
    ]
    entries.sort(key=lambda entry: (-entry.summary.mean if entry.summary else 1, entry.method))
    ranked = [entry for entry in entries if not entry.unranked_because]
    ahead = reliably_ahead([replicates[entry] for entry in ranked])
    for entry, rank in zip(ranked, ranks(ranked, ahead), strict=True):
        entry.rank = rank
    online = [at for at, entry in enumerate(ranked) if entry.facts.lookahead == 0]
    among = ranks([ranked[at] for at in online], ahead[np.ix_(online, online)]) if online else []
    for at, rank in zip(online, among, strict=True):
        ranked[at].online_rank = rank
    return TaskBoard(task, dataset.ranking_metric(task), entries, ahead)


def places(entries: Sequence[Entry]) -> list[int]:
    """Equal scores share a place."""
    means = np.array([entry.summary.mean if entry.summary else np.nan for entry in entries])
    return (1 + (means > means[:, None] + 1e-12).sum(axis=1)).tolist()


def ranks(entries: Sequence[Entry], ahead: BoolArray) -> list[Rank]:
    best, worst = 1 + ahead.sum(axis=0), len(entries) - ahead.sum(axis=1)
    return list(map(Rank, places(entries), best.tolist(), worst.tolist()))
