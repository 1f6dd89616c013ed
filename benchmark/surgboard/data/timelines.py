"""Labels in a table, given frame by frame or as spans with a start and an end."""

from dataclasses import dataclass

import numpy as np

from surgboard.arrays import Array, BoolArray, FloatArray, IntArray, positions_in
from surgboard.data.label_table import LabelTable
from surgboard.errors import InputError
from surgboard.files.account import setting
from surgboard.files.tables import Table
from surgboard.tasks.labels import FrameLabels
from surgboard.tasks.task import Task

_SLACK = 1.0
"""Seconds. "0:00 to 1:29, 1:30 to …" leaves no gap, and an end may be rounded up."""


@dataclass(frozen=True)
class Clock:
    """The frames of one surgery, and when each was taken."""

    numbers: IntArray
    times: FloatArray

    @property
    def length(self) -> float:
        """Seconds until the last frame ends."""
        return float(self.times[-1] + np.diff(self.times[-2:]).sum())

    @property
    def rate(self) -> float:
        """How many frame numbers make a second, on average."""
        elapsed = self.times[-1] - self.times[0]
        return float(np.ptp(self.numbers) / elapsed) if elapsed else 1.0

    def sampled(self, rate: float) -> IntArray:
        """Positions of the first frame in each 1 / rate seconds."""
        ticks = np.floor(self.times * rate + 1e-6)
        return np.flatnonzero(np.diff(ticks, prepend=-1) > 0)

    def seconds_at(self, numbers: FloatArray) -> FloatArray:
        """The times of these frames, which may lie past the end."""
        beyond = np.maximum(numbers - self.numbers[-1], 0) / self.rate
        return np.interp(numbers, self.numbers, self.times) + beyond

    def frames_at(self, seconds: FloatArray) -> IntArray:
        """The frames that were taken closest to these times."""
        positions = np.interp(seconds, self.times, np.arange(len(self.times)))
        return self.numbers[np.round(positions).astype(np.int64)]


def frame_by_frame(labels: LabelTable, task: Task, first_frame: int = 0) -> FrameLabels:
    """A row that has no label is no keyframe."""
    classes, has_label = task.rules.read_labels(labels.table, labels.tasks[task.name], task)
    labelled = np.flatnonzero(has_label)
    if labels.is_unnumbered:
        steps = np.diff(labels.table.lines)
        if len(steps) and "video" not in labels.roles and np.ptp(steps):
            raise labels.table.fault(
                int(np.argmax(steps)) + 1,
                "an empty line comes before this one, and the rows have no frame numbers. Write -1 "
                "for a frame with no label, or remove the line.",
            )
        return FrameLabels(labelled, classes[labelled])
    table = labels.table if len(labelled) == len(classes) else labels.table.rows(labelled.tolist())
    numbers = table.frames(labels.roles["frame"]) - first_frame
    order = np.argsort(numbers, kind="stable")
    if len(twice := order[1:][np.diff(numbers[order]) == 0]):
        raise table.fault(twice[0], f"frame {numbers[twice[0]] + first_frame} is labelled twice.")
    if len(order) and numbers[order[0]] < 0:
        raise table.fault(order[0], f"this frame comes before first_frame, which is {first_frame}.")
    return FrameLabels(numbers[order], classes[labelled][order])


def thinned(labels: FrameLabels, clock: Clock, rate: float) -> FrameLabels:
    times = clock.times[positions_in(clock.numbers, labels.keyframes)[0]]
    kept = Clock(labels.keyframes, times).sampled(rate)
    return FrameLabels(labels.keyframes[kept], labels.classes[kept])


@dataclass(frozen=True)
class Spans:
    """One task's rows, in order of time."""

    table: Table
    classes: Array
    labelled: BoolArray  # False for a row that only ends the one before
    starts: FloatArray
    ends: FloatArray | None  # just after each span; None if a span lasts until the next
    in_frames: bool  # otherwise they are in seconds

    @property
    def reach(self) -> float:
        return float((self.starts if self.ends is None else self.ends).max(initial=0))


def read_spans(labels: LabelTable, task: Task, first_frame: int = 0) -> Spans:
    labels = labels.rows(_rows_about(labels, task.name))
    table, roles = labels.table, labels.roles
    in_frames = "start_frame" in roles

    def values(role: str) -> FloatArray:
        return table.frames(roles[role]).astype(float) if in_frames else labels.seconds(role)

    starts = values("start_frame") - first_frame if in_frames else values("start")
    ends: FloatArray | None = starts + values("duration") if "duration" in roles else None
    if end := next((role for role in ("end", "end_frame") if role in roles), None):
        # An end frame belongs to its span, so the span ends one frame later.
        ends = values(end) - first_frame + 1 if in_frames else values(end)
    classes, labelled = task.rules.read_labels(table, labels.tasks[task.name], task)
    order = np.argsort(starts, kind="stable")
    if ends is None:  # a blank row says nothing where a labelled one starts at the same time
        is_labelled = labelled[order]
        order = order[is_labelled | ~np.isin(starts[order], starts[order][is_labelled])]
    ends = None if ends is None else ends[order]
    return Spans(
        table.rows(order.tolist()), classes[order], labelled[order], starts[order], ends, in_frames
    )


def _rows_about(labels: LabelTable, task: str) -> list[int]:
    """Without ends, a row with a blank label counts too: it ends the span before it."""
    table, roles = labels.table, labels.roles

    def is_filled(role: str) -> BoolArray:
        return np.array([bool(cell) for cell in table.text(roles[role])], dtype=bool)

    has_label = is_filled(task)
    if {"end", "end_frame", "duration"} & roles.keys():
        return np.flatnonzero(has_label).tolist()
    for_other_task = np.zeros(len(table), dtype=bool)
    for other in set(labels.tasks) - {task}:
        for_other_task |= is_filled(other)
    if (has_label & for_other_task).any():
        # The tasks share their rows, so a blank cell ends a span of this task too.
        for_other_task[:] = False
    has_start = is_filled("start" if "start" in roles else "start_frame")
    return np.flatnonzero(has_label | (has_start & ~for_other_task)).tolist()


def from_spans(spans: Spans, clock: Clock, rate: float, gaps: int | None) -> FrameLabels:
    """Keyframes at `rate`. Those in no span get the class `gaps`, or are not evaluated."""
    starts, ends = spans.starts, spans.ends
    if spans.in_frames:
        starts, ends = clock.seconds_at(starts), None if ends is None else clock.seconds_at(ends)
    following = np.append(starts[1:], clock.times[-1] + 1e-3)
    _check_spans(spans, starts, np.maximum(following, starts) if ends is None else ends, clock)
    ends = following if ends is None else ends
    ends = np.where(following - ends <= _SLACK + 1e-3, following, ends)
    positions = clock.sampled(rate)
    times = clock.times[positions] + 1e-6
    span = np.searchsorted(starts, times, side="right") - 1
    inside = (span >= 0) & (times < ends[span]) & spans.labelled[span]
    if not inside.any():
        raise InputError(
            f"{spans.table.place}, line {spans.table.lines[0]}: neither this span nor any other "
            f"of its surgery covers a keyframe, at {rate:g} a second. Check that each span ends "
            "after it starts."
        )
    labels = spans.classes[span] if gaps is None else np.where(inside, spans.classes[span], gaps)
    kept = inside | (gaps is not None)
    return FrameLabels(clock.numbers[positions][kept], labels[kept])


def _check_spans(spans: Spans, starts: FloatArray, ends: FloatArray, clock: Clock) -> None:
    unit = (
        f"If the frames were numbered at another rate, give it, as in {setting('fps', 30)}."
        if spans.in_frames
        else "Times are seconds, m:ss or h:mm:ss from its start; a spreadsheet turns 12:30 into "
        "twelve and a half hours. For frame numbers, title the columns Start frame and End frame."
    )
    faults = {
        f"this span runs past the end of the video, at {clock.length:,.0f} s. {unit}": (
            np.maximum(starts, ends) > clock.length + _SLACK
        ),
        "this span starts before 0, or ends before it starts.": (starts < 0) | (ends < starts),
        "this span overlaps the next one.": np.append(
            (ends[:-1] > starts[1:] + 0.05) | (np.diff(starts) == 0), False
        ),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise spans.table.fault(int(np.argmax(rows)), fault)
