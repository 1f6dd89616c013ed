"""`bench data check`: everything about a dataset that would spoil a run or a score."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from surgboard.cores import usable_cores
from surgboard.data.dataset import Dataset, Surgery
from surgboard.data.frames.video_file import VideoFile
from surgboard.data.soundness import split_groups
from surgboard.data.summary import partly_labelled
from surgboard.errors import InputError, counted, first_few
from surgboard.planning.obstacles import repeated_recordings
from surgboard.tasks.labels import FrameLabels


@dataclass(frozen=True)
class Findings:
    problems: list[str]
    notes: list[str]


def check_dataset(dataset: Dataset, *, decode: bool = True) -> Findings:
    with ThreadPoolExecutor(usable_cores()) as threads:
        found = threads.map(partial(_frame_problems, decode=decode), dataset.surgeries)
        problems = [problem for own in found for problem in own]
    notes = [f"This is a partial copy: {dataset.lacks}."] if dataset.lacks else []
    if without := dataset.without_frames():
        some = len(without) < len(dataset.surgeries)
        (problems if some else notes).append(f"No frames for {first_few(without)}.")
    problems += [*repeated_recordings(dataset), *split_groups(dataset)]
    notes += partly_labelled(dataset)
    try:
        dataset.fingerprint(dataset.task_names)  # this reads every label map
    except InputError as error:
        return Findings([*problems, str(error)], notes)
    doubts = dataset.account.doubts
    notes += [f"It may be misread: {doubts[topic]}" for topic in doubts if topic != "groups"]
    notes += dataset.account.unused_lines()
    notes += [note for surgery in dataset.surgeries for note in _count_notes(surgery)]
    return Findings(problems, [*notes, *_absent_classes(dataset)])


def _frame_problems(surgery: Surgery, decode: bool) -> list[str]:
    source = surgery.frames
    if source is None:
        return []
    problems = surgery.frame_problems()
    if not decode or (problems and isinstance(source, VideoFile)):
        return problems
    size, broken = surgery.size, []
    for number in surgery.numbers if isinstance(source, VideoFile) else source.numbers:
        try:
            height, width, _ = next(source.read(np.array([number]))).shape
        except InputError as error:
            broken.append(str(error))
            if isinstance(source, VideoFile):
                break
            continue
        size = size or (width, height)
        if (width, height) != size:
            broken.append(
                f"{surgery.name}, frame {number} is {width}×{height}, not {size[0]}×{size[1]}."
            )
    if len(broken) > 5:
        broken[5:] = [f"{surgery.name} has {counted(len(broken) - 5, 'more such frame')}."]
    return problems + broken


def _count_notes(surgery: Surgery) -> Iterator[str]:
    numbers = surgery.numbers
    if isinstance(surgery.frames, VideoFile) and not surgery.frames.problems(numbers):
        numbers = np.arange(len(surgery.frames.times()))
    elif surgery.frames and not isinstance(surgery.frames, VideoFile):
        numbers = surgery.frames.numbers
    for task, labels in surgery.labels.items():
        if not isinstance(labels, FrameLabels) or len(labels.keyframes) < 2:
            continue
        keyframes, steps = labels.keyframes, np.diff(labels.keyframes)
        usual = np.median(steps)
        before, after = (
            (numbers <= keyframes[0] - usual).sum(),
            (numbers >= keyframes[-1] + usual).sum(),
        )
        faults = {
            f"{counted(before, 'frame')} before its first {task} label": before,
            f"{counted(after, 'frame')} after its last {task} label": after,
            f"{counted((steps > 2 * usual).sum(), 'gap')} in its {task} labels": (
                steps > 2 * usual
            ).any(),
        }
        if said := [fault for fault, found in faults.items() if found]:
            yield f"{surgery.name} has {' and '.join(said)}. Those are not evaluated."


def _absent_classes(dataset: Dataset) -> Iterator[str]:
    for task in dataset.tasks:
        for fold in dataset.for_task(task.name).folds:
            for side, names in (("training", fold.train), ("test", fold.test)):
                counts = dataset.class_counts(task, names)
                if names and (
                    absent := [name for name, n in zip(task.classes, counts, strict=True) if not n]
                ):
                    yield f"{fold.name}'s {side} set lacks the {task.name} {first_few(absent)}."
