"""Figures of scores: by class, against cost, against the training share, and as ranks."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from surgboard_leaderboard.boards import Entry
from surgboard_leaderboard.charts.axes import log_range, log_ticks
from surgboard_leaderboard.charts.colours import colour
from surgboard_leaderboard.charts.cost import FORMS, FRONT_MEANS, CostChart, Point
from surgboard_leaderboard.charts.labels import place_labels
from surgboard_leaderboard.charts.lines import LineChart
from surgboard_leaderboard.charts.places import PlaceChart
from surgboard_leaderboard.figures.canvas import (
    FONT_SIZE,
    MARKERS,
    legend_below,
    lines,
    new_figure,
    plain_log_axis,
)

_FRONT, _OTHER = colour(0), "#777777"


def _rows(names: Sequence[str], least_pitch: float = 0.17) -> tuple[Figure, Axes]:
    """Axes with a row for each name, from the top."""
    labels = [lines(name, 32) for name in names]
    pitch = max(least_pitch, 0.115 * max(label.count("\n") + 1 for label in labels) + 0.04)
    figure = new_figure(0.55 + pitch * len(labels))
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return figure, axes


def class_figure(scores: Mapping[str, Mapping[str, float | None]], title: str) -> Figure:
    """`scores` goes by method, then by class."""
    classes = list(next(iter(scores.values())))
    figure, axes = _rows(classes, max(0.17, 0.06 * len(scores) + 0.07))
    thickness, bars = 0.76 / len(scores), []
    for at, by_class in enumerate(scores.values()):
        rows = np.arange(len(classes)) + (at - (len(scores) - 1) / 2) * thickness
        lengths = np.array(list(by_class.values()), dtype=float)
        bars.append(axes.barh(rows, lengths, thickness, color=colour(at))[0])
    for row, name in enumerate(classes):
        if all(by_class[name] is None for by_class in scores.values()):
            axes.text(0, row, " never true", va="center", color=_OTHER, fontsize=FONT_SIZE - 2)
    axes.set_xlabel(lines(title, 50))
    legend_below(figure, bars, list(scores))
    return figure


def ranking_figure(entries: Mapping[str, Entry], title: str) -> Figure:
    """Each score with its interval, and beside it the rank with its range."""
    figure, axes = _rows(list(entries))
    ranks = []
    for row, entry in enumerate(entries.values()):
        paint = _FRONT if entry.rank and not entry.facts.floor else _OTHER
        if entry.bounds:
            axes.plot(entry.bounds, [row, row], color=paint, linewidth=1.2)
        axes.plot(entry.figure, row, "o", color=paint, mfc=paint if entry.rank else "white", ms=4)
        rank = entry.rank
        span = f" ({rank.best}–{rank.worst})" if rank and rank.best != rank.worst else ""
        ranks.append(f"{rank.place}{span}" if rank else "–")
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(ranks)), ranks)
    right.tick_params(length=0)
    right.spines[:].set_visible(False)
    axes.text(1.02, 1, "Rank", transform=axes.transAxes, va="bottom", fontsize=FONT_SIZE - 1)
    axes.set_xlabel(lines(title, 44))
    return figure


def places_figure(chart: PlaceChart) -> Figure:
    count, beyond = len(chart.datasets), chart.last_place + max(1, chart.last_place // 8)
    figure, axes = _rows([method.name for method in chart.methods], max(0.17, 0.06 * count + 0.07))
    handles = []
    for at in range(count):
        style = {"marker": MARKERS[at % len(MARKERS)], "color": colour(at), "ms": 4, "ls": ""}
        handles.append(Line2D([], [], **style))  # type: ignore[arg-type]
        for row, method in enumerate(chart.methods):
            down = row + (at - (count - 1) / 2) * 0.7 / count
            if at in method.places:
                axes.plot(method.places[at], down, **style)  # type: ignore[arg-type]
            elif at in method.unranked:
                axes.plot(beyond, down, mfc="white", **style)  # type: ignore[arg-type]
                axes.annotate(
                    method.unranked[at], (beyond, down), (4, -2), textcoords="offset points"
                )
    steps = MaxNLocator(8, integer=True).tick_values(1, chart.last_place)
    ticks = {
        tick: f"{tick:g}" for tick in (1, *steps) if 1 <= tick <= chart.last_place and tick % 1 == 0
    }
    if any(method.unranked for method in chart.methods):
        ticks[beyond] = "no rank"
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.margins(x=0.08)
    axes.set_xlabel(lines(chart.title, 50))
    legend_below(figure, handles, chart.datasets)
    return figure


def lines_figure(chart: LineChart) -> Figure:
    figure = new_figure(2.7)
    axes, handles = figure.subplots(), []
    for at, points in enumerate(chart.lines.values()):
        marker = MARKERS[at % len(MARKERS)]
        across, values = [point.x for point in points], [point.y for point in points]
        handles += axes.plot(across, values, marker=marker, ms=3.5, color=colour(at), linewidth=1.2)
        for point in (point for point in points if point.bounds):
            axes.plot(
                [point.x, point.x], point.bounds or (), color=colour(at), alpha=0.5, linewidth=0.8
            )
    plain_log_axis(axes, chart.x_ticks)
    axes.minorticks_off()
    axes.set(xlabel=f"{chart.x_title}, log scale", ylabel=lines(chart.y_title, 40))
    axes.grid(axis="y")
    legend_below(figure, handles, list(chart.lines))
    return figure


def cost_figure(chart: CostChart) -> tuple[Figure, list[Point]]:
    """The figure, and the points that had no room for a name."""
    figure = new_figure(3.2)
    axes, markers = figure.subplots(), dict(zip(FORMS, MARKERS, strict=False))
    low, high = log_range([point.cost for point in chart.points])
    for point in chart.points:
        if point.bounds:
            axes.plot([point.cost] * 2, point.bounds, color="#cccccc", linewidth=0.8, zorder=1)
        paint, fill = (_FRONT, _FRONT) if point.on_front else (_OTHER, "white")
        axes.plot(point.cost, point.score, markers[point.form], color=paint, mfc=fill, ms=4.5)
    legend = {
        name: Line2D([], [], marker=markers[form], color=_OTHER, mfc="white", ls="", ms=4.5)
        for form, name in chart.forms.items()
    }
    if front := chart.front:
        costs = [*(point.cost for point in front), high]
        scores = [point.score for point in (*front, front[-1])]
        (line,) = axes.step(costs, scores, where="post", color=_FRONT, linewidth=0.8, zorder=1)
        legend[FRONT_MEANS] = line
    if chart.floor and chart.floor[1] in chart.scores:
        legend["Best floor"] = axes.axhline(chart.floor[1], color=_OTHER, ls="--", linewidth=0.8)
    plain_log_axis(axes, log_ticks(low, high))
    axes.set(
        xlim=(low, high), xlabel=f"{chart.x_title}, log scale", ylabel=lines(chart.y_title, 46)
    )
    axes.margins(y=0.1)
    axes.grid(axis="y")
    legend_below(figure, list(legend.values()), list(legend))
    return figure, _name_points(figure, axes, chart)


def _name_points(figure: Figure, axes: Axes, chart: CostChart) -> list[Point]:
    """Once the layout is final. Places are in printer's points, with y running down."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    scale = np.array([72, -72]) / figure.dpi
    places = axes.transData.transform([(point.cost, point.score) for point in chart.points]) * scale
    (left, bottom), (right, top) = axes.get_window_extent().get_points() * scale
    size = FONT_SIZE - 1.5
    labels = place_labels(
        places,
        [point.name for point in chart.points],
        (left + 2, top, right, bottom - 2),
        0.6 * size,
        1.25 * size,
    )
    to_data = axes.transData.inverted().transform
    for place, label in zip(places, labels, strict=True):
        if label is None:
            continue
        anchor, across = label.anchor(place[0])
        side = {"start": "left", "middle": "center", "end": "right"}[anchor]
        x, y = to_data(np.array([across, label.top + 1]) / scale)
        axes.text(x, y, "\n".join(label.lines), fontsize=size, ha=side, va="top")
        if label.leader:
            ends = to_data(np.array([place, label.leader]) / scale)
            axes.add_line(Line2D(ends[:, 0], ends[:, 1], color="#444444", linewidth=0.4, zorder=1))
    axes.autoscale(False)
    return [point for point, label in zip(chart.points, labels, strict=True) if label is None]
