"""One method's current results on one task of one dataset."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from surgboard.cost.pipeline import stages_of, with_total
from surgboard.datasets.dataset import Dataset
from surgboard.errors import InputError, look_up, suggestion
from surgboard.jobs.freshness import Freshness, combined_facts
from surgboard.jobs.plan import widest
from surgboard.scoring.fold import METRICS
from surgboard.store.evaluation import Evaluation
from surgboard.store.manifest import Cell, Facts, Manifest, StageCost
from surgboard.tasks import TASKS


@dataclass(frozen=True)
class Result:
    run: Manifest
    cell: Cell
    evaluation: Evaluation


@dataclass(frozen=True, eq=False)
class Standing:
    dataset: Dataset
    task: str
    method: str
    origin: str
    folds: dict[str, list[Result]]
    """One result for each seed. A fold with none is absent."""
    freshness: Freshness

    @cached_property
    def results(self) -> list[Result]:
        return [result for results in self.folds.values() for result in results]

    @cached_property
    def facts(self) -> Facts:
        return combined_facts([self.freshness.facts(result.run) for result in self.results])

    @cached_property
    def cost(self) -> dict[str, StageCost]:
        """By stage. Empty where it is unknown."""
        measured = (stages_of(result.run, self.freshness.by_id) for result in self.results)
        return with_total(next(filter(None, measured), []))

    @property
    def metric(self) -> str:
        return self.dataset.ranking_metric(self.task)

    @property
    def missing_folds(self) -> list[str]:
        return [fold.name for fold in self.dataset.folds if fold.name not in self.folds]

    @property
    def seeds(self) -> list[int]:
        return sorted({result.run.seed for result in self.results})

    def by_fold(self, value: Callable[[Result], float | None]) -> dict[str, float]:
        """The mean over seeds, in each fold where every seed has the value."""
        given = {fold: [value(of) for of in results] for fold, results in self.folds.items()}
        known = {fold: [of for of in values if of is not None] for fold, values in given.items()}
        return {fold: statistics.fmean(of) for fold, of in known.items() if of == given[fold]}

    def fold_scores(self, metric: str | None = None) -> dict[str, float]:
        return self.by_fold(
            lambda result: result.evaluation.scores.metrics.get(metric or self.metric)
        )

    def summary(self, metric: str | None = None) -> "Summary | None":
        return summarise(self.fold_scores(metric), self.dataset)

    @cached_property
    def mean(self) -> float | None:
        return summary.mean if (summary := self.summary()) else None

    def seed_spread(self) -> float | None:
        """The sample deviation of the dataset's figure, over the seeds that have every fold."""
        scores: dict[int, dict[str, float]] = defaultdict(dict)
        for result in self.results:
            if (value := result.evaluation.scores.metrics.get(self.metric)) is not None:
                scores[result.run.seed][result.cell.fold] = value
        means = [of.mean for folds in scores.values() if (of := summarise(folds, self.dataset))]
        return statistics.stdev(means) if len(means) > 1 else None

    @property
    def unranked_because(self) -> str | None:
        if self.missing_folds:
            return f"no result for {', '.join(self.missing_folds)}"
        if self.mean is None:
            return f"its predictions have no {self.metric}"
        return "test data shaped it" if self.facts.saw_test_data else None


@dataclass(frozen=True)
class Summary:
    mean: float
    spread: float | None
    """The sample deviation over folds. One fold has none."""


def summarise(by_fold: dict[str, float], dataset: Dataset) -> Summary | None:
    """None unless every fold has a score."""
    if len(by_fold) < len(dataset.folds):
        return None
    values = list(by_fold.values())
    return Summary(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None)


def current_standings(freshness: Freshness, *, tuning: bool = False) -> list[Standing]:
    """In the order of `bench.toml`'s datasets, then by task and name."""
    workspace = freshness.workspace
    evaluations = workspace.store.evaluations()
    groups: dict[tuple[str, str, str, str], list[Result]] = defaultdict(list)
    for run in freshness.manifests:
        if run.tuning == tuning and freshness.is_fresh(run):
            for cell in run.cells:
                if evaluation := evaluations.get((run.id, cell.fold, cell.task)):
                    group = (run.dataset, cell.task, run.method, run.origin)
                    groups[group].append(Result(run, cell, evaluation))
    standings = []
    for (name, task, method, origin), results in sorted(groups.items()):
        dataset, counted = workspace.dataset(name), list(_counted(results))
        folds = {of.name: [r for r in counted if r.cell.fold == of.name] for of in dataset.folds}
        folds = {fold: results for fold, results in folds.items() if results}
        standings.append(Standing(dataset, task, method, origin, folds, freshness))
    order = list(workspace.settings.datasets)
    standings.sort(
        key=lambda of: (order.index(of.dataset.name), of.dataset.task_names.index(of.task))
    )
    return standings


def _counted(results: list[Result]) -> Iterator[Result]:
    """One for each fold and seed: the latest submission, or the first run of the widest fit."""
    if results[0].run.origin == "run":
        tasks = widest([result.run.tasks for result in results])
        results = [result for result in reversed(results) if result.run.tasks == tasks]
    chosen = {(result.run.seed, result.cell.fold): result for result in results}
    return (chosen[key] for key in sorted(chosen))


def select(
    freshness: Freshness,
    standings: Sequence[Standing],
    methods: Sequence[str] = (),
    datasets: Sequence[str] = (),
    tasks: Sequence[str] = (),
    metric: str | None = None,
) -> list[Standing]:
    """Those that match. A name that could match nothing is refused."""
    known = {
        "method with results": (methods, [run.method for run in freshness.manifests]),
        "dataset": (datasets, list(freshness.workspace.settings.datasets)),
        "task": (tasks, list(TASKS)),
        "metric": ([metric] if metric else [], list(METRICS)),
    }
    for what, (asked, names) in known.items():
        for name in asked:
            look_up(name, dict.fromkeys(names), what)
    return [
        standing
        for standing in standings
        if standing.method in (methods or [standing.method])
        and standing.dataset.name in (datasets or [standing.dataset.name])
        and standing.task in (tasks or [standing.task])
    ]


def chosen_results(
    freshness: Freshness,
    name: str,
    dataset: str | None = None,
    fold: str | None = None,
    seed: int | None = None,
    task: str | None = None,
) -> list[Result]:
    """The results of one run folder, or of a method on one dataset, fold and seed."""
    everything = [result for of in current_standings(freshness) for result in of.results]
    found = [
        result
        for result in everything
        if (result.run.method == name or result.run.id == Path(name).name)
        and dataset in (None, result.run.dataset)
        and fold in (None, result.cell.fold)
        and task in (None, result.cell.task)
        and seed in (None, result.run.seed)
    ]
    if not found:
        methods = dict.fromkeys(result.run.method for result in everything)
        hint = "See bench status." if name in methods else suggestion(name, methods)
        raise InputError(f"No current result matches {name!r}. {hint}")
    for option, values in {
        "--dataset": {result.run.dataset for result in found},
        "--seed": {str(result.run.seed) for result in found},
    }.items():
        if len(values) > 1:
            raise InputError(f"Say which with {option}: {', '.join(sorted(values))}.")
    return found
