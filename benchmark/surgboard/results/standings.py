"""One method's current results on one task of one dataset."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from msgspec.structs import replace

from surgboard.data.dataset import Dataset
from surgboard.errors import first_few, look_up
from surgboard.methods.curves import Curve, read_curves
from surgboard.methods.regime import Regime, regime_of, regime_order
from surgboard.methods.variants import stated_settings, title_of
from surgboard.planning.plan import widest
from surgboard.planning.snapshot import Snapshot
from surgboard.records.combining import combined_facts
from surgboard.records.evaluation import Evaluation
from surgboard.records.manifest import WORKDIR, Cell, Facts, Manifest, StageCost
from surgboard.results.cost import Cost, stages_of, training_seconds, with_total
from surgboard.results.facts import known_regime, run_facts, used_runs
from surgboard.results.trying import earlier_settings, failed_seeds, family_of, settings_tried
from surgboard.tasks.metrics import DASH, Metric
from surgboard.tasks.panels import Panel


@dataclass(frozen=True)
class Result:
    run: Manifest
    cell: Cell
    evaluation: Evaluation


@dataclass(frozen=True, eq=False)
class Standing:
    dataset: Dataset
    """With only the surgeries that have labels for the task."""
    task: str
    metric: str
    """The one that its figures and its rank are in."""
    method: str
    origin: str
    regime: Regime | None
    listed: list[Result]
    """One result for each seed and fold that has one, whether or not that seed counts."""
    settings_tried: int
    """How many settings of its method were scored on the test set."""
    peers: "list[Standing]"
    """All the standings on this task of this dataset, in the same regime."""
    _snapshot: Snapshot

    @cached_property
    def complete_seeds(self) -> list[int]:
        """Only a seed that has every fold counts."""
        folds = Counter(result.run.seed for result in self.listed)
        return sorted(seed for seed, count in folds.items() if count == len(self.dataset.folds))

    @cached_property
    def incomplete_seeds(self) -> list[int]:
        return sorted({result.run.seed for result in self.listed} - set(self.complete_seeds))

    @cached_property
    def failed_seeds(self) -> list[int]:
        return failed_seeds(self._snapshot, [result.run for result in self.listed], self.task)

    @cached_property
    def removed_seeds(self) -> list[int]:
        removed = {seed for result in self.listed for seed in result.run.amendments.removed_seeds}
        return sorted(removed - {result.run.seed for result in self.listed})

    @cached_property
    def folds(self) -> dict[str, list[Result]]:
        """One result for each complete seed. Where there is no such seed, whatever there is."""
        seeds = self.complete_seeds or self.incomplete_seeds
        folds: dict[str, list[Result]] = {fold.name: [] for fold in self.dataset.folds}
        for result in self.listed:
            if result.run.seed in seeds:
                folds[result.cell.fold].append(result)
        return {fold: results for fold, results in folds.items() if results}

    @cached_property
    def results(self) -> list[Result]:
        return [result for results in self.folds.values() for result in results]

    @property
    def seeds(self) -> int:
        """How many seeds each of its figures is averaged over."""
        return min(map(len, self.folds.values()))

    @property
    def validate(self) -> bool:
        return self.listed[0].run.validate

    @cached_property
    def title(self) -> str:
        return title_of(self._snapshot.workspace.settings.methods, self.method) or self.method

    @cached_property
    def facts(self) -> Facts:
        runs = sorted((result.run for result in self.listed), key=lambda run: run.created)
        facts = combined_facts([run_facts(self._snapshot, run) for run in runs])
        if self.removed_seeds:
            note = f"The results of {seeds_in_words(self.removed_seeds)} were removed."
            return replace(facts, notes=[*facts.notes, note])
        return facts

    @cached_property
    def cost(self) -> dict[str, StageCost]:
        """By stage. Empty where it is unknown."""
        runs, used = self._snapshot.runs.by_id, partial(used_runs, self._snapshot)
        measured = (stages_of(result.run, runs, used) for result in self.results)
        return with_total(next(filter(None, measured), []))

    @property
    def total_cost(self) -> Cost | None:
        """As it was measured, or else as a submission declares it."""
        if total := self.cost.get("total"):
            return Cost(total.parameters, total.macs, "measured")
        facts = self.facts
        return (
            Cost(facts.parameters, facts.macs, "declared")
            if facts.parameters or facts.macs
            else None
        )

    @property
    def metrics(self) -> Mapping[str, Metric]:
        """All that its task has."""
        return self.dataset.task(self.task).rules.metrics

    def panels(self) -> list[Panel]:
        """Those of its first seed, fold by fold."""
        store = self._snapshot.workspace.store
        firsts = [first for first, *_ in self.folds.values()]
        return [panel for first in firsts for panel in store.panels(first.run.id, first.cell)]

    def curves(self) -> dict[str, dict[str, Curve]]:
        """What its first seed has logged: by name, then by fold."""
        runs = self._snapshot.workspace.store.runs
        curves: dict[str, dict[str, Curve]] = {}
        for fold, (first, *_) in self.folds.items():
            for name, curve in read_curves(runs / first.run.id / WORKDIR).items():
                curves.setdefault(name, {})[fold] = curve
        return curves

    @property
    def training_size(self) -> str:
        """How many surgeries a fold's model was trained on, if it has a regime. Such as "3–4"."""
        runs = [result.run for result in self.results]
        return span_of([len(run.trained_with) for run in runs if run.trained_with])

    def training_seconds(self) -> float | None:
        """The mean over folds and seeds."""
        by_id = self._snapshot.runs.by_id
        seconds = [training_seconds(result.run, by_id) for result in self.results]
        return None if None in seconds else statistics.fmean(taken or 0 for taken in seconds)

    def vouched_changes(self) -> list[tuple[str, str]]:
        """Each change that the user vouched for, in its runs or those they need, with the row."""
        runs, changes = [result.run for result in self.results], []
        for run in runs:
            runs += [self._snapshot.runs.by_id[id] for id in run.needs]
            voucher = self._snapshot.freshness.voucher_of(run)
            for change in [*run.trained_before, *(voucher.changes if voucher else [])]:
                changes.append((run.method, change))
        return changes

    @property
    def missing_folds(self) -> list[str]:
        return [fold.name for fold in self.dataset.folds if fold.name not in self.folds]

    def by_fold(self, value: Callable[[Result], float | None]) -> dict[str, float]:
        """The mean over seeds, in each fold where every seed has the value."""
        means = {}
        for fold, results in self.folds.items():
            known = [found for found in map(value, results) if found is not None]
            if len(known) == len(results):
                means[fold] = statistics.fmean(known)
        return means

    def fold_scores(self, metric: str | None = None) -> dict[str, float]:
        return self.by_fold(
            lambda result: result.evaluation.scores.metrics.get(metric or self.metric)
        )

    def summary(self, metric: str | None = None) -> "Summary | None":
        if metric in (None, self.metric):
            return self._ranking_summary
        return self._summarise(metric)

    @cached_property
    def _ranking_summary(self) -> "Summary | None":
        return self._summarise(self.metric)

    def _summarise(self, metric: str | None) -> "Summary | None":
        return summarise(self.fold_scores(metric), self.dataset) if self.complete_seeds else None

    @cached_property
    def mean(self) -> float | None:
        return summary.mean if (summary := self.summary()) else None

    @cached_property
    def seed_means(self) -> list[float]:
        """The dataset's figure for each complete seed."""
        if self.mean is None:
            return []
        by_seed = zip(*self.folds.values(), strict=True)
        return [
            statistics.fmean(result.evaluation.scores.metrics[self.metric] for result in results)
            for results in by_seed
        ]

    def seed_spread(self) -> float | None:
        """The sample standard deviation of the dataset's figure over seeds."""
        return statistics.stdev(self.seed_means) if len(self.seed_means) > 1 else None

    @cached_property
    def unranked_because(self) -> str | None:
        if self.failed_seeds:
            return f"{seeds_in_words(self.failed_seeds)} failed"
        if self.missing_folds:
            return f"no result for {', '.join(self.missing_folds)}"
        if not self.complete_seeds:
            return "no seed has every fold"
        if self.mean is None:
            return f"its predictions have no {self.metric}"
        return "test data shaped it" if self.facts.saw_test_data else None

    @cached_property
    def rank(self) -> int | None:
        metric = self.metrics[self.metric]
        if self.validate or self.unranked_because or self.mean is None or not metric.can_rank:
            return None
        ranked = [peer.mean for peer in self.peers if not peer.unranked_because]
        merits = [metric.merit(mean) for mean in ranked if mean is not None]
        return place_among(metric.merit(self.mean), merits)


def place_among(score: float, scores: Sequence[float]) -> int:
    """The highest comes first, and equal scores share a place."""
    return 1 + sum(other > score + 1e-12 for other in scores)


def span_of(counts: Sequence[int]) -> str:
    if not counts:
        return DASH
    return str(counts[0]) if len(set(counts)) == 1 else f"{min(counts)}–{max(counts)}"


def seeds_in_words(seeds: Sequence[int]) -> str:
    return f"{'seed' if len(seeds) == 1 else 'seeds'} {first_few(seeds)}"


@dataclass(frozen=True)
class Summary:
    mean: float
    spread: float | None
    """The sample standard deviation over folds. One fold has none."""


def summarise(by_fold: dict[str, float], dataset: Dataset) -> Summary | None:
    """None unless every fold has a score."""
    if len(by_fold) < len(dataset.folds):
        return None
    values = list(by_fold.values())
    mean = statistics.fmean(values)
    squares = sum((value - mean) ** 2 for value in values)  # statistics.stdev is 20 times as slow
    return Summary(mean, math.sqrt(squares / (len(values) - 1)) if len(values) > 1 else None)


def current_standings(
    snapshot: Snapshot, *, validate: bool = False, metric: str | None = None
) -> list[Standing]:
    """In the order of `bench.toml`'s datasets, then by regime, task and name.

    With a `metric`: only on the tasks that have it, and ranked by it.
    """
    workspace = snapshot.workspace
    if metric:
        known = (name for kind in workspace.catalogue.kinds.values() for name in kind.metrics)
        look_up(metric, dict.fromkeys(known), "metric")
    evaluations = workspace.store.evaluations()
    tried = settings_tried(snapshot.runs, evaluations)
    groups: dict[tuple[str, str, str, str], list[Result]] = defaultdict(list)
    for name, run in _listed_runs(snapshot, validate):
        for cell in run.cells:
            evaluation = evaluations.get((run.id, cell.fold, cell.task))
            if evaluation and cell not in run.amendments.replaced:
                groups[run.dataset, cell.task, name, run.origin].append(
                    Result(run, cell, evaluation)
                )
    boards: dict[tuple[str, str, Regime | None], list[Standing]] = defaultdict(list)
    for (dataset, task, method, origin), results in sorted(groups.items()):
        data = workspace.dataset(dataset).for_task(task)
        if metric and metric not in data.task(task).rules.metrics:
            continue
        listed = _counted(results, data)
        regime = _regime(snapshot, listed[0].run)
        peers = boards[dataset, task, regime]
        count = len(tried.get((family_of(listed[0].run), task), ()))
        ranking = metric or data.task(task).metric
        peers.append(
            Standing(data, task, ranking, method, origin, regime, listed, count, peers, snapshot)
        )
    standings = [standing for peers in boards.values() for standing in peers]
    order = list(workspace.settings.datasets)
    return sorted(
        standings,
        key=lambda standing: (
            order.index(standing.dataset.name),
            regime_order(standing.regime),
            standing.dataset.task_names.index(standing.task),
        ),
    )


def _regime(snapshot: Snapshot, run: Manifest) -> Regime | None:
    if known := known_regime(run):
        return known if known.overrides() else None
    return regime_of(stated_settings(snapshot.workspace.settings.methods, run.method), run.method)


def _listed_runs(snapshot: Snapshot, validate: bool) -> Iterator[tuple[str, Manifest]]:
    """Each with the name of its row. Tuning compares settings, so earlier ones stay listed."""
    for run in snapshot.runs:
        if run.validate != validate:
            continue
        if snapshot.freshness.is_fresh(run):
            yield run.method, run
        elif validate and (name := earlier_settings(snapshot, run)):
            yield name, run


def left_out(snapshot: Snapshot, *, validate: bool = False) -> list[Manifest]:
    """The stale and failed runs that no table shows."""
    runs = snapshot.freshness.not_counted(validate=validate)
    return [run for run in runs if not (validate and earlier_settings(snapshot, run))]


def _counted(results: list[Result], dataset: Dataset) -> list[Result]:
    """One for each fold and seed: the first run, of the fit that has the most tasks."""
    if results[0].run.origin == "run":
        tasks = widest([result.run.tasks for result in results])
        results = [result for result in reversed(results) if result.run.tasks == tasks]
    chosen = {(result.run.seed, result.cell.fold): result for result in results}
    # In the order of the dataset's folds, then by seed.
    place = {fold.name: at for at, fold in enumerate(dataset.folds)}
    return sorted(chosen.values(), key=lambda result: (place[result.cell.fold], result.run.seed))
