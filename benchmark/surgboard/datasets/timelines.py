"""A lab's phase and step labels, given frame by frame or as start and end times."""

from dataclasses import dataclass

import numpy as np

from surgboard.arrays import FloatArray, IntArray, positions_in
from surgboard.files.classes import read_classes
from surgboard.files.tables import FRAME, Table
from surgboard.tasks import FrameLabels, Task

START = ("start", "start time", "begin", "from", "start s", "start seconds")
END = ("end", "end time", "stop", "to", "end s", "end seconds")
START_FRAME, END_FRAME = ("start frame", "first frame"), ("end frame", "last frame")
_SLACK = 1.0
"""Seconds. "0:00 to 1:29, 1:30 to …" leaves no gap, and an end may be rounded up."""


@dataclass(frozen=True)
class Clock:
    """The frames of one surgery, and when each was taken."""

    numbers: IntArray
    times: FloatArray

    def sampled(self, rate: float) -> IntArray:
        """Positions of the first frame in each 1 / rate seconds."""
        ticks = np.floor(self.times * rate + 1e-6)
        return np.flatnonzero(np.diff(ticks, prepend=-1) > 0)


def has_spans(table: Table) -> bool:
    return table.find(*START, *START_FRAME) is not None


def labelled_rows(table: Table, task: Task) -> tuple[Table, IntArray]:
    """The rows that have a label for this task, and those labels."""
    column = table.require(task.name)
    table = table.rows([row for row, cell in enumerate(table.text(column)) if cell])
    return table, read_classes(table, column, task)


def frame_by_frame(table: Table, task: Task, first_frame: int = 0) -> FrameLabels:
    table, classes = labelled_rows(table, task)
    numbers = table.frames(table.require(*FRAME)) - first_frame
    order = np.argsort(numbers, kind="stable")
    if len(twice := order[1:][np.diff(numbers[order]) == 0]):
        raise table.fault(twice[0], f"frame {numbers[twice[0]] + first_frame} is labelled twice.")
    if len(order) and numbers[order[0]] < 0:
        raise table.fault(order[0], f"this frame comes before first_frame, which is {first_frame}.")
    return FrameLabels(numbers[order], classes[order])


def thinned(labels: FrameLabels, clock: Clock, rate: float) -> FrameLabels:
    times = clock.times[positions_in(clock.numbers, labels.keyframes)[0]]
    kept = Clock(labels.keyframes, times).sampled(rate)
    return FrameLabels(labels.keyframes[kept], labels.classes[kept])


def from_spans(
    table: Table, task: Task, clock: Clock, rate: float, gaps: int | None, first_frame: int = 0
) -> FrameLabels:
    """Keyframes at `rate`. Those in no span get the class `gaps`, or are not evaluated."""
    table, classes = labelled_rows(table, task)
    starts, ends = _spans(table, clock, first_frame)
    order = np.argsort(starts, kind="stable")
    table, starts, classes = table.rows(order.tolist()), starts[order], classes[order]
    following = np.append(starts[1:], clock.times[-1] + 1e-3)
    ends = following if ends is None else ends[order]
    _check_spans(table, starts, ends, clock)
    ends = np.where(following - ends <= _SLACK + 1e-3, following, ends)
    positions = clock.sampled(rate)
    times = clock.times[positions] + 1e-6
    span = np.searchsorted(starts, times, side="right") - 1
    inside = (span >= 0) & (times < np.append(ends, 0)[span])
    labels = np.where(inside, np.append(classes, 0)[span], gaps or 0)
    kept = inside | (gaps is not None)
    return FrameLabels(clock.numbers[positions][kept], labels[kept])


def _spans(table: Table, clock: Clock, first_frame: int) -> tuple[FloatArray, FloatArray | None]:
    if (start := table.find(*START)) is not None:
        end = table.find(*END)
        return table.seconds(start), None if end is None else table.seconds(end)

    def seconds(column: int, after: int) -> FloatArray:
        numbers = table.frames(column) - first_frame + after
        per_frame = (clock.times[-1] - clock.times[0]) / max(1, np.ptp(clock.numbers))
        beyond = np.maximum(numbers - clock.numbers[-1], 0) * per_frame
        return np.interp(numbers, clock.numbers, clock.times) + beyond

    end = table.find(*END_FRAME)
    return seconds(table.require(*START_FRAME), 0), None if end is None else seconds(end, 1)


def _check_spans(table: Table, starts: FloatArray, ends: FloatArray, clock: Clock) -> None:
    length = clock.times[-1] + np.diff(clock.times[-2:]).sum()
    faults = {
        f"this span runs past the end of the video, at {length:,.0f} s. Times are seconds, m:ss "
        "or h:mm:ss from its start; a spreadsheet turns 12:30 into twelve and a half hours.": (
            np.maximum(starts, ends) > length + _SLACK
        ),
        "this span starts before 0, or ends before it starts.": (starts < 0) | (ends < starts),
        "this span overlaps the next one.": np.append(
            (ends[:-1] > starts[1:] + 0.05) | (np.diff(starts) == 0), False
        ),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise table.fault(int(np.argmax(rows)), fault)
