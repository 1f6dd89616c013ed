"""Loading ahead of the model, in threads: decoding, resizing and reading all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray

from surgboard import Video, VideoFile

T = TypeVar("T")
U = TypeVar("U")
_MOST_THREADS = 16


def batches_of(items: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def prefetched(
    load: Callable[[T], U], items: Iterable[T], video: Video | None = None
) -> Iterator[U]:
    """`map(load, items)`, in order. One thread reads a video file, so that it never seeks."""
    in_order = video is not None and isinstance(video.footage.source, VideoFile)
    count = 1 if in_order else min(_MOST_THREADS, torch.get_num_threads(), os.cpu_count() or 1)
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
