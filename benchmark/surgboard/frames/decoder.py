"""Exact frames from a video file through PyAV, seeking only where that saves decoding."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from surgboard.arrays import FloatArray, IntArray, Pixels
from surgboard.errors import InputError


@dataclass(frozen=True)
class FrameIndex:
    stamps: IntArray  # presentation time of each frame, rising, in the stream's own unit
    entries: IntArray  # the stamps from which decoding can start
    seconds: FloatArray
    size: tuple[int, int]


@lru_cache(maxsize=256)
def frame_index(path: str, written: int) -> FrameIndex:
    """Lists a file's packets without decoding them. `written` tells its versions apart."""
    try:
        with av.open(path) as container:
            if not container.streams.video:
                raise InputError(f"{path} holds no video.")
            stream = container.streams.video[0]
            packets = [
                (packet.pts, packet.is_keyframe, packet.is_discard)
                for packet in container.demux(stream)
                if packet.size
            ]
            unit, size = float(stream.time_base or 0), (stream.width, stream.height)
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as a video: {error.strerror}.") from None
    timed = [(pts, key, hidden) for pts, key, hidden in packets if pts is not None]
    stamps = np.unique([pts for pts, _, hidden in timed if not hidden]).astype(np.int64)
    entries = np.unique([pts for pts, key, _ in timed if key]).astype(np.int64)
    if not len(entries) or len(stamps) != sum(not hidden for _, _, hidden in packets):
        raise InputError(
            f"{path} does not give each frame a time of its own, so its frames cannot be "
            "numbered. Save it as MP4."
        )
    return FrameIndex(stamps, entries, (stamps - stamps[0]) * unit, size)


class Decoder:
    def __init__(self, path: str, index: FrameIndex) -> None:
        self.path, self.index = path, index
        self.container = av.open(path)
        self.stream = self.container.streams.video[0]
        # FFmpeg's threads do not survive a fork: a loader's worker would wait on them for ever.
        self.stream.codec_context.thread_count = 1
        self.colours = VideoReformatter()
        self.pictures: Iterator[av.VideoFrame] = iter(())
        self.reached: int | None = None

    def frame(self, number: int) -> Pixels:
        if not 0 <= number < len(self.index.stamps):
            raise InputError(f"{self.path} has {len(self.index.stamps):,} frames, so no {number}.")
        target = int(self.index.stamps[number])
        entry = max(0, int(np.searchsorted(self.index.entries, target, side="right")) - 1)
        try:
            picture = None
            if self.reached is not None and self.index.entries[entry] <= self.reached + self._gap():
                picture = self._decode_to(target) if self.reached < target else None
            # Some containers seek by decoding time and land late: then start one entry earlier.
            for start in self.index.entries[max(0, entry - 2) : entry + 1][::-1]:
                picture = picture or self._seek_to(int(start), target)
        except av.FFmpegError:
            picture, self.reached = None, None
        if picture is None or picture.is_corrupt:
            raise InputError(f"{self.path} is damaged at frame {number}. Copy it again.")
        return np.asarray(self.colours.reformat(picture, format="rgb24", threads=1).to_ndarray())

    def _gap(self) -> int:
        """Eight frames' time: decoding across that is cheaper than a seek, which flushes."""
        stamps = self.index.stamps
        return 8 * int(stamps[-1] - stamps[0]) // len(stamps)

    def _seek_to(self, start: int, target: int) -> av.VideoFrame | None:
        self.container.seek(start, stream=self.stream)
        self.pictures = self.container.decode(self.stream)
        return self._decode_to(target)

    def _decode_to(self, target: int) -> av.VideoFrame | None:
        for picture in self.pictures:
            if picture.pts is not None and picture.pts >= target:
                self.reached = picture.pts
                return picture if picture.pts == target else None
        self.reached = None
        return None
