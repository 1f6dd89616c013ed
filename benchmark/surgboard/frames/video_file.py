"""A surgery stored as a video file. Frame n is the n-th picture in order of display."""

import os
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from surgboard.arrays import FloatArray, IntArray, Pixels
from surgboard.errors import InputError
from surgboard.files.digests import digest

if TYPE_CHECKING:
    from surgboard.frames.decoder import Decoder

_HASHED_BYTES = 2**18


class VideoFile(Struct, frozen=True, tag=True):
    path: str

    def read(self, numbers: IntArray) -> Iterator[Pixels]:
        decoder = _decoder(self.path, self._written(), os.getpid(), threading.get_ident())
        return (decoder.frame(number) for number in numbers.tolist())

    def times(self) -> FloatArray:
        """Seconds from the first frame to each frame."""
        from surgboard.frames.decoder import frame_index

        return frame_index(self.path, self._written()).seconds

    def size(self) -> tuple[int, int]:
        from surgboard.frames.decoder import frame_index

        return frame_index(self.path, self._written()).size

    def problems(self, numbers: IntArray) -> list[str]:
        try:
            length = len(self.times())
        except InputError as error:
            return [str(error)]
        if len(numbers) and numbers[-1] >= length:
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
        return digest(size, pieces)

    def stamp(self) -> str:
        return digest(self.fingerprint(), self._written())

    def _written(self) -> int:
        return Path(self.path).stat().st_mtime_ns


@lru_cache(maxsize=16)
def _decoder(path: str, written: int, process: int, thread: int) -> "Decoder":
    """An open decoder keeps its place between calls, and is never shared across a fork."""
    from surgboard.frames.decoder import Decoder, frame_index

    return Decoder(path, frame_index(path, written))
