"""Matching a file's frame numbers to keyframes, and noticing when it counts in another way."""

from collections.abc import Mapping

import numpy as np

from surgboard.arrays import IntArray, positions_in
from surgboard.datasets.dataset import Dataset, Surgery
from surgboard.errors import InputError, look_up
from surgboard.tasks import Task

NUMBERINGS = {
    "frame": "as the dataset does",
    "frame-from-1": "from 1 rather than from 0",
    "second": "by second rather than by frame",
    "second-from-1": "by second, and from 1",
    "keyframe": "by position among the keyframes",
    "keyframe-from-1": "by position among the keyframes, and from 1",
}


def file_numbers(surgery: Surgery, task: Task, numbering: str) -> IntArray | None:
    """What a file that counts in this way calls each keyframe; None if it could not."""
    keyframes = surgery.labels[task.name].keyframes
    unit, from_one, _ = numbering.partition("-from-1")
    numbers = keyframes
    if unit == "second":
        numbers = np.round(surgery.seconds(keyframes)).astype(np.int64)
    elif unit == "keyframe":
        numbers = np.arange(len(keyframes))
    return numbers + bool(from_one) if (np.diff(numbers) > 0).all() else None


def expected_numbers(
    dataset: Dataset, task: Task, given: Mapping[str, IntArray], numbering: str | None
) -> dict[str, IntArray]:
    """Each surgery's keyframes in the file's numbering, once that is known to fit the file."""
    look_up(numbering or "frame", NUMBERINGS, "numbering")
    expected = _all_numbers(dataset, task, given, numbering or "frame")
    if expected is None:
        raise InputError(f"{dataset.name} has several keyframes a second: number them by frame.")
    if numbering is None:
        _refuse_other_numbering(dataset, task, given, expected)
    if numbering != "frame" and not dataset.lacks:
        for name, numbers in given.items():
            last = dataset.by_name[name].numbers[-1]
            if numbering and not numbering.startswith("frame") and len(expected[name]):
                last = expected[name][-1] if not task.has_boxes else last
            if len(numbers) and numbers.max() > 1.2 * last + 30:
                raise InputError(
                    f"its frames of {name} reach {numbers.max():,}, but the surgery ends at "
                    f"{last:,}. They seem to be numbered at another rate: renumber them as the "
                    "dataset does. If the video really goes on, add --numbering frame."
                )
    return expected


def _all_numbers(
    dataset: Dataset, task: Task, given: Mapping[str, IntArray], numbering: str
) -> dict[str, IntArray] | None:
    found = {name: file_numbers(dataset.by_name[name], task, numbering) for name in given}
    valid = {name: numbers for name, numbers in found.items() if numbers is not None}
    return valid if len(valid) == len(found) else None


def _refuse_other_numbering(
    dataset: Dataset, task: Task, given: Mapping[str, IntArray], expected: Mapping[str, IntArray]
) -> None:
    distinct = {name: np.unique(numbers) for name, numbers in given.items()}

    def covered(numbers: Mapping[str, IntArray]) -> int:
        return sum(int(positions_in(distinct[name], numbers[name])[1].sum()) for name in given)

    as_given, rows = covered(expected), sum(map(len, distinct.values()))
    keyframes = sum(map(len, expected.values()))
    if as_given in (keyframes, rows):
        return
    options = {name: _all_numbers(dataset, task, given, name) for name in NUMBERINGS}
    counts = {name: covered(numbers) for name, numbers in options.items() if numbers}
    best = max(counts, key=counts.__getitem__)
    # A detector may skip keyframes, so for boxes the other numbering must explain every row.
    if counts[best] > as_given and counts[best] >= (0.99 * rows if task.has_boxes else keyframes):
        raise InputError(
            f"its frames seem to be numbered {NUMBERINGS[best]}. If so, add --numbering {best}; "
            "if not, --numbering frame."
        )
    if as_given == 0:
        raise InputError(
            "none of its frames is a keyframe. See which are with: "
            f"bench export --template --dataset {dataset.name} --task {task.name}"
        )
