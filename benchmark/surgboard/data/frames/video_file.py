"""A surgery stored as a video file. Frame n is the n-th picture of a plain decode."""

import contextlib
import itertools
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec import Struct

from surgboard.arrays import FloatArray, IntArray, Pixels
from surgboard.data.frames.frame_index import FrameIndex
from surgboard.errors import InputError
from surgboard.files.digests import digest
from surgboard.files.remembering import read_once

_HASHED_BYTES = 2**18


class VideoFile(Struct, frozen=True, tag=True):
    path: str
    cache: str = ""
    """The workspace's cache, where its index is kept. The workspace fills this in."""
    last_is_repeated: bool = False
    """Whether labels may name one frame past the end, for which the last picture is served."""

    def read(self, numbers: IntArray) -> Iterator[Pixels]:
        from surgboard.data.frames.idle_decoders import borrowed_decoder

        index = self._index()
        if self.last_is_repeated:
            count = len(index.marks)
            numbers = np.where(numbers == count, count - 1, numbers)
        with borrowed_decoder(self.path, index, int(numbers[0]) if len(numbers) else 0) as decoder:
            yield from map(decoder.frame, numbers.tolist())

    def parts(self, numbers: IntArray, count: int) -> list[slice]:
        """At most `count` stretches of these rising frames, to be decoded side by side.

        Each starts after another key picture, so that no picture is decoded twice.
        """
        entries = np.searchsorted(self._index().entries, numbers, side="right")
        starts = np.append(0, np.flatnonzero(np.diff(entries)) + 1)
        even = np.arange(count) * len(numbers) / count
        chosen = np.unique(starts[np.abs(starts - even[:, None]).argmin(axis=1)]).tolist()
        return [slice(*ends) for ends in itertools.pairwise([*chosen, len(numbers)])]

    def times(self) -> FloatArray:
        """Seconds from the first frame to each frame."""
        return self._index().seconds

    def size(self) -> tuple[int, int]:
        return self._index().size

    def problems(self, numbers: IntArray) -> list[str]:
        try:
            length = len(self.times())
        except InputError as error:
            return [str(error)]
        if len(numbers) and numbers[-1] >= length + int(self.last_is_repeated):
            return [
                f"{self.path} has {length:,} frames, but its labels reach frame {numbers[-1]:,}."
            ]
        return []

    def fingerprint(self) -> str:
        """The same for a copy: the file's size, and its start, middle and end."""
        size, pieces = Path(self.path).stat().st_size, []
        with Path(self.path).open("rb") as file:
            for start in (0, size // 2, max(0, size - _HASHED_BYTES)):
                file.seek(start)
                pieces.append(file.read(_HASHED_BYTES))
        # Runs and caches of surgboard 0.1.0 numbered frames by their timestamps. They must match
        # where that was right, and only there.
        with contextlib.suppress(InputError):
            if not self._index().follows_timestamps:
                return digest(size, pieces, "numbered by decoding")
        return digest(size, pieces)

    def _index(self) -> FrameIndex:
        return _index(self.path, self.cache, self.written())

    def written(self) -> int:
        return Path(self.path).stat().st_mtime_ns


@lru_cache(maxsize=256)
def _index(path: str, cache: str, written: int) -> FrameIndex:
    """`written` tells the versions of a file apart."""

    def build() -> FrameIndex:
        from surgboard.data.frames.indexing import build_index

        return build_index(path)

    return read_once(Path(cache), [Path(path)], build, FrameIndex) if cache else build()
