"""Surgeries, folds and the dataset that holds them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from surgboard.arrays import FloatArray, IntArray, positions_in
from surgboard.data.frames.footage import Footage, FrameSource
from surgboard.data.frames.video_file import VideoFile
from surgboard.errors import look_up
from surgboard.files.account import Account
from surgboard.files.coco import ImageIds
from surgboard.files.digests import digest
from surgboard.tasks.formats.labelled import TestedFold
from surgboard.tasks.kinds.boxes.boxes import Proposals
from surgboard.tasks.labels import Labels
from surgboard.tasks.task import Task, in_task_order


@dataclass(frozen=True, kw_only=True)
class Surgery:
    name: str
    numbers: IntArray
    """The numbers of all its frames, rising."""
    times: FloatArray
    """Seconds from the start of the recording to each frame."""
    labels: Mapping[str, Labels]
    """By task. A surgery may lack some of its dataset's tasks."""
    frames: FrameSource | None = None
    size: tuple[int, int] | None = None
    """Width and height. Boxes and masks need it; otherwise it is read from the frames."""
    proposals: Proposals | None = None
    identity: str = ""
    """Equal wherever two datasets hold the same operation."""
    group: str = ""
    """Surgeries of one group, such as the parts of a recording, stay on one side of every split."""
    extracted: IntArray | None = None
    """The frames that this copy has images of, if those are only some of `numbers`."""

    @property
    def readable_numbers(self) -> IntArray:
        """The frames whose pixels can be asked for."""
        return self.numbers if self.extracted is None else self.extracted

    @cached_property
    def footage(self) -> Footage:
        if self.frames is None:
            return Footage(self.name, self.size, self.numbers, self.times, group=self.group)
        size, numbers = self.size or self.frames.size(), self.readable_numbers
        times = self.times if self.extracted is None else self.seconds(numbers)
        # It changes whenever a file is written, so that no cache outlives its source.
        stamp = digest(self.frames_fingerprint, self.frames.written())
        return Footage(self.name, size, numbers, times, self.frames, stamp, self.group)

    @cached_property
    def frames_fingerprint(self) -> str | None:
        """The same for a copy of the recording. None if it has no frames."""
        return self.frames.fingerprint() if self.frames else None

    def frame_problems(self) -> list[str]:
        """What can be seen to be wrong with its frames without decoding them."""
        if self.frames is None:
            return []
        problems = self.frames.problems(self.readable_numbers)
        if problems or not isinstance(self.frames, VideoFile) or self.times[-1] < 1:
            return problems
        own = self.frames.times()
        speed = self.times[-1] / max(own[min(self.numbers[-1], len(own) - 1)], 1e-9)
        if speed > 1.1 and len(own) > 1.1 * self.numbers[-1]:
            rate = self.numbers[-1] / self.times[-1]
            return [
                f"{self.frames.path} has {rate * speed:.4g} frames a second, and its labels count "
                f"{rate:.4g}. Use the video as it was released."
            ]
        return []

    def seconds(self, numbers: IntArray) -> FloatArray:
        return self.times[positions_in(self.numbers, numbers)[0]]


@dataclass(frozen=True)
class Fold:
    name: str
    train: Sequence[str]
    test: Sequence[str]
    validation: Sequence[str] = ()
    """Surgeries set aside for tuning, where the dataset prescribes some."""

    def for_validation(self, groups: Mapping[str, str]) -> "Fold":
        """The same fold without its test surgeries, scored on a fixed part of the others.

        `groups` gives the group of each surgery. A group is held out whole.
        """
        if self.validation:
            return Fold(self.name, self.train, self.validation)
        shuffled = sorted({groups[name] for name in self.train}, key=digest)
        held_out = shuffled[: math.ceil(len(shuffled) / 4)]
        kept = [name for name in self.train if groups[name] not in held_out]
        return Fold(self.name, kept, [name for name in self.train if groups[name] in held_out])


@dataclass(frozen=True, kw_only=True)
class Dataset:
    tasks: Sequence[Task]
    surgeries: Sequence[Surgery]
    folds: Sequence[Fold]
    metric: str = ""
    """It ranks those of its tasks that have this metric, and that do not name one themselves."""

    title: str = ""
    description: str = ""
    terms: str = ""
    citation: str = ""
    link: str | None = None
    synthetic: bool = False
    public_labels: bool = False
    """Whether a published site may show its true timelines."""
    edition: Mapping[str, str] = field(default_factory=dict)
    """Its `split`, `rate` and `release`. A published result joins only a board that agrees."""
    lacks: str = ""
    """What is missing from a partial copy."""
    image_ids: Mapping[str, ImageIds] = field(default_factory=dict)
    """For each fold, the ids of its own COCO file."""
    account: Account = field(default_factory=Account)
    """How its files were read."""

    name: str = ""
    kind: str = ""
    """The workspace fills in these two from `bench.toml`."""
    whole: "Dataset | None" = field(default=None, repr=False)
    """The dataset that this is a part of, if it came from `for_task`."""

    def __post_init__(self) -> None:
        order = in_task_order(task.name for task in self.tasks)
        ordered = sorted(self.tasks, key=lambda task: order.index(task.name))
        object.__setattr__(self, "tasks", ordered)

    @cached_property
    def by_name(self) -> dict[str, Surgery]:
        return {surgery.name: surgery for surgery in self.surgeries}

    @cached_property
    def groups(self) -> dict[str, str]:
        """The group of each surgery. A surgery that is in none is a group of its own."""
        return {surgery.name: surgery.group or surgery.name for surgery in self.surgeries}

    @property
    def task_names(self) -> tuple[str, ...]:
        return tuple(task.name for task in self.tasks)

    @property
    def trained_surgeries(self) -> list[str]:
        """Those that any fold trains on."""
        trained = {name for fold in self.folds for name in fold.train}
        return [name for name in self.by_name if name in trained]

    @property
    def tested_surgeries(self) -> list[str]:
        return [name for fold in self.folds for name in fold.test]

    @property
    def label(self) -> str:
        """The name, with what a reader must never overlook."""
        marks = []
        if self.synthetic and self.name != "synthetic":
            marks.append("synthetic")
        if self.lacks:
            marks.append("partial copy")
        return f"{self.name} ({', '.join(marks)})" if marks else self.name

    def task(self, name: str) -> Task:
        return look_up(name, {task.name: task for task in self.tasks}, f"{self.name} task")

    def fold(self, name: str, *, validate: bool = False) -> Fold:
        fold = look_up(name, {fold.name: fold for fold in self.folds}, f"{self.name} fold")
        return fold.for_validation(self.groups) if validate else fold

    def for_task(self, name: str) -> "Dataset":
        """With only the surgeries that have labels for a task, and the folds that test any."""
        whole = self.whole or self
        if name not in whole._parts:
            labelled = [surgery for surgery in whole.surgeries if name in surgery.labels]
            alike = (part for part in (whole, *whole._parts.values()) if _same(part, labelled))
            whole._parts[name] = next(alike, None) or replace(
                whole.with_only(labelled), whole=whole
            )
        return whole._parts[name]

    @cached_property
    def _parts(self) -> dict[str, "Dataset"]:
        """By task. Tasks that have the same surgeries share one."""
        return {}

    def with_only(self, surgeries: list[Surgery]) -> "Dataset":
        """And with the folds that test any of them."""
        names, folds = {surgery.name for surgery in surgeries}, []
        for fold in self.folds:
            sides = (fold.train, fold.test, fold.validation)
            folds.append(
                Fold(fold.name, *([name for name in side if name in names] for side in sides))
            )
        tested = [fold for fold in folds if fold.test]
        return replace(self, surgeries=surgeries, folds=tested)

    def truth(self, fold: TestedFold, task: str) -> dict[str, Labels]:
        labels = {name: self.by_name[name].labels for name in fold.test}
        return {name: own[task] for name, own in labels.items() if task in own}

    def class_counts(self, task: Task, names: Sequence[str]) -> list[int]:
        """The true instances of each class in these surgeries."""
        counts = np.zeros(len(task.classes), dtype=np.int64)
        for labels in (self.by_name[name].labels for name in names):
            if task.name in labels:
                counts += task.rules.instances(labels[task.name], task)
        return counts.tolist()

    def footage(self, name: str, with_frames: bool) -> Footage:
        surgery = self.by_name[name]
        return (surgery if with_frames else replace(surgery, frames=None)).footage

    def without_frames(self) -> list[str]:
        return [surgery.name for surgery in self.surgeries if surgery.frames is None]

    def fingerprint(self, tasks: Iterable[str]) -> dict[str, str]:
        """What the scores of these tasks depend on, in parts, so that a change can be named."""
        known = (self.whole or self)._fingerprints
        parts: dict[str, str] = {}
        for name in tasks:
            if name not in known:
                known[name] = self.for_task(name)._task_fingerprint(name)
            parts |= known[name]
        return parts

    @cached_property
    def _fingerprints(self) -> dict[str, dict[str, str]]:
        return {}

    def _task_fingerprint(self, name: str) -> dict[str, str]:
        if name not in self.task_names:
            return dict.fromkeys(fingerprint_parts(name), "absent")
        task, keyframes, labels = self.task(name), {}, {}
        for surgery in self.surgeries:
            keyframes[surgery.name] = surgery.labels[name].keyframes
            labels[surgery.name] = task.rules.digest(surgery.labels[name], task, surgery.size)
        values = (
            digest(keyframes),
            digest(task.kind, task.classes, labels),
            folds_digest(self.folds),
        )
        return dict(zip(fingerprint_parts(name), values, strict=True))

    @cached_property
    def timing_fingerprint(self) -> str:
        return digest(
            {surgery.name: (surgery.numbers, surgery.times.round(6)) for surgery in self.surgeries}
        )

    @cached_property
    def frames_fingerprint(self) -> str | None:
        """None where frames are absent, and so cannot be compared."""
        if self.without_frames():
            return None
        sources = {
            surgery.name: (surgery.frames_fingerprint, surgery.proposals)
            for surgery in self.surgeries
        }
        return digest(sources, self.timing_fingerprint)


def _same(dataset: Dataset, surgeries: Sequence[Surgery]) -> bool:
    return [surgery.name for surgery in surgeries] == list(dataset.by_name)


def fingerprint_parts(task: str) -> list[str]:
    return [f"{part} ({task})" for part in ("keyframes", "labels", "folds")]


def folds_digest(folds: Sequence[Fold]) -> str:
    return digest(
        {at.name: [sorted(at.train), sorted(at.test), sorted(at.validation)] for at in folds}
    )


def cross_validation(tests: Mapping[str, Sequence[str]], present: Sequence[str]) -> list[Fold]:
    """Folds that each train on whatever they do not test, among the surgeries that are present."""
    folds = [
        Fold(
            name,
            [surgery for surgery in present if surgery not in test],
            [surgery for surgery in present if surgery in test],
        )
        for name, test in tests.items()
    ]
    return [fold for fold in folds if fold.test]
