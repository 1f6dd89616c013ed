"""What a detector predicts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from msgspec import Struct

from surgboard.arrays import Array, FloatArray, IntArray


@dataclass(frozen=True)
class Boxes:
    """The boxes that a detector predicts for one video.

    There are two forms. With `scores` as [boxes, classes], each box is a detection of every class.
    With `labels` and `scores` both as [boxes], each box is a detection of its own class only.
    `boxes[rows]` selects some boxes, by a slice, by positions or by booleans.
    """

    frame: IntArray
    """Each box's frame number, [boxes]. It is not a position among the keyframes."""
    xyxy: FloatArray
    """Each box's corners x1, y1, x2, y2 in pixels of the full frame, [boxes, 4]."""
    scores: FloatArray
    """[boxes, classes] in the order of `task.classes`, or [boxes] if `labels` is given. A higher
    score means more confident.
    """
    labels: IntArray | None = None
    """Each box's position in `task.classes`, [boxes], for a detector with one class per box."""
    features: FloatArray | None = None
    """A vector for each box, [boxes, width], for the methods that build on this detector."""

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Array | slice) -> "Boxes":
        return Boxes(**{name: values[rows] for name, values in self.arrays().items()})

    def arrays(self) -> dict[str, Array]:
        """The fields that are not None, by name."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: values for name, values in given.items() if values is not None}

    @property
    def confidence(self) -> FloatArray:
        """Each box's highest score, [boxes]."""
        return self.scores if self.labels is not None else self.scores.max(axis=1)

    def one_per_class(self) -> "Boxes":
        """The same detections in the form with `labels`: a row for each box and class.

        Boxes that have `labels` are returned as they are. Others lose their `features`.
        """
        if self.labels is not None:
            return self
        row, label = np.divmod(np.arange(self.scores.size), self.scores.shape[1])
        return Boxes(self.frame[row], self.xyxy[row], self.scores.reshape(-1), label)

    @classmethod
    def none(cls) -> "Boxes":
        """No boxes at all, as for a video in which nothing was found."""
        whole = np.empty(0, dtype=np.int64)
        return cls(frame=whole, xyxy=np.empty((0, 4)), scores=np.empty(0), labels=whole)

    @classmethod
    def join(cls, parts: Sequence["Boxes"]) -> "Boxes":
        """The boxes of all the parts, in order. The parts must have the same fields."""
        filled = [part.arrays() for part in parts if len(part)]
        if not filled:
            return parts[0] if parts else cls.none()
        return cls(**{name: np.concatenate([part[name] for part in filled]) for name in filled[0]})


class Proposals(Struct, frozen=True):
    """Boxes that a dataset's authors found with their own detector. They carry no class."""

    frame: IntArray
    xyxy: FloatArray
    scores: FloatArray


def corners(xywh: FloatArray) -> FloatArray:
    """From x, y, width, height to x1, y1, x2, y2. Both are [boxes, 4]."""
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def corner_and_size(xyxy: FloatArray) -> FloatArray:
    """From x1, y1, x2, y2 to x, y, width, height. Both are [boxes, 4]."""
    return np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
