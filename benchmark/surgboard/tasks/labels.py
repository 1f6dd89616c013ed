"""The three forms in which a surgery's true labels are held. Every kind uses one of them."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, structs
from numpy.typing import ArrayLike

from surgboard.arrays import Array, BoolArray, FloatArray, IntArray
from surgboard.files.digests import bytes_digest, digest
from surgboard.files.packing import pack
from surgboard.files.remembering import read_once
from surgboard.tasks.label_maps import (
    LabelMaps,
    MapFile,
    PackedMap,
    StoredMap,
    in_threads,
    runs_of,
)


class _Labels(Struct, frozen=True):
    keyframes: IntArray
    """The numbers of the labelled frames, [keyframes], in rising order."""

    @property
    def values(self) -> Any:
        """What `video.labels(task)` gives a method, and what a kind scores against."""
        return self

    def folders(self) -> set[Path]:
        """The folders of the label files that are read only when they are needed."""
        return set()

    def remembered_in(self, cache: Path) -> Any:
        """The same labels, which keep the results of slow work in this cache folder."""
        return self


class FrameLabels(_Labels, frozen=True, tag=True):
    """One surgery's true labels, with a row for each keyframe.

    Make it as `FrameLabels(keyframes, classes)`. `keyframes` has the numbers of the labelled
    frames, in rising order.
    """

    classes: Array
    """For multi-class, each keyframe's position in `task.classes`, [keyframes]. For multi-label,
    booleans [keyframes, classes]. Other kinds choose their own rows.
    """

    @property
    def values(self) -> Array:
        """`classes`, which is what `video.labels(task)` gives a method."""
        return self.classes


class BoxLabels(_Labels, frozen=True, tag=True):
    """The true boxes of one surgery.

    Make it as `BoxLabels(keyframes, frame, xyxy, classes)`. `keyframes` has the numbers of the
    labelled frames, in rising order. A keyframe may have no box.
    """

    frame: IntArray
    """Each box's frame number, [boxes]. It must be one of the keyframes."""
    xyxy: FloatArray
    """Each box's corners x1, y1, x2, y2 in pixels of the full frame, [boxes, 4]."""
    classes: BoolArray
    """Which classes each box has, [boxes, classes]. A box may have several, as for actions."""


class MapSurvey(Struct, frozen=True):
    """What one pass over a surgery's label maps finds."""

    digest: str
    """A hash of the pixels, so it stays the same when the files are moved or saved again."""
    keyframes_with: dict[int, int]
    """For each value, how many maps hold it."""
    first_with: dict[int, int]
    """For each value, the position of the first map that holds it."""
    sizes: list[tuple[int, int]]
    """Each width and height that occurs, once."""


class MaskLabels(_Labels, frozen=True, tag=True, dict=True):
    """One surgery's true label maps, one for each keyframe. Each is read when it is needed.

    A label map is an array [height, width]. 0 is background, class i is i + 1, and 255 marks pixels
    that are not scored. Make it with `from_files` or `from_arrays`. Their `keyframes` are the
    numbers of the labelled frames, in rising order.
    """

    maps: list[StoredMap]
    """Where each keyframe's map is stored. Use `values` to get the pixels."""
    cache: str = ""
    """The folder in which `survey` is kept between commands, or empty for none."""

    @classmethod
    def from_files(
        cls,
        keyframes: ArrayLike,
        paths: Iterable[str | Path],
        values: Mapping[int, int] | None = None,
    ) -> "MaskLabels":
        """From a PNG file for each keyframe.

        If the files hold other values than the labels, `values` gives the label for each value, as
        in `{0: 0, 255: 1}`.
        """
        translation = None if values is None else dict(values)
        return cls(np.asarray(keyframes), [MapFile(str(path), translation) for path in paths])

    @classmethod
    def from_arrays(cls, keyframes: ArrayLike, maps: Iterable[ArrayLike]) -> "MaskLabels":
        """From an array of whole numbers [height, width] for each keyframe."""
        return cls(np.asarray(keyframes), [PackedMap.from_array(pixels) for pixels in maps])

    @property
    def values(self) -> LabelMaps:
        """The maps as a sequence of uint8 arrays, which is what `video.labels(task)` gives."""
        return LabelMaps(self.maps)

    def folders(self) -> set[Path]:
        """The folders that hold its PNG files."""
        return set(map(Path, {os.path.dirname(file) for file in self._files()}))  # noqa: PTH120

    def remembered_in(self, cache: Path) -> "MaskLabels":
        """A copy that keeps its `survey` in this cache folder."""
        return structs.replace(self, cache=str(cache))

    @cached_property
    def survey(self) -> MapSurvey:
        """A summary of all the maps: a hash of their pixels, their values and their sizes."""
        if not self.cache:
            return _survey(self.maps)
        files, topic = map(Path, self._files()), bytes_digest(pack(self.maps))
        return read_once(Path(self.cache), files, lambda: _survey(self.maps), MapSurvey, topic)

    def _files(self) -> list[str]:
        return [file for stored in self.maps for file in stored.files()]


def _survey(maps: Sequence[StoredMap]) -> MapSurvey:
    def look_at(stored: StoredMap) -> tuple[str, list[int], tuple[int, int]]:
        pixels = stored.read()
        starts, _ = runs_of(pixels)
        values = pixels.ravel()[starts]
        size = (pixels.shape[1], pixels.shape[0])
        return digest(size, starts, values), np.unique(values).tolist(), size

    found = in_threads(look_at, maps)
    first_with: dict[int, int] = {}
    for position, (_, values, _) in enumerate(found):
        for value in values:
            first_with.setdefault(value, position)
    return MapSurvey(
        digest([pixel_digest for pixel_digest, _, _ in found]),
        dict(Counter(value for _, values, _ in found for value in values)),
        first_with,
        list(dict.fromkeys(size for _, _, size in found)),
    )


Labels = FrameLabels | BoxLabels | MaskLabels
