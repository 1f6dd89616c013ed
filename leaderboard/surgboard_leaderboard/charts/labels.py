"""Finding room for the names of a chart's points, so that each clearly belongs to its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surgboard.arrays import BoolArray, FloatArray

_MOST_LABELS = 16
_DISTANCES = np.array([0.6, 1.5, 2.6, 4.0, 6.0])
"""From a point to its label, in lines of text."""
_DIRECTIONS = np.array([(-1, 0), (1, -1), (1, 1), (1, 0), (-1, -1), (-1, 1), (-0.4, -1), (-0.4, 1)])
"""No direction is straight up or down, where a line would be taken for an interval."""


@dataclass(frozen=True)
class Label:
    lines: list[str]
    left: float
    top: float
    right: float
    leader: tuple[float, float] | None
    """Where a line from its point ends, if it does not stand right beside that point."""

    def anchor(self, across: float) -> tuple[str, float]:
        """Its side that is nearest to its point, since the text's width is only an estimate."""
        if self.left < across < self.right:
            return "middle", (self.left + self.right) / 2
        return ("start", self.left) if across <= self.left else ("end", self.right)


def wrapped(text: str, width: int) -> list[str]:
    """Lines of at most `width` letters. They also break at punctuation, for names with no space."""
    lines = [""]
    for piece in re.findall(rf"[^ ,=\[/_-]{{0,{width - 1}}}.?", text):
        if len(lines[-1] + piece.rstrip()) > width and lines[-1]:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]


def place_labels(
    points: FloatArray, names: Sequence[str], area: Sequence[float], letter: float, line: float
) -> list[Label | None]:
    """The earlier points get theirs first. None where there is no room.

    `area` is left, top, right and bottom, with y running down. `letter` and `line` are the width
    and the height of the text.
    """
    labels: list[Label | None] = [None] * len(names)
    taken, leaders = np.zeros((0, 4)), np.zeros((0, 2))
    for at, name in enumerate(names[:_MOST_LABELS]):
        lines = wrapped(name, 24)
        size = np.array([letter * max(map(len, lines)), line * len(lines)])
        reach = np.repeat(_DISTANCES * line, len(_DIRECTIONS))[:, None]
        directions = np.tile(_DIRECTIONS, (len(_DISTANCES), 1))
        ends = points[at] + reach * directions / np.hypot(*directions.T)[:, None]
        corners = ends + (directions.round() - 1) * size / 2
        # One that is above or below may slide sideways, to stay inside the chart.
        is_upright = directions[:, 0].round() == 0
        corners[is_upright, 0] = corners[is_upright, 0].clip(area[0], area[2] - size[0])
        boxes = np.hstack([corners, corners + size])
        others = np.delete(points, at, axis=0)
        clearance = _distances(boxes, others).min(axis=1, initial=np.inf)
        paths = points[at] + np.linspace(0.2, 1, 9)[:, None, None] * (ends - points[at])
        is_beside = (reach[:, 0] < line) & (clearance > 1.3 * line)
        obstacles = np.vstack([others, leaders])
        is_near = np.hypot(*(obstacles - points[at]).T) < (_DISTANCES[-1] + 1) * line
        has_way = _is_clear(paths, obstacles[is_near], taken, line)
        can_lead = (reach[:, 0] > line) & (clearance > 0.6 * line) & has_way
        fits = (boxes[:, :2] >= area[:2]).all(axis=1) & (boxes[:, 2:] <= area[2:]).all(axis=1)
        is_free = ~_overlaps(boxes, taken) & (_distances(boxes, leaders) > 0).all(axis=1)
        for best in np.flatnonzero(fits & is_free & (is_beside | can_lead))[:1]:
            leader = None if is_beside[best] else (float(ends[best, 0]), float(ends[best, 1]))
            left, top, right, _ = boxes[best].tolist()
            labels[at] = Label(lines, left, top, right, leader)
            taken = np.vstack([taken, boxes[best]])
            leaders = np.vstack([leaders, paths[2:-1, best]])
    return labels


def _distances(boxes: FloatArray, points: FloatArray) -> FloatArray:
    """The distance from each box to each point, [boxes, points]. It is 0 inside the box."""
    left, top, right, bottom = boxes.T[..., None]
    x, y = points.T
    across = np.maximum(np.maximum(left - x, x - right), 0)
    down = np.maximum(np.maximum(top - y, y - bottom), 0)
    return np.sqrt(across * across + down * down)


def _overlaps(boxes: FloatArray, others: FloatArray) -> BoolArray:
    meet = (boxes[:, None, :2] < others[:, 2:] + 1) & (others[:, :2] < boxes[:, None, 2:] + 1)
    return np.any(np.all(meet, axis=2), axis=1)


def _is_clear(paths: FloatArray, points: FloatArray, labels: FloatArray, line: float) -> BoolArray:
    """For each line, given as [steps, lines, 2]: whether it keeps off the points and labels."""
    steps = paths[2:].reshape(-1, 2)
    near = _distances(np.hstack([points, points]), steps) < 0.35 * line
    touched = near.any(axis=0) | (_distances(labels, steps) == 0).any(axis=0)
    return ~touched.reshape(-1, paths.shape[1]).any(axis=0)
