"""The label maps that a method returns, checked one at a time and kept out of memory."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from surgboard.arrays import Array, IntArray, Pixels
from surgboard.errors import InputError, counted
from surgboard.tasks.kind import Size
from surgboard.tasks.kinds.masks.overlap import no_such_value, size_in_words
from surgboard.tasks.label_maps import LabelMaps, MapSource, PackedMap, as_label_map, as_png
from surgboard.tasks.task import Task


@dataclass(frozen=True)
class MapInMemory:
    pixels: Pixels

    def read(self) -> Pixels:
        return self.pixels

    def __str__(self) -> str:
        return "a label map"


class EncodedMap:
    """A map that is a PNG file already, so that storing it need not encode it again."""

    def png(self) -> bytes:
        raise NotImplementedError

    def read(self) -> Pixels:
        return PackedMap(self.png()).read()

    def __str__(self) -> str:
        return "a predicted map"


@dataclass(frozen=True)
class _Spooled(EncodedMap):
    """A map in a temporary file. The file is deleted when none of its maps is used any more."""

    file: IO[bytes]
    start: int
    length: int

    def png(self) -> bytes:
        return os.pread(self.file.fileno(), self.length, self.start)


@dataclass(frozen=True)
class _Archived(EncodedMap):
    arrays: Mapping[str, Array]
    name: str

    def png(self) -> bytes:
        return self.arrays[self.name].tobytes()


def checked_maps(prediction: Any, task: Task, keyframes: IntArray, size: Size) -> LabelMaps:
    if not isinstance(prediction, Iterable) or isinstance(prediction, str | Mapping):
        raise InputError(
            f"{task.name} needs a label map for each keyframe, not {type(prediction).__name__}."
        )
    # Maps that are read from files are checked as they are compared with the true ones.
    if isinstance(prediction, LabelMaps):
        maps = prediction
    else:
        maps = LabelMaps(_taken_in(prediction, task, keyframes, size))
    if len(maps) != len(keyframes):
        raise InputError(
            f"{task.name} has {counted(len(maps), 'label map')} for "
            f"{counted(len(keyframes), 'keyframe')}."
        )
    return maps


def _taken_in(maps: Iterable[Any], task: Task, keyframes: IntArray, size: Size) -> list[MapSource]:
    """What a generator yields goes to disk. Arrays that are all in memory already stay there."""
    is_in_memory = isinstance(maps, list | tuple | np.ndarray)
    spool = None if is_in_memory else _Spool()
    sources: list[MapSource] = []
    for given in maps:
        if len(sources) == len(keyframes):
            raise InputError(
                f"{task.name} has more label maps than its {len(keyframes):,} keyframes."
            )
        place = f"the {task.name} map of frame {keyframes[len(sources)]}"
        try:
            pixels = as_label_map(given)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if size and pixels.shape != (size[1], size[0]):
            raise InputError(
                f"{place} is {size_in_words(pixels)}, and the frame is {size[0]}×{size[1]}. "
                "Resize it to video.size, and give it as [height, width]."
            )
        if pixels.max() > len(task.classes):
            raise no_such_value(place, int(pixels.max()), len(task.classes))
        sources.append(spool.add(pixels) if spool else MapInMemory(pixels))
    return sources


class _Spool:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  (its maps keep it open)
        self.last: tuple[Pixels, _Spooled] | None = None

    def add(self, pixels: Pixels) -> _Spooled:
        """Writes a map. One that equals the map before, as in `class-prior`, is not repeated."""
        if self.last is None or not np.array_equal(self.last[0], pixels):
            start, data = self.file.tell(), memoryview(as_png(pixels))
            while self.file.tell() < start + len(data):
                self.file.write(data[self.file.tell() - start :])
            self.last = pixels.copy(), _Spooled(self.file, start, len(data))
        return self.last[1]


def png_of(source: MapSource) -> bytes:
    return source.png() if isinstance(source, EncodedMap) else as_png(source.read())


def archived_maps(arrays: Mapping[str, Array]) -> LabelMaps:
    count = sum(name.startswith("map") for name in arrays)
    return LabelMaps([_Archived(arrays, f"map{position}") for position in range(count)])
