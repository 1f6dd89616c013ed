"""A kind's bars and matrices, with those of all folds added up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from surgboard import Bars, Matrix
from surgboard.results.interface import Panel

Titled = TypeVar("Titled", bound=Panel)


@dataclass(frozen=True)
class BarChart:
    title: str
    note: str
    counts: dict[str, int]

    def length(self, count: int) -> float:
        """From 0 to 1."""
        return count / (max(self.counts.values()) or 1)


@dataclass(frozen=True)
class Confusion:
    title: str
    note: str
    names: list[str]
    shares: list[list[float]]
    """In percent of each row. A class that is never true has a row of zeros."""


def by_title(panels: Sequence[Panel], form: type[Titled]) -> dict[str, list[Titled]]:
    alike: dict[str, list[Titled]] = {}
    for panel in panels:
        if isinstance(panel, form):
            alike.setdefault(panel.title, []).append(panel)
    return alike


def bar_charts(panels: Sequence[Panel]) -> list[BarChart]:
    charts = []
    for title, folds in by_title(panels, Bars).items():
        totals: Counter[str] = Counter()
        for fold in folds:
            totals.update(fold.counts)
        charts.append(BarChart(title, folds[0].note, dict(totals)))
    return charts


def confusions(panels: Sequence[Panel]) -> list[Confusion]:
    return [_confusion(folds) for folds in by_title(panels, Matrix).values()]


def _confusion(folds: Sequence[Matrix]) -> Confusion:
    """Folds may have different names."""
    names = list(dict.fromkeys(name for fold in folds for name in fold.names))
    counts = np.zeros((len(names), len(names)))
    for fold in folds:
        positions = [names.index(name) for name in fold.names]
        np.add.at(counts, np.ix_(positions, positions), fold.counts)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return Confusion(folds[0].title, folds[0].note, names, shares.tolist())
