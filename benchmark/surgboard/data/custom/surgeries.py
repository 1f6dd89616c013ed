"""From one surgery's tables, boxes and recording to its frames and keyframes."""

from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from surgboard.arrays import IntArray
from surgboard.data import timelines
from surgboard.data.custom.options import Options
from surgboard.data.dataset import Surgery
from surgboard.data.frames.footage import FrameSource
from surgboard.data.frames.images import ImageFiles
from surgboard.data.frames.video_file import VideoFile
from surgboard.data.label_table import LabelTable
from surgboard.data.timelines import Clock, Spans
from surgboard.errors import InputError, look_up
from surgboard.files.account import setting
from surgboard.tasks.labels import BoxLabels, FrameLabels, Labels
from surgboard.tasks.task import Task

_MOST_FRAMES = 10_000_000
"""Of a surgery that is known only by its spans: 46 hours at 60 frames a second."""


@dataclass
class Draft:
    """A surgery as its files give it, with frames still numbered as the labels number them."""

    name: str
    frames: FrameSource | None
    size: tuple[int, int] | None = None
    labels: dict[str, Labels] = field(default_factory=dict)
    spans: dict[Task, Spans] = field(default_factory=dict)
    tables: dict[str, LabelTable] = field(default_factory=dict)

    def add_table(self, task: Task, table: LabelTable, first_frame: int) -> None:
        self.tables[task.name] = table
        if not table.has_spans:
            if len((labels := self._frame_labels(task, table, first_frame)).keyframes):
                self.labels[task.name] = labels
        elif (spans := timelines.read_spans(table, task, first_frame)).labelled.any():
            self.spans[task] = spans

    def _frame_labels(self, task: Task, table: LabelTable, first_frame: int) -> FrameLabels:
        labels = timelines.frame_by_frame(table, task, first_frame)
        if not (table.is_unnumbered and isinstance(self.frames, ImageFiles)):
            return labels
        if len(table.table) != len(self.frames.numbers):
            raise InputError(
                f"{table.table.place} has {len(table.table):,} labels with no frame numbers, and "
                f"{self.name} has {len(self.frames.numbers):,} images. Add a Frame column."
            )
        return FrameLabels(self.frames.numbers[labels.keyframes], labels.classes)

    @property
    def labelled(self) -> IntArray:
        """The frames that have a label of their own."""
        keyframes = [labels.keyframes for labels in self.labels.values()]
        return np.unique(np.concatenate([np.empty(0, dtype=np.int64), *keyframes]))

    @property
    def frames_reached(self) -> int:
        """The fewest frames that it must have for its labels to fit."""
        by_spans = [int(spans.reach) for spans in self.spans.values() if spans.in_frames]
        return max([int(self.labelled.max(initial=-1)) + 1, *by_spans])

    def video_clock(self) -> Clock | None:
        if not isinstance(self.frames, VideoFile):
            return None
        return Clock(np.arange(len(times := self.frames.times())), times)


def renumber(draft: Draft, clock: Clock, fps: float) -> None:
    """From frames that were numbered at `fps` to the video's own."""
    for task, spans in draft.spans.items():
        if spans.in_frames:
            ends = None if spans.ends is None else spans.ends / fps
            draft.spans[task] = replace(
                spans, starts=spans.starts / fps, ends=ends, in_frames=False
            )
    for name, labels in draft.labels.items():
        keyframes = clock.frames_at(labels.keyframes / fps)
        distinct, first = np.unique(keyframes, return_index=True)
        if isinstance(labels, FrameLabels):
            draft.labels[name] = FrameLabels(distinct, labels.classes[first])
        elif len(distinct) < len(keyframes):
            raise InputError(f"at fps = {fps:g}, two images of {draft.name} are the same frame.")
        elif isinstance(labels, BoxLabels):
            frame = clock.frames_at(labels.frame / fps)
            draft.labels[name] = structs.replace(labels, keyframes=keyframes, frame=frame)
        else:
            draft.labels[name] = structs.replace(labels, keyframes=keyframes)


def finish(draft: Draft, options: Options, group: str) -> Surgery:
    clock, labels = _clock(draft, options), dict(draft.labels)
    for name, own in labels.items():
        if isinstance(own, FrameLabels) and options.rate:
            labels[name] = timelines.thinned(own, clock, options.rate)
    for task, spans in draft.spans.items():
        gaps = _class_of_gaps(task, options)
        labels[task.name] = timelines.from_spans(spans, clock, options.rate or 1.0, gaps)
    return Surgery(
        name=draft.name,
        numbers=clock.numbers,
        times=clock.times,
        labels=labels,
        frames=draft.frames,
        size=draft.size,
        group=group,
    )


def _class_of_gaps(task: Task, options: Options) -> int | None:
    """A task of the lab's own that lacks that class leaves its gaps unlabelled."""
    if not options.gaps or not task.rules.labels_name_classes:
        return None
    numbered = {label: index for index, label in enumerate(task.classes)}
    is_for_another = task.name in options.tasks and (options.classes or len(options.tasks) > 1)
    if options.gaps not in numbered and is_for_another:
        return None
    return look_up(options.gaps, numbered, f"{task.name} class")


def _clock(draft: Draft, options: Options) -> Clock:
    labelled = draft.labelled
    if draft.frames and (clock := draft.video_clock()):
        if len(labelled) and labelled[-1] >= len(clock.times):
            hint = f" If they were numbered at another rate, give it, as in {setting('fps', 30)}."
            if labelled[0] == 1 and labelled[-1] == len(clock.times):
                hint = f" They seem to count from 1: use {setting('first_frame', 1)}."
            raise InputError(f"{draft.name}: {draft.frames.problems(labelled)[0]}{hint}")
        return clock
    only_times = not draft.labels and not any(spans.in_frames for spans in draft.spans.values())
    fps = options.fps
    if fps is None and only_times and not draft.frames:
        fps = options.rate or 1.0  # nothing counts frames, so the keyframes are the only frames
    if fps is None:
        raise InputError(
            f"it does not say how many frame numbers make one second. Use {setting('fps', 25)} if "
            f"frames are numbered as in a 25 fps video, or {setting('fps', 1)} if by second."
        )
    if isinstance(draft.frames, ImageFiles):
        numbers = np.union1d(draft.frames.numbers, labelled)
    else:
        numbers = np.union1d(np.arange(_frames_in_spans(draft, fps)), labelled)
    return Clock(numbers, numbers / fps)


def _frames_in_spans(draft: Draft, fps: float) -> int:
    """With no recording, a surgery lasts until its last span ends."""
    count = 0
    for spans in draft.spans.values():
        last = len(spans.starts) - 1
        if spans.ends is None and spans.labelled[last]:
            raise spans.table.fault(
                last,
                f"this span has no end, and {draft.name} has no video or frames to end it. Add an "
                "End column, or a last row with the time at which it ends and a blank label.",
            )
        reach = spans.reach if spans.in_frames else spans.reach * fps
        if reach > _MOST_FRAMES:
            raise spans.table.fault(last, f"this is beyond the limit of {_MOST_FRAMES:,} frames.")
        count = max(count, int(np.ceil(reach - 1e-6)), 1)
    return count
