"""Noticing predictions whose classes are numbered in another order than the dataset's.

Only a few orders that have a name are tried. A search of all orders would fit the test labels.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from natsort import natsorted

from surgboard.arrays import IntArray
from surgboard.errors import InputError
from surgboard.tasks.formats.class_order import ClassOrder
from surgboard.tasks.formats.labelled import LabelledData
from surgboard.tasks.kind import Prediction
from surgboard.tasks.labels import Labels
from surgboard.tasks.task import Task


class OtherOrder(InputError):
    """The message names the order, and the option with which the files are scored in it."""


def review_class_order(
    dataset: LabelledData,
    order: ClassOrder,
    truth: Mapping[str, Labels],
    found: Mapping[str, Prediction],
    *,
    with_numbers: bool,
) -> None:
    """Refuses predictions that do badly as they were read, and far better in a named order."""
    task, labels = order.task, [held.values for held in truth.values()]
    counts = task.rules.intake.confusion(labels, [found[name] for name in truth], task)
    if counts is None:
        return
    as_read = list(order.positions)
    better: dict[int, tuple[str, list[int]]] = {}
    for name, positions in _named_orders(dataset.for_task(task.name), task):
        # What was read as class p is class meant[p] in this order.
        meant = np.array([positions[as_read.index(at)] for at in range(len(positions))])
        if _is_far_better(counts, meant):
            better.setdefault(int(counts[meant, np.arange(len(meant))].sum()), (name, positions))
    if not better:
        return
    name, positions = better[max(better)]
    other = replace(order, positions=positions)
    raise OtherOrder(
        f"as read, {counts.trace() / counts.sum():.0%} of its top classes are right, but "
        f"{max(better) / counts.sum():.0%} with the classes {name}. It was read with this order. "
        f"{order.described()} If the model's classes are {name}, add "
        f"{other.as_option(with_numbers=with_numbers)}. If the order above is correct, give "
        "that order with --classes."
    )


def _named_orders(dataset: LabelledData, task: Task) -> Iterator[tuple[str, list[int]]]:
    """Each order's name, and the position in `task.classes` of each of its classes in turn."""
    names, positions = task.classes, list(range(len(task.classes)))
    yield "as the dataset's files number them", sorted(positions, key=lambda at: task.ids[at])
    alphabetical = "in alphabetical order"
    yield alphabetical, sorted(positions, key=lambda at: names[at])
    yield alphabetical, sorted(positions, key=lambda at: names[at].casefold())
    yield alphabetical, natsorted(positions, key=lambda at: names[at].casefold())
    appearing = "in order of first appearance"
    firsts = {
        surgery.name: _first_rows(surgery.labels[task.name], task)
        for surgery in dataset.by_name.values()
    }
    fold = dataset.folds[0]
    for surgeries in (list(firsts), sorted(firsts), fold.train, fold.test):
        seen = [
            at for name in surgeries for at in sorted(firsts[name], key=firsts[name].__getitem__)
        ]
        yield appearing, list(dict.fromkeys([*seen, *positions]))
    # Where the first surgery skips a class, people still number them as operations usually go.
    usual = [
        np.median([first[at] for first in firsts.values() if at in first] or [1])
        for at in positions
    ]
    yield appearing, sorted(positions, key=lambda at: usual[at])
    if len(positions) > 2:  # with two classes, a shift would be the search of all orders
        yield "shifted by one", positions[-1:] + positions[:-1]
        yield "shifted by one", positions[1:] + positions[:1]


def _first_rows(labels: Labels, task: Task) -> dict[int, float]:
    """How far into a surgery's labels each class first appears, from 0 to 1."""
    classes = task.rules.intake.classes_in_order(labels.values)
    present, first = np.unique(classes, return_index=True)
    return dict(zip(present.tolist(), (first / max(1, len(classes))).tolist(), strict=True))


def _is_far_better(counts: IntArray, meant: IntArray) -> bool:
    """Whether another order is much better, judged by the mean recall of the classes it moves.

    Each class has the same weight. So a model that always predicts one class gains nothing when
    that class is swapped with a common one.
    """
    classes, totals = np.arange(len(meant)), counts.sum(axis=1)
    moved = np.flatnonzero((meant != classes) & (totals > 0))
    if len(moved) < 2:
        return False
    hits, other_hits = counts[moved, moved], counts[moved, np.argsort(meant)[moved]]
    recall, other_recall = hits / totals[moved], other_hits / totals[moved]
    above_chance = min(2 / np.count_nonzero(totals), 0.7)
    is_far = other_recall.mean() >= max(3 * recall.mean(), recall.mean() + 0.15, above_chance)
    for_most_classes = np.count_nonzero(other_recall > recall) > len(moved) / 2
    gained, lost = int(other_hits.sum()), int(hits.sum())
    is_perfect = counts[meant, classes].sum() == counts.sum()
    is_no_luck = is_perfect or gained - lost >= 3 * np.sqrt(gained + lost)
    return bool(is_far and for_most_classes and is_no_luck)
