"""One dataset's results in order, with ranks, intervals and the published figures among them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from surgboard import Dataset, Metric
from surgboard.arrays import BoolArray
from surgboard.files.digests import digest, slug
from surgboard.results.interface import (
    Cost,
    Facts,
    Manifest,
    QuotedFigure,
    Regime,
    Reported,
    Results,
    StageCost,
    Standing,
    Summary,
    combined_facts,
    dearest,
    place_among,
    seed_count,
    with_regime,
)
from surgboard_leaderboard.jackknife import (
    Gaps,
    Interval,
    Replicates,
    paired_gaps,
    plain_interval,
    score_interval,
)
from surgboard_leaderboard.privacy.gate import Gate

Key = tuple[str, str]
"""Method and origin."""


@dataclass(frozen=True)
class Rank:
    place: int
    best: int
    worst: int
    """The best and the worst place that it could have, given the intervals of its gaps."""


@dataclass(eq=False)
class Entry:
    """One method on one task."""

    method: str
    origin: str
    metric: Metric
    summary: Summary | None
    standing: Standing | None = None
    reported: Reported | None = None
    quoted: Mapping[str, QuotedFigure] = field(default_factory=dict)
    """A reported entry's figures on this task, by metric."""
    quoted_as: QuotedFigure | None = None
    """The quoted figure, if `summary` is in another metric than its column. It must be marked."""
    interval: Interval | str = "it is quoted, with no predictions to check"
    rank: Rank | None = None
    online_rank: Rank | None = None
    name: str = ""
    """What readers see: its title if it has one, without anything private."""
    public_method: str = ""
    """The name that commands take, without anything private."""
    cost: Cost | None = None

    @property
    def key(self) -> Key:
        return self.method, self.origin

    @property
    def figure(self) -> float:
        """Its mean as a chart draws it: in percent if it is a share."""
        return self.metric.factor * self.summary.mean if self.summary else np.nan

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The ends of its interval, in the same unit as `figure`."""
        if isinstance(self.interval, str):
            return None
        return self.metric.factor * self.interval.low, self.metric.factor * self.interval.high

    @property
    def is_online(self) -> bool:
        return self.facts.lookahead == 0

    @property
    def covers_training(self) -> bool:
        """Whether its interval covers the randomness of training. A floor has no randomness."""
        return bool(self.standing and (len(self.standing.complete_seeds) > 1 or self.facts.floor))

    def summary_in(self, metric: str) -> Summary | None:
        """Its mean and spread in this metric. No other quoted metric stands in for it."""
        if self.standing:
            return self.standing.summary(metric)
        return self.quoted[metric].summary if metric in self.quoted else None

    @property
    def merit(self) -> float:
        """Its mean, with the sign that makes more of it better."""
        return self.metric.merit(self.summary.mean) if self.summary else -np.inf

    @property
    def facts(self) -> Facts:
        return self.standing.facts if self.standing else Facts()

    @property
    def unranked_because(self) -> str | None:
        return self.standing.unranked_because if self.standing else "quoted from a paper"


@dataclass(frozen=True)
class TaskBoard:
    dataset: Dataset
    """With only the surgeries that have labels for the task."""
    task: str
    metric_name: str
    entries: list[Entry]
    gaps: Gaps
    """Among `ranked`: by how much the row is ahead of the column."""

    @property
    def ahead(self) -> BoolArray:
        return self.gaps.above_zero

    @cached_property
    def reliably_ahead(self) -> BoolArray:
        """Where the row is `ahead`, and both intervals cover the randomness of training."""
        covered = np.array([entry.covers_training for entry in self.ranked], dtype=bool)
        return self.ahead & covered & covered[:, None]

    @property
    def ranked(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.rank]

    def best_floor(self, *, online: bool = False) -> Entry | None:
        floors = (entry for entry in self.ranked if entry.facts.floor)
        return next((entry for entry in floors if entry.is_online or not online), None)

    @property
    def title(self) -> str:
        return self.dataset.task(self.task).title

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return self.dataset.task(self.task).rules.metrics

    @property
    def metric(self) -> Metric:
        return self.metrics[self.metric_name]

    @property
    def heading(self) -> str:
        return f"{self.title} {self.metric.title}"

    def axis_title(self, board: "Board", gate: Gate) -> str:
        unit = " (%)" if self.metric.is_share else ""
        direction = "" if self.metric.higher_is_better else ", lower is better"
        label = gate.text(board.dataset.label)
        return gate.approve(f"{gate.text(self.heading)}{unit} on {label}{direction}")

    @cached_property
    def other_metrics(self) -> dict[str, Metric]:
        """The other metrics that some entry has. One that cannot rank must be quoted by a paper."""
        quoted = {name for entry in self.entries for name in entry.quoted}
        return {
            name: metric
            for name, metric in self.metrics.items()
            if name != self.metric_name
            and (metric.can_rank or name in quoted)
            and any(entry.summary_in(name) for entry in self.entries)
        }

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The ends of the axis on which intervals are drawn."""
        if self.metric.is_share:
            return 0, 1
        values = [0.0, *(entry.summary.mean for entry in self.entries if entry.summary)]
        for entry in self.entries:
            if isinstance(entry.interval, Interval):
                values += [entry.interval.low, entry.interval.high]
        return min(values), max(values) if max(values) > min(values) else min(values) + 1

    def on_scale(self, value: float) -> float:
        """Where `value` lies on `scale`, from 0 to 1."""
        low, high = self.scale
        return (value - low) / (high - low)


@dataclass(frozen=True, eq=False)
class Row:
    """One method on all of a dataset's tasks, or on one task of several datasets."""

    entries: dict[str, Entry]

    @property
    def first(self) -> Entry:
        return next(iter(self.entries.values()))

    @cached_property
    def facts(self) -> Facts:
        return combined_facts([entry.facts for entry in self.entries.values()])

    @property
    def standings(self) -> list[Standing]:
        return [entry.standing for entry in self.entries.values() if entry.standing]

    @property
    def runs(self) -> list[Manifest]:
        runs = [result.run for standing in self.standings for result in standing.results]
        return list({run.id: run for run in runs}.values())

    @property
    def seeds(self) -> str:
        return seed_count(self.standings)

    @property
    def settings_tried(self) -> int:
        return max((standing.settings_tried for standing in self.standings), default=0)

    @property
    def failed_seeds(self) -> list[int]:
        return sorted({seed for standing in self.standings for seed in standing.failed_seeds})

    @classmethod
    def from_entries(cls, entries: Sequence[Entry | None]) -> "Row":
        return cls({str(position): entry for position, entry in enumerate(entries) if entry})

    @cached_property
    def cost(self) -> Cost | None:
        """The highest cost among its entries."""
        return dearest([entry.cost for entry in self.entries.values()])

    @property
    def main_stage(self) -> StageCost | None:
        """The stage that the TAPIR paper counts: the video model, or else the detector."""
        costs = [standing.cost for standing in self.standings]
        stages = (cost[stage] for stage in ("video", "detector") for cost in costs if stage in cost)
        return next(stages, None)

    @property
    def all_saw_test_data(self) -> bool:
        return all(entry.facts.saw_test_data for entry in self.entries.values())

    @property
    def is_ever_online(self) -> bool:
        return any(entry.is_online for entry in self.entries.values())


@dataclass(frozen=True, eq=False)
class Board:
    """The rows of one dataset that are ranked together."""

    dataset: Dataset
    regime: Regime | None
    tasks: dict[str, TaskBoard]
    keys: dict[str, str]
    """For each of the dataset's tasks, the name that it has in file names and links."""

    @property
    def label(self) -> str:
        return with_regime(self.dataset.label, self.regime)

    @property
    def title(self) -> str:
        return with_regime(self.dataset.title, self.regime)

    @property
    def fingerprint(self) -> str:
        return digest(self.dataset.fingerprint(self.tasks))[:12]

    @cached_property
    def rows(self) -> list[Row]:
        """In the order of the first task, then of the next for those who lack it."""
        entries: dict[Key, dict[str, Entry]] = {}
        for board in self.tasks.values():
            for entry in board.entries:
                entries.setdefault(entry.key, {})[board.task] = entry
        return [Row(by_task) for by_task in entries.values()]


def make_boards(results: Results, gate: Gate, metric: str | None = None) -> list[Board]:
    """One for each dataset and regime that has a result or a published one. Real data is first."""
    standings, boards = results.standings(metric), []
    for dataset in sorted(results.datasets(), key=lambda dataset: dataset.synthetic):
        by_regime: dict[Regime | None, list[Standing]] = {None: []}
        for standing in standings:
            if standing.dataset.name == dataset.name:
                by_regime.setdefault(standing.regime, []).append(standing)
        for regime, measured in by_regime.items():
            quoted = [] if regime else results.reported(dataset, metric)
            if tasks := _task_boards(dataset, metric, measured, quoted):
                boards.append(_named_board(dataset, regime, tasks, gate))
    return boards


def paper_boards(results: Results, gate: Gate, metric: str | None = None) -> list[Board]:
    """The TAPIR paper's figures on its three datasets, wherever PSI-AVA is in the workspace."""
    boards = []
    if any(dataset.kind == "psi-ava" for dataset in results.datasets()):
        for dataset, quoted in results.paper_validation(metric):
            if tasks := _task_boards(dataset, metric, [], quoted):
                boards.append(_named_board(dataset, None, tasks, gate))
    return boards


def _named_board(
    dataset: Dataset, regime: Regime | None, tasks: dict[str, TaskBoard], gate: Gate
) -> Board:
    board = Board(dataset, regime, tasks, _task_keys(dataset, gate))
    _name_rows(board.rows, gate)
    return board


def _task_boards(
    dataset: Dataset, metric: str | None, standings: Sequence[Standing], quoted: Sequence[Reported]
) -> dict[str, TaskBoard]:
    boards = [
        _task_board(
            dataset.for_task(task.name), task.name, metric or task.metric, standings, quoted
        )
        for task in dataset.tasks
        if metric is None or metric in task.rules.metrics
    ]
    return {board.task: board for board in boards if board.entries}


def _task_keys(dataset: Dataset, gate: Gate) -> dict[str, str]:
    keys = {}
    for number, name in enumerate(dataset.task_names, 1):
        is_plain = gate.text(name) == name and name not in ("index", "main")
        keys[name] = slug(name) if is_plain else f"task_{number}"
    return keys


def _name_rows(rows: list[Row], gate: Gate) -> None:
    """Gives each row its public names. Rows that would have the same name get a suffix."""
    rows = sorted(rows, key=lambda row: (row.first.method, row.first.origin))

    def distinct(shown: Callable[[Entry], str]) -> list[str]:
        names, seen = [], Counter[object]()
        for entry in (row.first for row in rows):
            name = gate.row(shown(entry))
            seen[name, entry.origin] += 1
            if seen[name, entry.origin] > 1:
                name = f"{name} ({seen[name, entry.origin]})"
            elif entry.origin == "submitted" and seen[name, "run"]:
                name = f"{name} (submitted)"
            names.append(gate.approve(name))
        return names

    titles = distinct(lambda entry: entry.standing.title if entry.standing else entry.method)
    for row, title, method in zip(rows, titles, distinct(lambda entry: entry.method), strict=True):
        for entry in row.entries.values():
            entry.name, entry.public_method = title, method


def _task_board(
    dataset: Dataset,
    task: str,
    metric_name: str,
    standings: Sequence[Standing],
    quoted: Sequence[Reported],
) -> TaskBoard:
    metric = dataset.task(task).rules.metrics[metric_name]
    entries, replicates = [], {}
    for standing in (standing for standing in standings if standing.task == task):
        entry = Entry(standing.method, standing.origin, metric, standing.summary(), standing)
        entry.interval, entry.cost = "it has no mean", standing.total_cost
        if entry.summary:
            replicates[entry] = Replicates.from_standing(standing)
            interval = score_interval if metric.is_share else plain_interval
            entry.interval = interval(replicates[entry])
        entries.append(entry)
    entries += [
        _quoted_entry(paper, task, metric_name, metric) for paper in quoted if task in paper.figures
    ]
    entries.sort(key=lambda entry: (-entry.merit, entry.method))
    ranked = [entry for entry in entries if metric.can_rank and not entry.unranked_because]
    gaps = paired_gaps([replicates[entry] for entry in ranked])
    gaps = gaps if metric.higher_is_better else Gaps(-gaps.means, gaps.half_widths)
    ahead = gaps.above_zero
    for entry, rank in zip(ranked, ranks(ranked, ahead), strict=True):
        entry.rank = rank
    is_online = np.array([entry.is_online for entry in ranked], dtype=bool)
    online = [entry for entry in ranked if entry.is_online]
    for entry, rank in zip(online, ranks(online, ahead[is_online][:, is_online]), strict=True):
        entry.online_rank = rank
    return TaskBoard(dataset, task, metric_name, entries, gaps)


def _quoted_entry(paper: Reported, task: str, metric_name: str, metric: Metric) -> Entry:
    entry = Entry(paper.quote.method, "reported", metric, None, None, paper, paper.figures[task])
    entry.cost = paper.cost(task)
    if figure := paper.in_column(task, metric_name):
        entry.summary = figure.summary
        entry.quoted_as = None if figure.metric_name == metric_name else figure
    return entry


def places(entries: Sequence[Entry]) -> list[int]:
    merits = [entry.merit for entry in entries]
    return [place_among(merit, merits) for merit in merits]


def ranks(entries: Sequence[Entry], ahead: BoolArray) -> list[Rank]:
    best, worst = 1 + ahead.sum(axis=0), len(entries) - ahead.sum(axis=1)
    return list(map(Rank, places(entries), best.tolist(), worst.tolist()))
