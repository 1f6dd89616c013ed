"""What the readers of prediction files need to know of a dataset."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from surgboard.arrays import FloatArray, IntArray
from surgboard.errors import counted
from surgboard.files.coco import ImageIds
from surgboard.tasks.kind import Size
from surgboard.tasks.labels import Labels
from surgboard.tasks.task import Task


class LabelledSurgery(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def numbers(self) -> IntArray: ...
    @property
    def times(self) -> FloatArray: ...
    @property
    def labels(self) -> Mapping[str, Labels]: ...
    @property
    def size(self) -> Size: ...
    def seconds(self, numbers: IntArray) -> FloatArray: ...


class TestedFold(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def train(self) -> Sequence[str]: ...
    @property
    def test(self) -> Sequence[str]: ...


class LabelledData(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def tasks(self) -> Sequence[Task]: ...
    @property
    def task_names(self) -> Sequence[str]: ...
    @property
    def by_name(self) -> Mapping[str, LabelledSurgery]: ...
    @property
    def folds(self) -> Sequence[TestedFold]: ...
    @property
    def lacks(self) -> str: ...
    @property
    def image_ids(self) -> Mapping[str, ImageIds]: ...
    def task(self, name: str) -> Task: ...
    def fold(self, name: str) -> TestedFold: ...
    def for_task(self, name: str) -> "LabelledData": ...
    def truth(self, fold: TestedFold, task: str) -> dict[str, Labels]: ...


def describe_rate(dataset: LabelledData, task: Task) -> str:
    """A line for the account on how far apart keyframes are. It does not name the task."""
    surgeries = list(dataset.for_task(task.name).by_name.values())
    keyframes = [surgery.labels[task.name].keyframes for surgery in surgeries]
    total = counted(sum(map(len, keyframes)), "keyframe")
    if not task.rules.has_rows:
        total += f" with {task.kind}"
    steps = np.concatenate([np.diff(numbers) for numbers in keyframes])
    times = [surgery.seconds(surgery.labels[task.name].keyframes) for surgery in surgeries]
    seconds = np.concatenate([np.diff(surgery_times) for surgery_times in times])
    if not len(steps) or not np.median(seconds):
        return f"Rate: the dataset has {total}, one in each surgery."
    fps = np.median(steps[seconds > 0] / seconds[seconds > 0])
    apart = f"{np.median(seconds):.3g} s apart"
    return f"Rate: the dataset has {total}, {apart}, and numbers its frames at {fps:.4g} a second."
