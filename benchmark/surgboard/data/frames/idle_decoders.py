"""Open decoders between two reads. Each keeps its place, so reading on needs no seek."""

import contextlib
import os
import threading
from collections.abc import Iterator

from surgboard.data.frames.decoder import Decoder
from surgboard.data.frames.frame_index import FrameIndex

_MOST_KEPT = 32
_idle: list[Decoder] = []
_lock = threading.Lock()


def _forget_all() -> None:
    """A forked process would share each file's position with its parent."""
    global _lock
    _lock = threading.Lock()
    _idle.clear()


os.register_at_fork(after_in_child=_forget_all)


@contextlib.contextmanager
def borrowed_decoder(path: str, index: FrameIndex, number: int) -> Iterator[Decoder]:
    """Lends one thread the idle decoder that is closest before frame `number`, or a new one.

    After an error it is not taken back, since its place in the file is then unknown.
    """

    def distance(decoder: Decoder) -> int:
        place = decoder.next_number
        return number - place if place is not None and place <= number else len(index.marks)

    with _lock:
        # A file that was written again has another index.
        same_file = [decoder for decoder in _idle if decoder.index is index]
        nearest = min(same_file, key=distance, default=None)
        if nearest:
            _idle.remove(nearest)
    decoder = nearest or Decoder(path, index)
    yield decoder
    with _lock:
        _idle.append(decoder)
        del _idle[:-_MOST_KEPT]
