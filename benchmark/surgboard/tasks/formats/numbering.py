"""The ways in which files number their frames."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import InputError, counted, look_up
from surgboard.files.rates import fitting_rates
from surgboard.tasks.formats.labelled import LabelledData, LabelledSurgery
from surgboard.tasks.task import Task

UNITS = {
    "frame": "as the dataset's frames",
    "second": "by second",
    "keyframe": "by position among the keyframes",
}
_RATE = re.compile(r"(\d{1,4}(?:\.\d+)?) ?fps")
_FROM_ONE = "-from-1"
Numbers = Mapping[str, IntArray]
"""By surgery."""


@dataclass(frozen=True)
class Numbering:
    unit: str | float = "frame"
    """One of UNITS, or a rate: how many numbers there are in a second."""
    first: int = 0

    @classmethod
    def parse(cls, name: str) -> "Numbering":
        unit, first = name.removesuffix(_FROM_ONE), int(name.endswith(_FROM_ONE))
        if (rate := _RATE.fullmatch(unit)) and float(rate[1]):
            return cls(float(rate[1]), first)
        look_up(unit, {**UNITS, "5fps": ""}, "numbering")
        return cls(unit, first)

    @property
    def name(self) -> str:
        unit = self.unit if isinstance(self.unit, str) else f"{self.unit:g}fps"
        return unit + _FROM_ONE if self.first else unit

    def described(self) -> str:
        unit = UNITS[self.unit] if isinstance(self.unit, str) else f"at {self.unit:g} rows a second"
        return f"{unit}, but from 1" if self.first else unit

    def of_frames(self, surgery: LabelledSurgery, task: Task, frames: IntArray) -> IntArray:
        """What a file that counts in this way calls these frames."""
        if self.unit == "keyframe":
            frames = np.searchsorted(surgery.labels[task.name].keyframes, frames)
        elif self.unit != "frame":
            rate = 1 if isinstance(self.unit, str) else self.unit
            frames = np.round(surgery.seconds(frames) * rate).astype(np.int64)
        return frames + self.first

    def of_keyframes(
        self, dataset: LabelledData, task: Task, names: Mapping[str, object]
    ) -> Numbers | None:
        """Each named surgery's keyframes in this numbering. None if two would share a number."""
        found = {}
        for surgery in (dataset.by_name[name] for name in names):
            found[surgery.name] = self.of_frames(surgery, task, surgery.labels[task.name].keyframes)
        return found if all((np.diff(numbers) > 0).all() for numbers in found.values()) else None

    def last(self, surgery: LabelledSurgery, task: Task) -> int:
        return int(self.of_frames(surgery, task, surgery.numbers[-1:])[0])


def number_rows(
    surgery: LabelledSurgery, task: Task, count: int, stated: Numbering | None
) -> IntArray:
    """Numbers for rows that have none. They must be one for each keyframe, or for each frame."""
    keyframes, numbering = surgery.labels[task.name].keyframes, stated or Numbering()
    if count == len(keyframes):
        return numbering.of_frames(surgery, task, keyframes)
    last, step = int(surgery.numbers[-1]), _usual_step(keyframes)
    has_every_frame = count == last + 1 or (step > 1 and keyframes[-1] < count <= last + 2 * step)
    if stated or has_every_frame:
        return np.arange(count) + numbering.first
    advice = "Give a row for each keyframe, or give the rows their frame numbers."
    if 0 < count - len(keyframes) <= 2:
        advice += (
            " If the first row is a header, such as the 0 that pandas writes, remove it. If the "
            "surplus rows are at the end, add --numbering keyframe."
        )
    elif count > len(keyframes) and (
        rates := fitting_rates([count], [length_range(surgery, task)])
    ):
        advice += f" If there are {rates[0]:g} rows a second, add --numbering {rates[0]:g}fps."
    if step == 1 and count > last + 1:
        advice += " If there is a row for each frame and the video goes on, add --numbering frame."
    raise InputError(
        f"{surgery.name} has {counted(len(keyframes), 'keyframe')}, and its prediction has "
        f"{counted(count, 'row')} with no frame numbers. {advice}"
    )


def _usual_step(values: np.ndarray) -> float:
    return float(np.median(np.diff(values))) if len(values) > 1 else 1.0


def length_range(surgery: LabelledSurgery, task: Task) -> tuple[float, float]:
    """The least and the most seconds that a prediction for the whole surgery may span."""
    times = surgery.seconds(surgery.labels[task.name].keyframes)
    return float(times[-1]), float(surgery.times[-1]) + max(1.0, _usual_step(times))
