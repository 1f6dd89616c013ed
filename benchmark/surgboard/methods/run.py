"""What a method is told about the job that it runs in."""

import math
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import SupportsFloat

import msgspec
import numpy as np
from msgspec.structs import replace

from surgboard.arrays import Array, IntArray
from surgboard.data.dataset import Fold
from surgboard.errors import InputError
from surgboard.files.atomic import write_bytes
from surgboard.methods.curves import LOSS, append_point
from surgboard.methods.method import Params
from surgboard.methods.progress import Progress
from surgboard.methods.tracking.features import FeatureCache
from surgboard.methods.video import TrainingVideo, Video
from surgboard.tasks.archive import read_predictions
from surgboard.tasks.kind import Prediction
from surgboard.tasks.kinds.boxes.boxes import Boxes
from surgboard.tasks.task import Task


def _do_nothing() -> None:
    pass


@dataclass(frozen=True)
class NeededFit:
    """The files of another fit of the same dataset, fold and seed."""

    method: str
    params: Params
    fold: str
    task: Task
    workdir: Path
    _files: Sequence[Path] = ()
    """Its predictions are in the first of these that has the video."""
    _shown_during: Collection[str] | None = None
    """If its keyframes could reveal labels: the tasks during whose prediction they may be seen."""
    _on_use: Callable[[], None] = _do_nothing

    def predictions(self, video: Video) -> Prediction:
        """What it predicted for a test video, or for a training video if it shares those."""
        task, kind = self.task, self.task.rules
        if self._shown_during is not None and not set(self._shown_during) & set(video.tasks):
            video.keyframes(task)  # this refuses, and says why
        self._on_use()
        for path in filter(Path.exists, self._files):
            if found := read_predictions(path, task, [video.name], features=True):
                keyframes, prediction = found[video.name]
                if kind.has_rows and task.name in video.tasks:
                    # A run of format 1 has no rows for unlabelled frames. Each gets the row before.
                    rows = np.searchsorted(keyframes, video.keyframes(task), side="right") - 1
                    return kind.select(prediction, keyframes, np.maximum(rows, 0))
                # `bench check` cuts videos short.
                return kind.select(
                    prediction, keyframes, np.flatnonzero(keyframes <= video.numbers[-1])
                )
        raise InputError(
            f"{self.method} has no predictions for {video.name}. If that is a training video, "
            "give that method shares_predictions=True, and change its version to run it again."
        )

    def boxes(self, video: Video) -> Boxes:
        """`predictions`, typed for a box task."""
        boxes = self.predictions(video)
        assert isinstance(boxes, Boxes), f"{self.task.name} has no boxes"
        return boxes


@dataclass(frozen=True)
class PretrainingSet:
    """The training videos of a dataset that `Method.pretrain_on` names."""

    dataset: str
    tasks: Sequence[Task]
    videos: Sequence[TrainingVideo]


@dataclass(kw_only=True)
class Run:
    """What a method is told about its job: one fit, on one fold, with one seed.

    surgboard makes it, and hands it to `fit`, `load` and `stages`.
    """

    name: str = ""
    """The name of its row, such as `tapir[lr=0.1]`."""
    dataset: str
    """The name of the dataset that it is tested on."""
    fold: str
    """The name of the fold, such as "fold1"."""
    tasks: Sequence[Task]
    """The tasks that the model will be asked to predict. With `Method.per_task` there is one."""
    seed: int
    """Before `fit` and each `predict`, the global generators of Python, NumPy and an imported
    torch are seeded with it. Seed any generator of your own from it too."""
    device: str
    """Where to compute: "cpu" or "cuda". A job sees at most one GPU."""
    params: Params
    """The method's defaults, with the changes that `bench.toml` and `--set` make."""
    workdir: Path
    """The folder for the model and its checkpoints. It survives an interruption, and becomes part
    of the finished run's folder. It is
    [set aside](keeping-results.md#keep-a-training-across-an-edit) when an input of
    the training changes."""
    frame_size: tuple[int, int] | None = None
    """Width and height in pixels of the first training video, or of the new video in
    `bench predict`. None if it is unknown."""
    needs: Mapping[tuple[str, str], NeededFit] = field(default_factory=dict)
    """The fits that `Method.needs` names, as in `run.needs[method, task]`. Each has its `task`,
    `workdir` and `params`, and `predictions(video)`. That gives what it predicted for a test
    video, or for a training video if it has `shares_predictions`. `boxes(video)` is the same,
    typed for a task of boxes."""
    pretraining: Sequence[PretrainingSet] = ()
    """One entry for each dataset in `Method.pretrain_on`. It has the name as `dataset`, the
    training `videos`, and the `tasks` whose labels those have: PSI-AVA's four, and any of the
    same kind as a task of this fit."""

    _validation: Sequence[TrainingVideo] = ()
    _cache: Path
    _features: FeatureCache | None = None
    _progress_file: Path | None = None
    _progress: Progress = field(default_factory=lambda: Progress("training", 0, 0))
    _reported_at: float = 0.0

    def hold_out(
        self, train: Sequence[TrainingVideo]
    ) -> tuple[list[TrainingVideo], list[TrainingVideo]]:
        """Returns videos to train on, and videos to stop early on.

        The latter are the fold's validation surgeries, if it has any. Otherwise they are a fixed
        quarter of `train`, in which surgeries of one group stay together. `--validate` splits a
        fold in the same way.
        """
        if self._validation:
            return list(train), list(self._validation)
        groups = {video.name: video.footage.group or video.name for video in train}
        if len(set(groups.values())) < 2:
            raise InputError(f"{self.fold} has one training surgery, so none can be held out.")
        held_out = Fold(self.fold, list(groups), []).for_validation(groups).test
        kept = [video for video in train if video.name not in held_out]
        return kept, [video for video in train if video.name in held_out]

    def progress(self, done: int, total: int, doing: str = "training") -> None:
        """Tells the progress display that `done` of `total` steps are over. Cheap to call."""
        is_new = doing != self._progress.doing
        self._progress = replace(self._progress, doing=doing, done=int(done), total=int(total))
        self._report(at_once=is_new)

    def log(self, step: int, **values: SupportsFloat) -> None:
        """Adds a point to each named curve, as in `run.log(epoch, val_accuracy=0.8)`.

        The latest values are shown while the job runs, and the first twelve curves on the method's
        page. A `loss` that is NaN or infinite fails the job. Any other such value is left out.
        """
        figures = {name: _as_number(name, value) for name, value in values.items()}
        if not math.isfinite(loss := figures.get(LOSS, 0)):
            raise FloatingPointError(
                f"the loss is {loss} at step {step}. Try a lower learning rate."
            )
        append_point(self.workdir, int(step), figures)
        finite = {name: value for name, value in figures.items() if math.isfinite(value)}
        self._progress = replace(self._progress, values=self._progress.values | finite)
        # A validation figure is logged seldom, and must not wait for the next report.
        self._report(at_once=figures.keys() != {LOSS})

    def log_loss(self, step: int, loss: float) -> None:
        """The same as `log(step, loss=loss)`."""
        self.log(step, loss=loss)

    def warn(self, message: str) -> None:
        """Shows a warning in the terminal and in the job's log. A repeated one is shown once."""
        if message not in self._progress.warnings:
            print(f"Warning: {message}", file=sys.stderr)
            self._progress = replace(self._progress, warnings=[*self._progress.warnings, message])
            self._report(at_once=True)

    def _report(self, *, at_once: bool) -> None:
        now = time.monotonic()
        if self._progress_file and (at_once or now - self._reported_at > 0.25):
            self._reported_at = now
            write_bytes(self._progress_file, msgspec.json.encode(self._progress), durable=False)

    def cached(
        self, video: Video, key: object, compute: Callable[[], Array], *, own_code: bool = True
    ) -> Array:
        """Returns `compute()`, and keeps the array on disk, so that it is computed only once.

        It is shared by all folds, tasks and seeds. So it must depend only on the video's pixels
        and on fixed weights, and never on a label. `key` is whatever else it depends on, as plain
        values and arrays. It is computed again when a file changes that the job had read, or that
        a parameter names. With `own_code=False` only the files that parameters name count, so that
        other plugins can share it. Use that only if libraries do all the work.
        """
        if video.footage.source is None:
            return np.asarray(compute())
        features = self._features or FeatureCache(self._cache)
        whole_key = (video.footage.stamp, video.numbers, key, _module_of(compute))
        return features.get(video.name, whole_key, compute, own_code)

    def cached_frames(
        self,
        video: Video,
        key: object,
        numbers: IntArray,
        compute: Callable[[IntArray], Array],
        *,
        own_code: bool = True,
    ) -> Array:
        """As `cached`, but frame by frame. Returns one row for each of `numbers`, as `[n, ...]`.

        `compute(numbers)` is given only the frames that no job has asked for yet, and returns a
        row for each. A row must depend on its own frame alone.
        """
        if video.footage.source is None or not len(numbers):
            return np.asarray(compute(numbers))
        features = self._features or FeatureCache(self._cache)
        whole_key = (video.footage.stamp, "by frame", key, _module_of(compute))
        return features.get_rows(video.name, whole_key, video.images(numbers), compute, own_code)


def _module_of(compute: Callable[..., Array]) -> str:
    """The module that defines a function, or the function inside a `partial`."""
    return getattr(compute, "func", compute).__module__


def _as_number(name: str, value: SupportsFloat) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"run.log: {name} must be one number, not {value!r:.60}.") from None
