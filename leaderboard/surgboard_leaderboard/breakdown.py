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
    """Of the whole task, or of the class at this position."""
    scores = result.evaluation.scores
    if position is None:
        return scores.metrics.get(metric)
    return values[position] if (values := scores.by_class.get(metric)) else None


def class_scores(standing: Standing, metric: str) -> dict[str, float | None]:
    """As the mean over the folds that have the class. None where the metric has no such figure."""
    scores: dict[str, float | None] = {}
    for position, name in enumerate(standing.dataset.task(standing.task).classes):
        folds = standing.by_fold(partial(_value, metric, position))
        scores[name] = statistics.fmean(folds.values()) if folds else None
    return scores


def metrics_by_class(standings: Sequence[Standing]) -> list[str]:
    """Those that any of these has for each class. Recall is first: it is a class's accuracy."""
    scores = [standing.results[0].evaluation.scores for standing in standings]
    found = dict.fromkeys(name for own in scores for name in own.by_class)
    metrics = standings[0].metrics if standings else {}
    ranking = [name for name in found if name in metrics and metrics[name].can_rank]
    return sorted(ranking, key=lambda name: name != "recall")


def surgery_scores(standing: Standing, metric: str) -> dict[str, float | None]:
    """On each test surgery alone."""
    scores: dict[str, float | None] = {}
    for results in standing.folds.values():
        by_seed = [result.evaluation.surgeries.alone[metric] for result in results]
        for name in by_seed[0]:
            known = [own for seed in by_seed if (own := seed[name]) is not None]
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
    by_seed = ([*map(value, results)] for results in zip(*standing.folds.values(), strict=True))
    known = ([score for score in folds if score is not None] for folds in by_seed)
    return _deviation(statistics.fmean(folds) for folds in known if folds)


def _deviation(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.stdev(known) if len(known) > 1 else None
