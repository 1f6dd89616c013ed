"""Surgeries, folds and the dataset that holds them."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence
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
    """One recording, with its frames, their times and its labels.

    Frames are known by their numbers. Those that have a label for a task are its keyframes.
    """

    name: str
    """Unique within its dataset. Folds and prediction files refer to the surgery by it."""
    numbers: IntArray
    """The numbers of all its frames, shape [frames]. They rise, may have gaps, and include every
    keyframe."""
    times: FloatArray
    """Seconds from the start of the recording to each frame, shape [frames]."""
    labels: Mapping[str, Labels]
    """By task name: `FrameLabels`, `BoxLabels` or `MaskLabels`. A surgery may lack some of its
    dataset's tasks, but not all."""
    frames: FrameSource | None = None
    """Its pictures, as `ImageFiles` or a `VideoFile`. None if there are only labels."""
    size: tuple[int, int] | None = None
    """Width and height in pixels. Boxes and masks need it; otherwise it is read from the frames."""
    proposals: Proposals | None = None
    """Boxes with no class that the dataset's authors found with their own detector."""
    identity: str = ""
    """A name for the operation that is the same in every dataset that holds it, such as
    "cholec80/video01". It shows when one dataset trains on a test surgery of another."""
    group: str = ""
    """Surgeries of one group, such as the parts of a recording, stay on one side of every split."""
    extracted: IntArray | None = None
    """The numbers of the frames that have an image, if those are only some of `numbers`."""

    @property
    def readable_numbers(self) -> IntArray:
        """The frames whose pixels can be asked for: `extracted` if it is set, or else `numbers`."""
        return self.numbers if self.extracted is None else self.extracted

    @cached_property
    def footage(self) -> Footage:
        """Its frames and their times, without any label. A `Video` is made from this."""
        if self.frames is None:
            return Footage(self.name, self.size, self.numbers, self.times, group=self.group)
        size, numbers = self.size or self.frames.size(), self.readable_numbers
        times = self.times if self.extracted is None else self.seconds(numbers)
        # It changes whenever a file is written, so that no cache outlives its source.
        stamp = digest(self.frames_fingerprint, self.frames.written())
        return Footage(self.name, size, numbers, times, self.frames, stamp, self.group)

    @cached_property
    def frames_fingerprint(self) -> str | None:
        """A digest of the recording, the same for a copy of it. None if it has no frames."""
        return self.frames.fingerprint() if self.frames else None

    def frame_problems(self) -> list[str]:
        """A message for each fault that a quick look finds, such as a missing image."""
        if self.frames is None:
            return []
        problems = self.frames.problems(self.readable_numbers)
        if problems or not isinstance(self.frames, VideoFile) or self.times[-1] < 1:
            return problems
        # A video that was saved again at a higher rate reaches the last frame number too soon.
        video_times = self.frames.times()
        last_frame = min(self.numbers[-1], len(video_times) - 1)
        speed = self.times[-1] / max(video_times[last_frame], 1e-9)
        if speed > 1.1 and len(video_times) > 1.1 * self.numbers[-1]:
            rate = self.numbers[-1] / self.times[-1]
            return [
                f"{self.frames.path} has {rate * speed:.4g} frames a second, and its labels count "
                f"{rate:.4g}. Use the video as it was released."
            ]
        return []

    def seconds(self, numbers: IntArray) -> FloatArray:
        """The time of each of these frames. Each must be one of the surgery's `numbers`."""
        return self.times[positions_in(self.numbers, numbers)[0]]


@dataclass(frozen=True)
class Fold:
    """One split of a dataset into surgeries to train on and surgeries to test on.

    It names each surgery at most once. No two folds of a dataset may test the same surgery.
    """

    name: str
    """Such as "fold1", or "test" for a dataset that has only one split."""
    train: Sequence[str]
    """The names of the surgeries to train on."""
    test: Sequence[str]
    """The names of the surgeries whose predictions are scored."""
    validation: Sequence[str] = ()
    """The names of the surgeries that are set aside for tuning, if the dataset has such a set."""

    def for_validation(self, groups: Mapping[str, str]) -> "Fold":
        """A fold for tuning, which never uses the test surgeries.

        It tests on `validation`. If that is empty, it holds out a quarter of the training groups,
        always the same ones. `groups` gives the group of each surgery, as `Dataset.groups` does.
        """
        if self.validation:
            return Fold(self.name, self.train, self.validation)
        shuffled = sorted({groups[name] for name in self.train}, key=digest)
        held_out = shuffled[: math.ceil(len(shuffled) / 4)]
        kept = [name for name in self.train if groups[name] not in held_out]
        return Fold(self.name, kept, [name for name in self.train if groups[name] in held_out])


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Tasks, labelled surgeries and folds. A `DatasetReader` returns one.

    Only `tasks`, `surgeries` and `folds` are required.
    """

    tasks: Sequence[Task]
    """What is to be predicted. They are sorted: phase, step, instrument, action, then by name."""
    surgeries: Sequence[Surgery]
    """Those of all folds, each once."""
    folds: Sequence[Fold]
    """One for a single split into training and test sets, or several for cross-validation."""
    metric: str = ""
    """The metric that ranks methods, for each task that has it and names no metric of its own."""

    title: str = ""
    """The name that readers see. By default it is the dataset's name in `bench.toml`."""
    description: str = ""
    """A sentence or two for the dataset's page on the site."""
    terms: str = ""
    """Its licence or terms of use, for the same page."""
    citation: str = ""
    """The paper to cite for it."""
    link: str | None = None
    """The web address that the citation links to."""
    synthetic: bool = False
    """Whether the data is made up. Its scores are then marked, and kept apart from real ones."""
    public_labels: bool = False
    """Whether a published site may show its true labels over time."""
    edition: Mapping[str, str] = field(default_factory=dict)
    """Which version it is, under the keys `split`, `rate` and `release`, as in
    `{"rate": "1 fps"}`. A result from a paper is not shown if it states another version."""
    lacks: str = ""
    """What is missing from an incomplete copy, such as "it lacks video07". Such a copy is refused
    unless the user sets `partial = true`."""
    image_ids: Mapping[str, ImageIds] = field(default_factory=dict)
    """By fold name, the surgery and frame number that each image id in its COCO file stands for.
    With these, COCO prediction files can use the dataset's own ids."""
    account: Account = field(default_factory=Account)
    """How its files were read. The workspace fills this in from `DatasetSource.account`."""

    name: str = ""
    """Its name in `bench.toml`. The workspace fills this in."""
    kind: str = ""
    """The name of its `DatasetReader`. The workspace fills this in."""
    whole: "Dataset | None" = field(default=None, repr=False)
    """The dataset that this is a part of, if it came from `for_task`."""

    def __post_init__(self) -> None:
        order = in_task_order(task.name for task in self.tasks)
        ordered = sorted(self.tasks, key=lambda task: order.index(task.name))
        object.__setattr__(self, "tasks", ordered)

    @cached_property
    def by_name(self) -> dict[str, Surgery]:
        """Each surgery under its name."""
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
        """The names of the surgeries that any fold trains on."""
        trained = {name for fold in self.folds for name in fold.train}
        return [name for name in self.by_name if name in trained]

    @property
    def tested_surgeries(self) -> list[str]:
        """The names of the surgeries that any fold tests on, fold by fold."""
        return [name for fold in self.folds for name in fold.test]

    @property
    def label(self) -> str:
        """The name, followed by "synthetic" or "partial copy" in brackets where that applies."""
        marks = []
        if self.synthetic and self.name != "synthetic":
            marks.append("synthetic")
        if self.lacks:
            marks.append("partial copy")
        return f"{self.name} ({', '.join(marks)})" if marks else self.name

    def task(self, name: str) -> Task:
        """The task with this name. Raises `InputError` if there is none."""
        return look_up(name, {task.name: task for task in self.tasks}, f"{self.name} task")

    def fold(self, name: str, *, validate: bool = False) -> Fold:
        """The fold with this name, or with `validate`, what its `for_validation` gives."""
        fold = look_up(name, {fold.name: fold for fold in self.folds}, f"{self.name} fold")
        return fold.for_validation(self.groups) if validate else fold

    def for_task(self, name: str) -> "Dataset":
        """The part that has labels for this task: those surgeries, and the folds that test them."""
        whole = self.whole or self
        if name not in whole._parts:
            labelled = [surgery for surgery in whole.surgeries if name in surgery.labels]
            names = [surgery.name for surgery in labelled]
            for part in (whole, *whole._parts.values()):
                if list(part.by_name) == names:
                    break
            else:
                part = replace(whole.with_only(labelled), whole=whole)
            whole._parts[name] = part
        return whole._parts[name]

    @cached_property
    def _parts(self) -> dict[str, "Dataset"]:
        """By task. Tasks that have the same surgeries share one."""
        return {}

    def with_only(self, surgeries: list[Surgery]) -> "Dataset":
        """A copy with only these surgeries. A fold that tests none of them is dropped."""
        names = {surgery.name for surgery in surgeries}
        folds = [
            fold_among(names, fold.name, fold.train, fold.test, fold.validation)
            for fold in self.folds
        ]
        tested = [fold for fold in folds if fold.test]
        return replace(self, surgeries=surgeries, folds=tested)

    def truth(self, fold: TestedFold, task: str) -> dict[str, Labels]:
        """By surgery name, the true labels of those of the fold's test surgeries that have any."""
        tested = [self.by_name[name] for name in fold.test]
        return {surgery.name: surgery.labels[task] for surgery in tested if task in surgery.labels}

    def class_counts(self, task: Task, names: Sequence[str]) -> list[int]:
        """How often each class is true in the named surgeries, in the order of `task.classes`."""
        counts = np.zeros(len(task.classes), dtype=np.int64)
        for labels in (self.by_name[name].labels for name in names):
            if task.name in labels:
                counts += task.rules.instances(labels[task.name], task)
        return counts.tolist()

    def footage(self, name: str, with_frames: bool) -> Footage:
        """The named surgery without its labels. It has pictures only if `with_frames` is true."""
        surgery = self.by_name[name]
        return (surgery if with_frames else replace(surgery, frames=None)).footage

    def without_frames(self) -> list[str]:
        """The names of the surgeries that have neither images nor a video."""
        return [surgery.name for surgery in self.surgeries if surgery.frames is None]

    def fingerprint(self, tasks: Iterable[str]) -> dict[str, str]:
        """Digests of each task's keyframes, labels and folds, under keys such as "labels (phase)".

        A stored run counts only while these stay the same.
        """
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
        """A digest of every surgery's frame numbers and times."""
        return digest(
            {surgery.name: (surgery.numbers, surgery.times.round(6)) for surgery in self.surgeries}
        )

    @cached_property
    def frames_fingerprint(self) -> str | None:
        """A digest of all recordings, proposals and times. None if any surgery has no frames."""
        if self.without_frames():
            return None
        sources = {
            surgery.name: (surgery.frames_fingerprint, surgery.proposals)
            for surgery in self.surgeries
        }
        return digest(sources, self.timing_fingerprint)


def fingerprint_parts(task: str) -> list[str]:
    return [f"{part} ({task})" for part in ("keyframes", "labels", "folds")]


def folds_digest(folds: Sequence[Fold]) -> str:
    sides = {
        fold.name: [sorted(fold.train), sorted(fold.test), sorted(fold.validation)]
        for fold in folds
    }
    return digest(sides)


def fold_among(
    present: Container[str],
    name: str,
    train: Sequence[str],
    test: Sequence[str],
    validation: Sequence[str] | None = None,
) -> Fold:
    """A fold without the surgeries that are not present."""
    sides = [train, test] if validation is None else [train, test, validation]
    return Fold(name, *([surgery for surgery in side if surgery in present] for side in sides))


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
