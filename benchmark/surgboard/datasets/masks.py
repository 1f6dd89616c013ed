"""From instrument masks to boxes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from surgboard.arrays import BoolArray
from surgboard.frames.images import read_image
from surgboard.tasks import BoxLabels, Task

Corners = tuple[int, int, int, int]
Found = tuple[int, Corners, int]
"""Frame, corners, and position in the task's classes."""


def read_mask(path: Path) -> BoolArray:
    """Some are stored as RGB. An alpha channel is no part of the mask."""
    mask = read_image(path, unchanged=True)
    return mask > 0 if mask.ndim == 2 else mask[..., :3].max(axis=2) > 0


def tight_box(mask: BoolArray) -> Corners | None:
    """The right and bottom edges lie one past the last pixel."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return None
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def box_labels(task: Task, keyframes: Iterable[int], found: Iterable[Found]) -> BoxLabels:
    rows = sorted(found)
    return BoxLabels(
        np.array(sorted(keyframes), dtype=np.int64),
        np.array([frame for frame, _, _ in rows], dtype=np.int64),
        np.array([box for _, box, _ in rows], dtype=np.float64).reshape(-1, 4),
        np.eye(len(task.classes), dtype=bool)[[label for _, _, label in rows]],
    )
