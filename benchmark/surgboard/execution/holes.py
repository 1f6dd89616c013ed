"""Hiding from a job where a test video's labels have holes.

Time is often left unlabelled between two phases. So a list of just the scored keyframes would show
where the classes change. A job is asked for evenly spaced frames instead, and the further ones are
dropped afterwards.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from surgboard.arrays import FloatArray, IntArray, positions_in
from surgboard.data.dataset import Surgery
from surgboard.data.frames.footage import Footage
from surgboard.files.atomic import replacing
from surgboard.records.manifest import Cell, asked_file
from surgboard.tasks.archive import read_predictions, write_predictions
from surgboard.tasks.labels import FrameLabels, Labels
from surgboard.tasks.task import Task


def asked_frames(surgery: Surgery, labels: Labels) -> list[IntArray]:
    """Evenly spaced series of frames that together hold the keyframes. Nearly always one does.

    There are more where the keyframes begin anew after a hole, out of step with those before it.
    The job then predicts each series in a call of its own.
    """
    if not isinstance(labels, FrameLabels):
        return [labels.keyframes]
    return _even_series(labels.keyframes, surgery.numbers, surgery.times)


def _even_series(frames: IntArray, numbers: IntArray, times: FloatArray) -> list[IntArray]:
    steps = np.diff(frames)
    if len(steps) < 2 or (steps == steps[0]).all():
        return [frames]
    step = int(np.quantile(steps, 0.5, method="lower"))
    # At 29.97 frames a second, a step of one second is now and then a frame shorter. At 4
    # keyframes a second of 30, the steps are 7 and 8 by turns.
    usual = np.abs(steps - step) <= max(step // 10, int(step > 2))
    if usual.all() and step < 10:
        return [frames]
    by_number = np.arange(frames[0], frames[-1] + 1, step)
    grids = [by_number, *_by_time(frames, numbers, times)]
    grid = max(grids, key=lambda grid: np.isin(frames, grid).sum())
    missed = np.setdiff1d(frames, grid)
    if not len(missed):
        return [grid]
    if usual.all():
        return [frames]
    if usual.mean() < 0.5:
        # They have no rhythm in which a hole would stand out. All are asked for if that is cheap.
        finest = np.arange(frames[0], frames[-1] + 1, np.gcd.reduce(steps))
        return [finest if len(finest) <= 4 * len(frames) else _filled(frames)]
    offsets = np.unique(missed - grid[np.searchsorted(grid, missed) - 1])
    return [grid, *((grid + offset)[grid + offset <= numbers[-1]] for offset in offsets)]


def _filled(frames: IntArray) -> IntArray:
    """With further frames in each gap that is far longer than the others, as unevenly spaced."""
    steps = np.diff(frames)
    longest = 2 * np.quantile(steps, 0.75)
    usual, further = steps[steps <= longest], [frames]
    for start, gap in zip(frames[:-1][steps > longest], steps[steps > longest], strict=True):
        offsets = np.cumsum(np.resize(usual, int(2 * gap / usual.mean()) + len(usual)))
        further.append(start + offsets[offsets < gap])
    return np.unique(np.concatenate(further))


def _by_time(frames: IntArray, numbers: IntArray, times: FloatArray) -> list[IntArray]:
    """The first frame of each second, or of whatever interval lies between most of these frames.

    It is given twice: among the frames that are known, and as if every number were a frame.
    """
    moments = np.interp(frames, numbers, times)
    intervals = np.diff(moments)
    interval = intervals[intervals <= 1.6 * np.median(intervals)].mean()
    if not interval > 0:
        return []
    # Rates are round numbers, such as 5 a second, or one in 2 seconds.
    rate = float(f"{1 / interval:.2g}") if interval < 1 else 1 / float(f"{interval:.2g}")
    first, last = np.floor(moments[[0, -1]] * rate + 1e-6)
    ticks = (np.arange(first, last + 1) - 1e-6) / rate
    known = numbers[np.minimum(np.searchsorted(times, ticks), len(numbers) - 1)]
    every = np.ceil(np.interp(ticks, times, numbers)).astype(np.int64)
    grids = [np.unique(every)]
    if len(np.unique(known)) == len(known):  # otherwise the known frames have the holes too
        grids.insert(0, known)
    return grids


def footage_without_holes(surgery: Surgery, footage: Footage) -> Footage:
    """The frames of a video show the holes too, where only the labelled ones are known."""
    tasks = [labels for labels in surgery.labels.values() if isinstance(labels, FrameLabels)]
    series = [frames for labels in tasks for frames in asked_frames(surgery, labels)]
    asked = np.unique(np.concatenate([footage.numbers[:0], *series]))
    if all(len(labels.keyframes) == len(asked) for labels in tasks):
        return footage
    own = _even_series(footage.numbers, surgery.numbers, surgery.times)
    numbers = np.unique(np.concatenate([asked, *own]))
    if len(numbers) == len(footage.numbers):
        return footage
    times = np.interp(numbers, surgery.numbers, surgery.times)
    # A frame that has no image shows the last one before it.
    before = np.maximum(np.searchsorted(footage.numbers, numbers, "right") - 1, 0)
    images = footage.numbers[before] if footage.source else None
    return replace(footage, numbers=numbers, times=times, images=images)


def keep_scored_keyframes(
    folder: Path, cell: Cell, task: Task, truth: Mapping[str, Labels]
) -> None:
    """Cuts a job's predictions down. The whole ones stay for the jobs that need this one."""
    whole = folder / asked_file(cell.task)
    if not task.rules.has_rows:
        return
    predicted = read_predictions(whole if whole.exists() else folder / cell.file, task)
    if all(len(predicted[name][0]) == len(labels.keyframes) for name, labels in truth.items()):
        return
    if not whole.exists():
        whole.parent.mkdir(exist_ok=True)
        (folder / cell.file).rename(whole)
    scored = []
    for name, (asked, prediction) in predicted.items():
        keyframes = truth[name].keyframes
        scored.append((name, keyframes, prediction[positions_in(asked, keyframes)[0]]))
    with replacing(folder / cell.file) as draft:
        write_predictions(draft, task, scored)
