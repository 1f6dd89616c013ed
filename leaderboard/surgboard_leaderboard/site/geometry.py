"""Where the marks of each chart go on a page. The templates draw them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from markupsafe import Markup, escape

from surgboard_leaderboard.charts.axes import log_range, log_ticks, round_step
from surgboard_leaderboard.charts.cost import CostChart, Point
from surgboard_leaderboard.charts.labels import Label, place_labels
from surgboard_leaderboard.charts.lines import LineChart
from surgboard_leaderboard.charts.timelines import Timeline, Track

WIDTH, HEIGHT = 400, 300
"""Narrow enough for its text to be read on a phone."""
LEFT, RIGHT, TOP, BOTTOM = 46, 14, 12, 42
LETTER, LINE = 6.2, 13
SHAPES = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0",
    "m-3.6 -3.6h7.2v7.2h-7.2z",
    "m0 -5l5 5l-5 5l-5 -5z",
    "m-3.5 -4.5l8.5 4.5l-8.5 4.5z",
    "m0 -5l4.5 8.5h-9z",
    "m0 5l4.5 -8.5h-9z",
)
"""A circle, a square, a diamond and triangles, each around the point where the path stands."""


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[float]
    start: float
    end: float
    log: bool = False

    def at(self, value: float) -> float:
        scale = math.log10 if self.log else float
        share = (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))
        return round(self.start + share * (self.end - self.start), 1)


def linear_axis(values: Sequence[float], start: float, end: float) -> Axis:
    low, high = min(values), max(values)
    step = round_step(high - low or abs(high) or 1)
    first = math.floor(low / step)
    ticks = [step * at for at in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return Axis(ticks[0], ticks[-1], ticks, start, end)


def log_axis(values: Sequence[float], ticks: Sequence[float] = ()) -> Axis:
    low, high = log_range(values)
    return Axis(low, high, ticks or log_ticks(low, high), LEFT, WIDTH - RIGHT, log=True)


def place_axis(last: int, start: float, end: float) -> Axis:
    step = max(1, round(round_step(last)))
    ticks = sorted({1, *range(step, last + 1, step)})
    return Axis(1, max(last, 2), ticks, start, end)


def cost_axes(chart: CostChart) -> tuple[Axis, Axis]:
    scores = chart.scores
    margin = (max(scores) - min(scores)) / 25  # so that no point lies on the frame
    low, high = min(scores) - margin, max(scores) + margin
    if min(scores) >= 0:
        low = max(low, 0)
    costs = [point.cost for point in chart.points]
    return log_axis(costs), linear_axis([low, high], HEIGHT - BOTTOM, TOP)


def labelled_points(chart: CostChart, x: Axis, y: Axis) -> list[tuple[Point, Label | None]]:
    places = np.array([(x.at(point.cost), y.at(point.score)) for point in chart.points])
    area = (LEFT + 2, 0, WIDTH, HEIGHT - BOTTOM - 2)
    labels = place_labels(places, [point.name for point in chart.points], area, LETTER, LINE)
    return list(zip(chart.points, labels, strict=True))


def line_axes(chart: LineChart) -> tuple[Axis, Axis]:
    across = [point.x for point in chart.points]
    values = [value for point in chart.points for value in (point.y, *(point.bounds or ()))]
    if chart.x_ticks:
        return log_axis(across, chart.x_ticks), linear_axis(values, HEIGHT - BOTTOM, TOP)
    return linear_axis([0, *across], LEFT, WIDTH - RIGHT), linear_axis(values, HEIGHT - BOTTOM, TOP)


def time_ticks(timeline: Timeline) -> dict[str, float]:
    """From each label to its place, in percent of the width."""
    name, seconds = timeline.unit
    length = timeline.duration / seconds
    step = round_step(length)
    return {
        f"{tick:g} {name}": round(100 * tick / length, 2)
        for tick in np.arange(0, 0.9 * length, step).tolist()
    }


def track_paths(timeline: Timeline, track: Track) -> tuple[int, dict[int, str]]:
    """The length of the whole timeline, and for each class a path along its segments."""
    unit = timeline.step or 1.0
    starts = np.round(track.starts / unit).astype(np.int64)
    if (np.round(track.ends / unit) <= starts).any():  # uneven keyframes need a finer unit
        unit /= 100
        starts = np.round(track.starts / unit).astype(np.int64)
    ends = np.round(track.ends / unit).astype(np.int64)
    order = np.argsort(track.classes, kind="stable")
    labels, firsts = np.unique(track.classes[order], return_index=True)
    # Each segment is a move from the end of its class's last one, and a line.
    moves = np.diff(np.column_stack([starts[order], ends[order]]).ravel(), prepend=0)
    moves[2 * firsts] = starts[order[firsts]]
    numbers, paths = moves.tolist(), {}
    for label, (first, last) in zip(
        labels.tolist(), pairwise([*firsts.tolist(), len(order)]), strict=True
    ):
        paths[label] = "M0 .5" + "m%d 0h%d" * (last - first) % tuple(numbers[2 * first : 2 * last])
    return max(1, round(timeline.duration / unit)), paths


@dataclass(frozen=True)
class DrawnTimeline:
    ticks: dict[str, float]
    tracks: dict[str, tuple[int, Markup]]
    """By name: its length, and a path for each class. They are too many to write in a template."""


def drawn_timelines(
    timelines: Mapping[str, Timeline], colours: Sequence[tuple[str, str]]
) -> dict[str, DrawnTimeline]:
    """`colours` has each class's public name and its colour."""
    styles = [f'stroke="{colour}"><title>{escape(name)}</title>' for name, colour in colours]

    def drawn(timeline: Timeline, track: Track) -> tuple[int, Markup]:
        length, paths = track_paths(timeline, track)
        return length, Markup(
            "".join(f'<path d="{path}" {styles[at]}</path>' for at, path in paths.items())
        )

    return {
        name: DrawnTimeline(
            time_ticks(timeline), {track.name: drawn(timeline, track) for track in timeline.tracks}
        )
        for name, timeline in timelines.items()
    }
