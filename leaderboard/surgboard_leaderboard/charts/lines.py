"""Charts of lines: what a training logged, and score against the share of training data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from surgboard.results.interface import LOSS, Regime, Standing, overridden, split_overrides
from surgboard_leaderboard.boards import Board, Entry
from surgboard_leaderboard.caveats import chart_caveats, marks_of
from surgboard_leaderboard.privacy.gate import Gate

_MOST_CURVES, _MOST_POINTS = 12, 120


@dataclass(frozen=True)
class LinePoint:
    x: float
    y: float
    bounds: tuple[float, float] | None = None


@dataclass(frozen=True)
class LineChart:
    title: str
    x_title: str
    y_title: str
    lines: dict[str, list[LinePoint]]
    x_ticks: Sequence[float] = ()
    """If it has any, its points are marked, and its x axis is logarithmic."""
    notes: list[str] = field(default_factory=list)

    @property
    def points(self) -> list[LinePoint]:
        return [point for line in self.lines.values() for point in line]


def logged_curves(standing: Standing, gate: Gate) -> list[LineChart]:
    """A chart for each figure that its first seed logged, with a line for each fold."""
    charts = []
    for logged, folds in list(standing.curves().items())[:_MOST_CURVES]:
        lines = {}
        for number, (fold, curve) in enumerate(folds.items(), 1):
            name = gate.name(fold, "the name of a fold")
            parts = np.array_split(np.array(curve), min(len(curve), _MOST_POINTS))
            points = [LinePoint(*part.mean(axis=0).tolist()) for part in parts]
            lines[gate.approve(f"{name} ({number})") if name in lines else name] = points
        label = "Training loss" if logged == LOSS else gate.name(logged, "a logged figure")
        title = gate.approve(f"{label} on {gate.text(standing.task)}")
        charts.append(LineChart(title, "Step", label, lines))
    return charts


def curve_of(entry: Entry) -> str:
    """The name of its row without the share, which the rows of one curve have in common."""
    base, overrides = split_overrides(entry.method)
    return overridden(base, {key: overrides[key] for key in overrides if key != "train_share"})


def share_chart(
    boards: Sequence[Board], task: str, entries: Sequence[Entry], gate: Gate
) -> LineChart | None:
    """Score against training share, on one dataset. None if no entry was trained on a share."""
    curves: dict[tuple[str, str], dict[float, Entry]] = {}
    for entry in sorted(entries, key=lambda entry: -entry.merit):
        if entry.standing and entry.summary:
            share = (entry.standing.regime or Regime()).train_share
            curves.setdefault((entry.origin, curve_of(entry)), {})[100 * share] = entry
    curves = {key: curve for key, curve in curves.items() if min(curve) < 100}
    if not curves:
        return None
    lines: dict[str, list[LinePoint]] = {}
    for (_, name), curve in curves.items():
        marks = "".join(dict.fromkeys("".join(map(marks_of, curve.values()))))
        label = (curve[100].name if 100 in curve else gate.row(name)) + marks
        label = gate.approve(f"{label} ({len(lines) + 1})" if label in lines else label)
        lines[label] = [
            LinePoint(share, curve[share].figure, curve[share].bounds) for share in sorted(curve)
        ]
    board = next(board for board in boards if task in board.tasks)
    whole = replace(board, regime=None)
    drawn = [entry for curve in curves.values() for entry in curve.values()]
    return LineChart(
        "Score against the share of training surgeries",
        "Training surgeries (%)",
        board.tasks[task].axis_title(whole, gate),
        lines,
        sorted({share for curve in curves.values() for share in curve}),
        [
            "Bars are 95% intervals. A share is rounded to whole groups of surgeries.",
            *chart_caveats([whole], drawn, gate),
        ],
    )
