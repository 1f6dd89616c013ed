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
                    # A run of format 1 was not asked for unlabelled frames: its last row stands in.
                    rows = np.searchsorted(keyframes, video.keyframes(task), side="right") - 1
                    return kind.select(prediction, keyframes, np.maximum(rows, 0))
                # `bench check` cuts videos short.
                return kind.select(
                    prediction, keyframes, np.flatnonzero(keyframes <= video.numbers[-1])
                )
        raise InputError(
            f"{self.method} has no predictions for {video.name}. For training videos it needs "
            "shares_predictions=True, and a new version."
        )

    def boxes(self, video: Video) -> Boxes:
        """`predictions`, typed for a box task."""
        boxes = self.predictions(video)
        assert isinstance(boxes, Boxes), f"{self.task.name} has no boxes"
        return boxes


@dataclass(frozen=True)
class PretrainingSet:
    dataset: str
    tasks: Sequence[Task]
    videos: Sequence[TrainingVideo]


@dataclass(kw_only=True)
class Run:
    name: str = ""
    """Of its row, such as "tapir[lr=0.1]"."""
    dataset: str
    fold: str
    tasks: Sequence[Task]
    seed: int
    device: str
    params: Params
    workdir: Path
    """Survives an interruption, and becomes part of the finished run's folder."""
    frame_size: tuple[int, int] | None = None
    needs: Mapping[tuple[str, str], NeededFit] = field(default_factory=dict)
    """By (method, task), as `Method.needs` names them."""
    pretraining: Sequence[PretrainingSet] = ()

    _validation: Sequence[TrainingVideo] = ()
    _cache: Path
    _features: FeatureCache | None = None
    _progress_file: Path | None = None
    _progress: Progress = field(default_factory=lambda: Progress("training", 0, 0))
    _reported_at: float = 0.0

    def hold_out(
        self, train: Sequence[TrainingVideo]
    ) -> tuple[list[TrainingVideo], list[TrainingVideo]]:
        """Videos to train on and videos to stop early on: the split that `--validate` uses."""
        if self._validation:
            return list(train), list(self._validation)
        groups = {video.name: video.footage.group or video.name for video in train}
        if len(set(groups.values())) < 2:
            raise InputError(f"{self.fold} has one training surgery, so none can be held out.")
        held = Fold(self.fold, list(groups), []).for_validation(groups).test
        kept = [video for video in train if video.name not in held]
        return kept, [video for video in train if video.name in held]

    def progress(self, done: int, total: int, doing: str = "training") -> None:
        """Feeds the progress display and its estimate of the time remaining. Cheap to call."""
        is_new = doing != self._progress.doing
        self._progress = replace(self._progress, doing=doing, done=int(done), total=int(total))
        self._report(at_once=is_new)

    def log(self, step: int, **values: SupportsFloat) -> None:
        """Adds a point to each named curve, as in `run.log(epoch, val_accuracy=0.8)`.

        A value named `loss` that is NaN or infinite fails the job. Any other is left out.
        """
        figures = {name: _as_number(name, value) for name, value in values.items()}
        if not math.isfinite(loss := figures.get(LOSS, 0)):
            raise FloatingPointError(f"the loss is {loss} at step {step}. Try a lower rate.")
        append_point(self.workdir, int(step), figures)
        finite = {name: value for name, value in figures.items() if math.isfinite(value)}
        self._progress = replace(self._progress, values=self._progress.values | finite)
        # A validation figure is logged seldom, and must not wait for the next report.
        self._report(at_once=figures.keys() != {LOSS})

    def log_loss(self, step: int, loss: float) -> None:
        """The same as `log(step, loss=loss)`."""
        self.log(step, loss=loss)

    def warn(self, message: str) -> None:
        """Says something once, in the job's log and at once in the terminal."""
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
        """An array that follows from a video's pixels and fixed weights alone, computed once.

        It is shared by all folds, tasks and seeds, so it must not depend on any label. `key` is
        whatever else it depends on, as plain values and arrays. The files that the job has read,
        and those that parameters name, are accounted for. With `own_code=False` only the latter
        are, so that other plugins share it: say so only if libraries do all the work.
        """
        if video.footage.source is None:
            return np.asarray(compute())
        features = self._features or FeatureCache(self._cache)
        whole_key = (video.footage.stamp, video.numbers, key, _home(compute))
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
        """As `cached`, for a row for each of these frames that follows from that frame alone.

        `compute` is given only the frames that no job has asked for yet.
        """
        if video.footage.source is None or not len(numbers):
            return np.asarray(compute(numbers))
        features = self._features or FeatureCache(self._cache)
        whole_key = (video.footage.stamp, "by frame", key, _home(compute))
        return features.get_rows(video.name, whole_key, video.images(numbers), compute, own_code)


def _home(compute: Callable[..., Array]) -> str:
    return getattr(compute, "func", compute).__module__


def _as_number(name: str, value: SupportsFloat) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"run.log: {name} must be one number, not {value!r:.60}.") from None
