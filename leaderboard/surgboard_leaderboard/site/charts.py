"""Where the marks of each chart go. The templates draw them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

WIDTH, HEIGHT = 560, 340
LEFT, RIGHT, TOP, BOTTOM = 50, 16, 14, 46
_LETTER, _LINE = 6.6, 14


@dataclass(frozen=True)
class Axis:
    title: str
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


def linear_axis(title: str, values: Sequence[float], start: float, end: float) -> Axis:
    low, high = min(values), max(values)
    span = high - low or abs(high) or 1
    power = 10 ** math.floor(math.log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 6)
    first = math.floor(low / step)
    ticks = [step * at for at in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return Axis(title, ticks[0], ticks[-1], ticks, start, end)


def log_axis(title: str, values: Sequence[float], start: float, end: float) -> Axis:
    low, high = min(values) / 1.4, max(values) * 1.4
    factors = (1,) if high / low > 300 else (1, 2, 5) if high / low > 6 else (1, 1.5, 2, 3, 5, 7)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [
        tick
        for power in powers
        for factor in factors
        if low <= (tick := factor * 10.0**power) <= high
    ]
    return Axis(title, low, high, ticks, start, end, log=True)


@dataclass
class Point:
    name: str
    cost: float
    score: float
    merit: float
    """Its score, with the sign that makes more of it better."""
    bounds: tuple[float, float] | None
    on_front: bool = False
    label: tuple[float, float, str] | None = None
    """x, y and text anchor, if there is room for its name."""


@dataclass(frozen=True)
class Scatter:
    title: str
    x: Axis
    y: Axis
    points: list[Point]
    floor: tuple[str, float] | None
    front: str = field(default="")


def scatter(
    title: str, x_title: str, y_title: str, points: list[Point], floor: tuple[str, float] | None
) -> Scatter:
    """A point is on the Pareto front unless another is at least as cheap and as good."""
    for point in points:
        point.on_front = not any(
            (other.cost, other.score) != (point.cost, point.score)
            and other.cost <= point.cost
            and other.merit >= point.merit
            for other in points
        )
    shown = [value for point in points for value in (point.score, *(point.bounds or ()))]
    # A floor far below would squeeze the methods together, so it is named at the edge instead.
    if floor and floor[1] > min(shown) - max(10, max(shown) - min(shown)) / 2:
        shown.append(floor[1])
    x = log_axis(x_title, [point.cost for point in points], LEFT, WIDTH - RIGHT)
    y = linear_axis(y_title, shown, HEIGHT - BOTTOM, TOP)
    front = sorted((x.at(point.cost), y.at(point.score)) for point in points if point.on_front)
    path = "M{} {}".format(*front[0]) + "".join(f"H{across}V{down}" for across, down in front[1:])
    _place_labels(points, x, y)
    return Scatter(title, x, y, points, floor, f"{path}H{x.end}")


def _place_labels(points: list[Point], x: Axis, y: Axis) -> None:
    taken = [
        (x.at(point.cost) - 5, y.at(point.score) - 5, x.at(point.cost) + 5, y.at(point.score) + 5)
        for point in points
    ]
    for point in sorted(points, key=lambda point: (not point.on_front, -point.merit)):
        if not point.on_front and len(points) > 12:
            return
        across, down, width = x.at(point.cost), y.at(point.score), _LETTER * len(point.name)
        for left, top in (
            (across + dx, down + dy) for dy in (-17, 4, -7) for dx in (8, -8 - width)
        ):
            box = (left, top, left + width, top + _LINE - 1)
            fits = left >= LEFT and box[2] <= WIDTH and top >= 0 and box[3] <= HEIGHT - BOTTOM
            if fits and not any(
                other[0] < box[2] and box[0] < other[2] and other[1] < box[3] and box[1] < other[3]
                for other in taken
            ):
                taken.append(box)
                point.label = (
                    (left, top + 11, "start") if left > across else (box[2], top + 11, "end")
                )
                break


@dataclass(frozen=True)
class Curves:
    title: str
    x: Axis
    y: Axis
    lines: dict[str, str]
    """Each curve's SVG points, by name."""


def curves(title: str, y_title: str, lines: dict[str, list[tuple[int, float]]]) -> Curves:
    thinned = {
        name: [
            np.mean(part, axis=0) for part in np.array_split(np.array(line), min(len(line), 120))
        ]
        for name, line in lines.items()
    }
    everything = np.concatenate(list(thinned.values()))
    x = linear_axis("Step", [0, everything[:, 0].max()], LEFT, WIDTH - RIGHT)
    y = linear_axis(y_title, [0, *everything[:, 1]], HEIGHT - BOTTOM, TOP)
    return Curves(
        title,
        x,
        y,
        {name: " ".join(f"{x.at(a)},{y.at(b)}" for a, b in line) for name, line in thinned.items()},
    )


def timeline_paths(segments: Sequence[tuple[int, int]]) -> dict[int, str]:
    """One SVG path for each class, in a box as wide as the sequence and 1 high."""
    paths: dict[int, str] = {}
    start = 0
    for label, length in segments:
        paths[label] = paths.get(label, "") + f"M{start} 0h{length}v1H{start}z"
        start += length
    return paths
