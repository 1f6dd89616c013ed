"""Scores as flat rows, for `--json`, `--csv` and pandas."""

from collections.abc import Iterable, Iterator
from typing import Any

from surgboard.data.dataset import Dataset
from surgboard.methods.regime import Regime
from surgboard.results.standings import Standing, span_of
from surgboard.tasks.metrics import DASH, Scores

ONE_FILE = (
    "One file held the predictions of several folds. Each fold needs a model that never saw it."
)
Row = dict[str, Any]
SCORE_COLUMNS = (
    "dataset",
    "task",
    "fold",
    "metric",
    "value",
    "classes_scored",
    "classes",
    "synthetic",
)
RESULT_COLUMNS = (
    "method",
    "seed",
    "origin",
    *SCORE_COLUMNS,
    "saw_test_data",
    "rank",
    "seeds",
    "seed_counts",
    "settings_tried",
    "train_share",
    "trained_on",
)


def score_rows(
    dataset: Dataset, task: str, fold: str, scores: Scores, *, per_class: bool = False
) -> Iterator[Row]:
    place = {"dataset": dataset.name, "task": task, "fold": fold}
    context = {
        "classes_scored": scores.classes_scored,
        "classes": len(scores.instances),
        "synthetic": dataset.synthetic,
    }
    for metric, value in scores.metrics.items():
        yield {**place, "metric": metric, "value": value, **context}
    for metric, values in scores.by_class.items() if per_class else ():
        for name, figure in zip(dataset.task(task).classes, values, strict=True):
            if figure is not None:
                yield {
                    **place,
                    "metric": name_by_class(metric),
                    "value": figure,
                    **context,
                    "class": name,
                }


def name_by_class(metric: str) -> str:
    """A class's figure has a name of its own, so that no script takes it for the whole one."""
    return "ap" if metric == "map" else f"{metric}_of_class"


def result_rows(standings: Iterable[Standing], *, per_class: bool = False) -> list[Row]:
    return [
        {"method": standing.method, "seed": result.run.seed, "origin": standing.origin, **row}
        | {
            "saw_test_data": standing.facts.saw_test_data,
            "rank": standing.rank,
            "seeds": standing.seeds,
            "seed_counts": result.run.seed in standing.complete_seeds,
            "settings_tried": standing.settings_tried,
            "train_share": (standing.regime or Regime()).train_share,
            "trained_on": (standing.regime or Regime()).trained_on or standing.dataset.name,
        }
        for standing in standings
        for result in standing.listed
        for row in score_rows(
            standing.dataset,
            standing.task,
            result.cell.fold,
            result.evaluation.scores,
            per_class=per_class,
        )
    ]


def seed_count(standings: Iterable[Standing]) -> str:
    """Of one row. Its tasks may differ in it."""
    return span_of([standing.seeds for standing in standings])


def readable_time(seconds: float | None) -> str:
    if seconds is None:
        return DASH
    units = {"days": 86_400, "h": 3600, "min": 60, "s": 1}
    unit = next((name for name, size in units.items() if seconds >= 2 * size), "s")
    return f"{seconds / units[unit]:,.1f} {unit}"
