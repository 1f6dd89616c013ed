"""Loading ahead of the model, in threads: decoding, resizing and reading all release the GIL."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from numpy.typing import NDArray

from surgboard import Video, VideoFile, usable_cores

T = TypeVar("T")
U = TypeVar("U")
_MOST_THREADS = 16


def batches_of(items: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def frames_at_once(video: Video, least: int) -> int:
    """How many frames to read in one call. A video file needs many, to keep every core decoding."""
    if not isinstance(video.footage.source, VideoFile):
        return least
    return least * math.ceil(48 * min(_MOST_THREADS, usable_cores()) / least)


def prefetched(
    load: Callable[[T], U], items: Iterable[T], video: Video | None = None
) -> Iterator[U]:
    """`map(load, items)`, in order, with threads that load ahead.

    If `video` is a video file, only one thread loads, since its decoder already uses every core.
    """
    in_order = video is not None and isinstance(video.footage.source, VideoFile)
    count = 1 if in_order else min(_MOST_THREADS, usable_cores())
    ahead: deque[Future[U]] = deque()
    threads = ThreadPoolExecutor(count)
    try:
        for item in items:
            ahead.append(threads.submit(load, item))
            if len(ahead) > count:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)
