"""Scoring a task of any kind: on a whole fold, and surgery by surgery."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from surgboard.errors import InputError, describe, suggestion
from surgboard.files.digests import digest
from surgboard.tasks.kind import Prediction
from surgboard.tasks.labels import Labels
from surgboard.tasks.metrics import Metric, Scores
from surgboard.tasks.task import Task

PROTOCOL = 2
"""Raising this makes every workspace score its stored predictions again."""
MOST_GROUPS = 50
"""The fold is scored again for each group that is left out, so many groups would be slow."""
_ROUNDING = 1e-9

BySurgery = dict[str, float | None]


class SurgeryScores(Struct, frozen=True):
    """By metric, then by surgery. None where a score is undefined."""

    alone: dict[str, BySurgery]
    """The score of that surgery alone."""
    without: dict[str, BySurgery]
    """The fold's score with that surgery left out, or that group of surgeries."""


def score(
    task: Task,
    labels: Sequence[Any] | Mapping[str, Any],
    predictions: Sequence[Any] | Mapping[str, Any],
) -> Scores:
    """Scores predictions for any surgeries, with the same code that scores a fold for the board.

    Give two lists in the same order, or two dicts by the surgery's name. Each surgery's labels are
    as `video.labels(task)` gives them, and its prediction is as `predict` returns it. Raises
    InputError if they cannot be scored.
    """
    true, given = _by_surgery(labels), _by_surgery(predictions)
    if true.keys() != given.keys() or not true:
        raise InputError(
            f"There are labels for {len(true)} surgeries and predictions for {len(given)}. Give "
            "both for the same surgeries, and for one at least."
        )
    kind, truth, checked = task.rules, {}, {}
    for name in true:
        try:
            held = truth[name] = kind.held(true[name])
            kind.check_labels(held.values, task, held.keyframes, None)
            checked[name] = kind.check(given[name], task, held.keyframes, None)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    kind.check_together(list(checked.values()), task)
    return score_tallies(task, list(tally_surgeries(task, truth, checked).values()))


def _by_surgery(given: Sequence[Any] | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    if not isinstance(given, list | tuple):
        raise InputError("Give a list with an entry for each surgery, also where there is one.")
    return {f"surgery {position}": entry for position, entry in enumerate(given)}


def tally_surgeries(
    task: Task, truth: Mapping[str, Labels], predictions: Mapping[str, Prediction]
) -> dict[str, Any]:
    """The predictions must have passed their kind's `check`."""
    with faults_of_kind(task):
        return {
            name: task.rules.tally(labels.values, predictions[name], task)
            for name, labels in truth.items()
        }


def score_tallies(task: Task, tallies: Sequence[Any]) -> Scores:
    """The kind's scores as plain numbers, without the metrics that are undefined."""
    with faults_of_kind(task):
        found, known = task.rules.score(tallies, task), task.rules.metrics
        if not isinstance(found, Scores):
            raise TypeError(f"score must return Scores, not {type(found).__name__}")
        metrics = {name: _checked(known, name, value) for name, value in found.metrics.items()}
        by_class = {
            name: [_checked(known, name, value) for value in values]
            for name, values in found.by_class.items()
        }
        if any(len(values) != len(task.classes) for values in by_class.values()):
            raise ValueError("by_class needs a value for each class")
        return Scores(
            {name: value for name, value in metrics.items() if value is not None},
            by_class,
            np.asarray(found.instances, dtype=np.int64).tolist(),
        )


def _checked(metrics: Mapping[str, Metric], name: str, value: float | None) -> float | None:
    if name not in metrics:
        raise ValueError(f"it has no metric named {name!r}. {suggestion(name, metrics)}")
    if value is None or math.isnan(value):
        return None
    low, high = metrics[name].range or (-math.inf, math.inf)
    if not low - _ROUNDING <= value <= high + _ROUNDING or math.isinf(value):
        raise ValueError(f"its {name} is {value:g}, which is outside that metric's range")
    return float(value)


@contextlib.contextmanager
def faults_of_kind(task: Task) -> Iterator[None]:
    """Turns any exception in a kind's code into an InputError, so users see no traceback."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The kind {task.scored_as} failed on {task.name}: {describe(error)}"
        ) from error


def score_surgeries(
    task: Task, tallies: Mapping[str, Any], groups: Mapping[str, str]
) -> SurgeryScores:
    """Scores each surgery alone, and the fold without each group. `groups` goes by surgery."""

    def metrics_of(names: Sequence[str]) -> Mapping[str, float]:
        return score_tallies(task, [tallies[name] for name in names]).metrics if names else {}

    def by_metric(found: Mapping[str, Mapping[str, float]]) -> dict[str, BySurgery]:
        return {
            metric: {name: metrics.get(metric) for name, metrics in found.items()}
            for metric in task.rules.metrics
        }

    left_out = jackknife_groups({name: groups[name] for name in tallies})
    alone = {name: metrics_of([name]) for name in tallies}
    without = {
        group: metrics_of([name for name in tallies if name not in members])
        for group, members in left_out.items()
    }
    return SurgeryScores(by_metric(alone), by_metric(without))


def jackknife_groups(groups: Mapping[str, str]) -> dict[str, list[str]]:
    """From each surgery's group to the lists of surgeries that are left out together.

    More than MOST_GROUPS groups are merged into that many parts, always in the same way.
    """
    names = sorted(set(groups.values()))
    if len(names) > MOST_GROUPS:
        shuffled = sorted(names, key=digest)
        part_of = {name: f"part {at % MOST_GROUPS + 1}" for at, name in enumerate(shuffled)}
        groups = {surgery: part_of[group] for surgery, group in groups.items()}
    members: dict[str, list[str]] = {}
    for surgery, group in groups.items():
        members.setdefault(group, []).append(surgery)
    return members
