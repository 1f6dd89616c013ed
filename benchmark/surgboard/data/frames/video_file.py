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
    """A surgery's frames as one video file, for `Surgery.frames`.

    Frames are numbered from 0, in the order in which FFmpeg gives them when it decodes the file
    from its start. Any frame can be read, in any order.
    """

    path: str
    """The path of a file in any format that FFmpeg reads."""
    cache: str = ""
    """The folder where the list of its frames is kept. The workspace fills this in."""
    last_is_repeated: bool = False
    """Whether labels may name one frame past the end. That frame shows the last picture again."""

    def read(self, numbers: IntArray) -> Iterator[Pixels]:
        """Yields these frames in the order given, each as RGB of shape [height, width, 3].

        Rising order is quickest. Raises `InputError` for a frame that is missing or damaged.
        """
        from surgboard.data.frames.idle_decoders import borrowed_decoder

        index = self._index()
        if self.last_is_repeated:
            count = len(index.marks)
            numbers = np.where(numbers == count, count - 1, numbers)
        first = int(numbers[0]) if len(numbers) else 0
        with borrowed_decoder(self.path, index, first) as decoder:
            yield from map(decoder.frame, numbers.tolist())

    def parts(self, numbers: IntArray, count: int) -> list[slice]:
        """Cuts rising `numbers` into at most `count` slices that threads can read side by side.

        Each cut lies where decoding can start afresh, so that the threads do not repeat work.
        """
        entry_of_frame = np.searchsorted(self._index().entries, numbers, side="right")
        possible_cuts = np.append(0, np.flatnonzero(np.diff(entry_of_frame)) + 1)
        even_cuts = np.arange(count) * len(numbers) / count
        nearest = np.abs(possible_cuts - even_cuts[:, None]).argmin(axis=1)
        cuts = np.unique(possible_cuts[nearest]).tolist()
        return [slice(*ends) for ends in itertools.pairwise([*cuts, len(numbers)])]

    def times(self) -> FloatArray:
        """Seconds from the first frame to each frame, shape [frames]."""
        return self._index().seconds

    def size(self) -> tuple[int, int]:
        """Width and height of the first frame in pixels. Any other size is scaled to it."""
        return self._index().size

    def problems(self, numbers: IntArray) -> list[str]:
        """A message if the file cannot be read, or ends before the last of these rising frames."""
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
        """A quick digest, the same for a copy: of the file's size, start, middle and end."""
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
        """When the file was last changed, in nanoseconds since 1970."""
        return Path(self.path).stat().st_mtime_ns


@lru_cache(maxsize=256)
def _index(path: str, cache: str, written: int) -> FrameIndex:
    """`written` tells the versions of a file apart."""

    def build() -> FrameIndex:
        from surgboard.data.frames.indexing import build_index

        return build_index(path)

    return read_once(Path(cache), [Path(path)], build, FrameIndex) if cache else build()
