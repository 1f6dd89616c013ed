"""A standing's scores by class and by surgery, averaged over its seeds, and their spread."""

import statistics
from collections.abc import Iterable, Sequence
from functools import partial

from surgboard.results.interface import Result, Standing

SPREADS = {
    "folds": "the standard deviation over folds",
    "seeds": "the standard deviation over seeds, each a mean over folds",
    "surgeries": "the standard deviation over test surgeries, each scored alone",
}


def _value(metric: str, position: int | None, result: Result) -> float | None:
    """The score of the class at this position, or with None that of the whole task."""
    scores = result.evaluation.scores
    if position is None:
        return scores.metrics.get(metric)
    return values[position] if (values := scores.by_class.get(metric)) else None


def class_scores(standing: Standing, metric: str) -> dict[str, float | None]:
    """Each class's mean over the folds that have it. None if the metric gives it no score."""
    scores: dict[str, float | None] = {}
    for position, name in enumerate(standing.dataset.task(standing.task).classes):
        folds = standing.by_fold(partial(_value, metric, position))
        scores[name] = statistics.fmean(folds.values()) if folds else None
    return scores


def metrics_by_class(standings: Sequence[Standing]) -> list[str]:
    """The metrics that have a score for each class. Recall is first: it is a class's accuracy."""
    all_scores = [standing.results[0].evaluation.scores for standing in standings]
    found = dict.fromkeys(name for scores in all_scores for name in scores.by_class)
    metrics = standings[0].metrics if standings else {}
    ranking = [name for name in found if name in metrics and metrics[name].can_rank]
    return sorted(ranking, key=lambda name: name != "recall")


def surgery_scores(standing: Standing, metric: str) -> dict[str, float | None]:
    """The score of each test surgery alone, as a mean over seeds. None if any seed has none."""
    scores: dict[str, float | None] = {}
    for results in standing.folds.values():
        by_seed = [result.evaluation.surgeries.alone[metric] for result in results]
        for name in by_seed[0]:
            known = [score for seed in by_seed if (score := seed[name]) is not None]
            scores[name] = statistics.fmean(known) if len(known) == len(by_seed) else None
    return scores


def spread_of(
    standing: Standing, metric: str, over: str, position: int | None = None
) -> float | None:
    """The sample standard deviation over one of `SPREADS`. None with fewer than two values."""
    value = partial(_value, metric, position)
    if over == "folds":
        return _deviation(standing.by_fold(value).values())
    if over == "surgeries":
        return _deviation(surgery_scores(standing, metric).values())
    seed_means = []
    for results in zip(*standing.folds.values(), strict=True):  # one seed's result in each fold
        known = [score for score in map(value, results) if score is not None]
        if known:
            seed_means.append(statistics.fmean(known))
    return _deviation(seed_means)


def _deviation(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.stdev(known) if len(known) > 1 else None
