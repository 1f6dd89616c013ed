"""The four tasks, their labels, and what a method predicts for them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from msgspec import Struct

from surgboard.arrays import Array, BoolArray, FloatArray, IntArray

FRAME_TASKS = ("phase", "step")
BOX_TASKS = ("instrument", "action")
TASKS = FRAME_TASKS + BOX_TASKS


@dataclass(frozen=True)
class Task:
    """One task of one dataset. Score columns and labels follow the order of `classes`."""

    name: str
    classes: tuple[str, ...]
    ids: tuple[int, ...] = ()
    """The number by which the dataset's own files call each class; by default 0, 1, 2, …"""

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", tuple(self.classes))
        object.__setattr__(self, "ids", tuple(self.ids or range(len(self.classes))))

    @property
    def has_boxes(self) -> bool:
        return self.name in BOX_TASKS


def task_name(task: Task | str) -> str:
    return task if isinstance(task, str) else task.name


def in_task_order(names: Sequence[str] | set[str]) -> tuple[str, ...]:
    return tuple(name for name in TASKS if name in names)


class FrameLabels(Struct, frozen=True, tag=True):
    """The true class of each keyframe of one surgery."""

    keyframes: IntArray  # [k], rising
    classes: IntArray  # [k]


class BoxLabels(Struct, frozen=True, tag=True):
    """The true boxes of one surgery. A keyframe may have none."""

    keyframes: IntArray  # [k], rising
    frame: IntArray  # [n]
    xyxy: FloatArray  # [n, 4], pixels of the full frame
    classes: BoolArray  # [n, classes]: one per row for instruments, any number for actions


@dataclass(frozen=True)
class Boxes:
    """Detections in one video.

    `scores` is [n, classes], and each box then competes in every class. A detector with one
    class per box gives `labels` and `scores` as [n], and each box competes in its class alone.
    """

    frame: IntArray
    xyxy: FloatArray
    scores: FloatArray
    labels: IntArray | None = None
    features: FloatArray | None = None
    """[n, width]: what a detector hands to the methods that need it."""

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Array | slice) -> "Boxes":
        return Boxes(**{name: values[rows] for name, values in self.arrays().items()})

    def arrays(self) -> dict[str, Array]:
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: values for name, values in given.items() if values is not None}

    @property
    def confidence(self) -> FloatArray:
        return self.scores if self.labels is not None else self.scores.max(axis=1)

    @classmethod
    def none(cls) -> "Boxes":
        whole = np.empty(0, dtype=np.int64)
        return cls(frame=whole, xyxy=np.empty((0, 4)), scores=np.empty(0), labels=whole)

    @classmethod
    def join(cls, parts: Sequence["Boxes"]) -> "Boxes":
        filled = [part.arrays() for part in parts if len(part)]
        if not filled:
            return parts[0] if parts else cls.none()
        return cls(**{name: np.concatenate([part[name] for part in filled]) for name in filled[0]})


class Proposals(Struct, frozen=True):
    """Boxes that a dataset's authors found with their own detector. They carry no class."""

    frame: IntArray
    xyxy: FloatArray
    scores: FloatArray


Labels = FrameLabels | BoxLabels
Prediction = Array | Boxes
"""For one video: scores [keyframes, classes], hard labels [keyframes], or boxes."""
