"""A surgery as a method sees it."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from surgboard.arrays import Array, FloatArray, IntArray, Pixels, positions_in
from surgboard.cores import usable_cores
from surgboard.data.frames.cache import FrameCache
from surgboard.data.frames.footage import Footage, FrameSource
from surgboard.data.frames.images import ImageFiles
from surgboard.data.frames.video_file import VideoFile
from surgboard.errors import InputError
from surgboard.files.digests import slug
from surgboard.tasks.kinds.boxes.boxes import Proposals
from surgboard.tasks.labels import BoxLabels, Labels
from surgboard.tasks.task import Task, task_name


def resized(size: tuple[int, int], short_side: int | None) -> tuple[int, int]:
    """Width and height at a short side. The long side is rounded down, as TAPIR's authors do."""
    width, height = size
    if short_side is None:
        return size
    return width * short_side // min(size), height * short_side // min(size)


class Video:
    """One whole surgery without its labels, as `predict` gets it.

    It can be pickled, and read in any order from forked or spawned workers. Its arrays of numbers
    and labels are read-only. Its methods take frame numbers, from `numbers`, and not positions.
    """

    name: str
    """The surgery's name, such as "CASE001"."""
    numbers: IntArray
    """The numbers of its frames, rising, as `[frames]`. They need not start at 0, and may have
    gaps."""
    tasks: tuple[str, ...]
    """The names of the tasks that it has keyframes for. In `predict`, that is only the task which
    is being predicted."""
    proposals: Proposals | None
    """While a task of boxes is predicted: the boxes that the dataset's authors found with their
    own detector, if there are any. They have `frame` as `[n]`, `xyxy` in pixels as `[n, 4]` and
    `scores` as `[n]`, and no class."""

    def __init__(self, footage: Footage, keyframes: Mapping[str, IntArray], cache: Path) -> None:
        """surgboard makes the videos. A method does not need to call this."""
        self.name = footage.name
        self.numbers = footage.numbers
        self.footage = footage
        self.proposals = None
        self.tasks = tuple(keyframes)
        self._keyframes = dict(keyframes)
        self._cache = cache
        self._resized: dict[tuple[int, int], FrameCache] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {len(self.numbers):,} frames>"

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of a full frame, in pixels."""
        if self.footage.size is None:
            raise InputError(f"The size of {self.name} is unknown: it has no frames.")
        return self.footage.size

    def keyframes(self, task: Task | str) -> IntArray:
        """The numbers of the frames to predict for a task, rising, as `[keyframes]`.

        While a task is predicted, only its own keyframes can be asked for.
        [Any holes in them are filled](protocol.md#scores), since a hole could reveal a label.
        """
        if task_name(task) not in self._keyframes:
            raise InputError(
                f"{self.name} has no {task_name(task)} keyframes here. While a job predicts one "
                "task, it is told only that task's keyframes. Those of another task could reveal "
                "labels: frames that have no box, for one, are nearly all Idle."
            )
        return self._keyframes[task_name(task)]

    def seconds(self, numbers: ArrayLike) -> FloatArray:
        """The time of these frames, in seconds since the recording began, in the same shape."""
        positions = self._positions(numbers)
        return self.footage.times[positions].reshape(np.shape(numbers))

    def frames(self, numbers: ArrayLike, short_side: int | None = None) -> Pixels:
        """These frames as uint8 RGB, `[n, height, width, 3]`.

        `short_side` resizes them, so that their shorter side has that many pixels. Resized frames
        are decoded once, and then cached on disk.
        """
        if self.footage.source is None:
            raise InputError(
                f"{self.name} has no frames here. To read them, the method needs "
                "needs_frames=True, and no feature_files."
            )
        wanted = self.images(numbers)
        width, height = size = resized(self.size, short_side)
        out = np.empty((len(wanted), height, width, 3), dtype=np.uint8)
        cache = self.cache_at(size)
        missing = ~cache.fill(wanted, out) if cache else np.ones(len(wanted), dtype=bool)
        if missing.any():
            distinct, rows = np.unique(wanted[missing], return_inverse=True)
            as_asked = np.array_equal(distinct, wanted)
            decoded = out if as_asked else np.empty_like(out[: len(distinct)])
            self._decode(self.footage.source, distinct, decoded)
            if cache:
                cache.add(distinct, decoded)
            if not as_asked:
                out[missing] = decoded[rows]
        return out

    def features(self, numbers: ArrayLike) -> Array:
        """With `Method.feature_files`: the features of these frames, as `[n, width]`."""
        if self.footage.features is None:
            raise InputError(
                f"{self.name} has no feature file here. Name their folder in "
                "the method's feature_files."
            )
        return self.footage.features.read(self.numbers[self._positions(numbers)])

    def images(self, numbers: ArrayLike) -> IntArray:
        """The number of the image that each of these frames shows, as `[n]`.

        That is nearly always its own number. A frame that has no image shows the last one before
        it.
        """
        images = self.numbers if self.footage.images is None else self.footage.images
        return images[self._positions(numbers)]

    def _decode(self, source: FrameSource, numbers: IntArray, out: Pixels) -> None:
        """A long read of a video file is shared out among the cores."""
        parts = source.parts(numbers, usable_cores()) if isinstance(source, VideoFile) else []
        if len(parts) < 2:
            self._decode_in_order(source, numbers, out)
            return
        with ThreadPoolExecutor(len(parts)) as threads:
            list(
                threads.map(
                    lambda part: self._decode_in_order(source, numbers[part], out[part]), parts
                )
            )

    def _decode_in_order(self, source: FrameSource, numbers: IntArray, out: Pixels) -> None:
        import cv2

        for number, image, target in zip(numbers, source.read(numbers), out, strict=True):
            if image.shape[1::-1] != self.size:
                raise InputError(
                    f"{self.name}, frame {number} is {image.shape[1]}×{image.shape[0]}, but this "
                    f"surgery's frames and boxes are {self.size[0]}×{self.size[1]}."
                )
            cv2.resize(image, target.shape[1::-1], dst=target, interpolation=cv2.INTER_LINEAR)

    def cache_at(self, size: tuple[int, int]) -> FrameCache | None:
        """For surgboard's own use: the cache of its frames at a width and height, if it has one."""
        # Raw pixels of a full-size image take longer to read back than its file takes to decode.
        if size[0] >= self.size[0] and isinstance(self.footage.source, ImageFiles):
            return None
        if size not in self._resized:
            name = f"{slug(self.name)}-{self.footage.stamp}-{size[0]}x{size[1]}"
            shape = (size[1], size[0], 3)
            self._resized[size] = FrameCache(
                self._cache / "frames" / name, shape, len(self.numbers)
            )
        return self._resized[size]

    def _positions(self, numbers: ArrayLike) -> IntArray:
        wanted = np.asarray(numbers).reshape(-1)
        positions, found = positions_in(self.numbers, wanted)
        if not found.all():
            raise InputError(
                f"{self.name} has no frame {wanted[~found][0]}. Choose from video.numbers, "
                f"which runs from {self.numbers[0]} to {self.numbers[-1]}."
            )
        return positions


class TrainingVideo(Video):
    """A video with its labels, as `fit` gets it.

    `tasks` lists the tasks that it has labels for: those of the fit, and perhaps others.
    """

    def __init__(
        self,
        footage: Footage,
        labels: Mapping[str, Labels],
        cache: Path,
        on_use: Callable[[str], None] | None = None,
    ) -> None:
        """surgboard makes the videos. A method does not need to call this."""
        super().__init__(footage, {task: labels[task].keyframes for task in labels}, cache)
        self._labels = dict(labels)
        self._on_use = on_use
        self._used: set[str] = set()

    def keyframes(self, task: Task | str) -> IntArray:
        """The numbers of the frames that are labelled for a task, rising, as `[keyframes]`."""
        name = task_name(task)
        if name not in self._labels:
            raise InputError(f"{self.name} has no {name} labels. See video.tasks for those it has.")
        if self._on_use and name not in self._used:
            self._used.add(name)
            self._on_use(name)
        return super().keyframes(name)

    def labels(self, task: Task | str) -> Any:
        """The labels of `keyframes(task)`, in [the form of the task's kind](tasks.md).

        Multi-class labels are positions in `task.classes`, as `[keyframes]`. Multi-label ones are
        booleans, `[keyframes, classes]`. Boxes are `BoxLabels`. Masks are a sequence of label
        maps, each `[height, width]`.
        """
        self.keyframes(task)  # refuses a task that it lacks, and notes that these labels were read
        return self._labels[task_name(task)].values

    def frame_labels(self, task: Task | str) -> Array:
        """The same as `labels`, typed for a task that has one row for each keyframe."""
        labels = self.labels(task)
        assert isinstance(labels, np.ndarray), f"{task_name(task)} has no row for each keyframe"
        return labels

    def box_labels(self, task: Task | str) -> BoxLabels:
        """The same as `labels`, typed for a task of boxes."""
        labels = self.labels(task)
        assert isinstance(labels, BoxLabels), f"{task_name(task)} has no boxes"
        return labels
