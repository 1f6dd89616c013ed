"""Figures of where predictions go wrong: timelines, and confusion between classes."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from surgboard import Task
from surgboard_leaderboard.charts.colours import class_colours
from surgboard_leaderboard.charts.panels import Confusion
from surgboard_leaderboard.charts.timelines import Timeline
from surgboard_leaderboard.figures.canvas import FONT_SIZE, WIDTH, legend_below, lines, new_figure
from surgboard_leaderboard.privacy.gate import Gate


def timelines_figure(timelines: Mapping[str, Timeline], task: Task, gate: Gate) -> Figure:
    colours = class_colours(task)
    names = [lines(track.name, 24) for timeline in timelines.values() for track in timeline.tracks]
    pitch = 0.115 * max(name.count("\n") + 1 for name in names) + 0.05
    heights = [pitch * len(timeline.tracks) for timeline in timelines.values()]
    figure = new_figure(sum(heights) + 0.46 * len(heights) + 0.15)
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    unit, seconds = max(
        (timeline.unit for timeline in timelines.values()), key=lambda unit: unit[1]
    )
    shown: set[int] = set()
    for axes, (name, timeline) in zip(panels, timelines.items(), strict=True):
        for row, track in enumerate(timeline.tracks):
            axes.axhline(row, color="#999999", linewidth=0.4, zorder=0)
            for label in np.unique(track.classes).tolist():
                starts, ends = [
                    edge[track.classes == label] / seconds for edge in (track.starts, track.ends)
                ]
                paint = colours[task.classes[label]]
                axes.add_artist(
                    PathPatch(_strip(starts, ends, row), facecolor=paint, linewidth=0, snap=False)
                )
                shown.add(label)
        axes.set_yticks(
            range(len(timeline.tracks)), [lines(track.name, 24) for track in timeline.tracks]
        )
        axes.set(xlim=(0, timeline.duration / seconds), ylim=(len(timeline.tracks) - 0.5, -0.5))
        axes.set_title(name, pad=2)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    panels[-1].set_xlabel(f"Time ({unit})")
    classes = [task.classes[label] for label in sorted(shown)]
    legend_below(
        figure, [Patch(color=colours[name]) for name in classes], list(map(gate.text, classes))
    )
    return figure


def _strip(starts: np.ndarray, ends: np.ndarray, row: int) -> Path:
    """All the segments of a class as one shape, since there may be thousands."""
    across = np.column_stack([starts, ends, ends, starts])
    down = np.broadcast_to(row + np.array([-0.42, -0.42, 0.42, 0.42]), across.shape)
    return Path.make_compound_path_from_polys(np.stack([across, down], axis=-1))


def confusion_figure(matrices: Mapping[str, Confusion], gate: Gate) -> Figure:
    """One below the other, or side by side where they are small."""
    count = max(len(matrix.names) for matrix in matrices.values())
    longest = min(28, max(len(name) for matrix in matrices.values() for name in matrix.names))
    cell = max(0.3, 1.5 / count) if count <= 8 else 0.17
    names = 0.058 * longest + 0.3
    columns = max(1, min(len(matrices), int(WIDTH // (names + cell * count))))
    rows = math.ceil(len(matrices) / columns)
    side = names + cell * count
    figure = new_figure(rows * (side - 0.25 * names + 0.3), columns * side)
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes in panels[len(matrices) :]:
        axes.remove()
    for axes, (method, matrix) in zip(panels, matrices.items(), strict=False):
        places = range(len(matrix.names))
        labels = [lines(gate.text(name), 40) for name in matrix.names]
        edges = np.arange(len(places) + 1) - 0.5
        axes.pcolormesh(edges, edges, matrix.shares, cmap="Blues", vmin=0, vmax=100)
        for (row, column), share in np.ndenumerate(matrix.shares):
            if share > 0:
                text = f"{share:.0f}" if share >= 0.5 else "·"
                paint = "white" if share > 55 else "black"
                size = FONT_SIZE - (1 if count <= 8 else 2.5)
                axes.text(column, row, text, ha="center", va="center", color=paint, fontsize=size)
        axes.set_xticks(places, labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(places, labels)
        axes.set(xlabel="Predicted", ylabel="True", ylim=(edges[-1], edges[0]), aspect="equal")
        axes.set_title(lines(method, max(18, int(14 * cell * count))))
        axes.spines[:].set_visible(True)
        axes.tick_params(length=0)
    return figure
