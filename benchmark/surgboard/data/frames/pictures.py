"""The pictures that a plain decode of a video file gives, through PyAV."""

import itertools
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from surgboard.arrays import Pixels
from surgboard.errors import InputError


@dataclass(frozen=True)
class Picture:
    frame: av.VideoFrame
    after_error: bool
    """Whether the decoder rejected some data just before it."""

    @property
    def is_entry(self) -> bool:
        """Whether it needs no other picture, so that decoding can start here."""
        return bool(self.frame.key_frame) and self.frame.pict_type == PictureType.I

    @property
    def is_damaged(self) -> bool:
        return self.after_error or self.frame.is_corrupt


class OpenVideo:
    """A file's video stream. Close it, or use it in a `with` block."""

    def __init__(self, path: str) -> None:
        self.container = av.open(path)
        cover = av.stream.Disposition.attached_pic
        streams = [
            video for video in self.container.streams.video if cover not in video.disposition
        ]
        if not streams or streams[0].codec_context is None:
            self.container.close()
            raise InputError(f"{path} holds no video that FFmpeg can decode.")
        self.stream = streams[0]
        # FFmpeg's threads do not survive a fork: a loader's worker would wait on them for ever.
        self.stream.codec_context.thread_count = 1
        self.skip_before: int | None = None
        """A timestamp. Earlier pictures that no other refers to are not decoded."""
        self._colours, self._planes = VideoReformatter(), VideoReformatter()

    def __enter__(self) -> "OpenVideo":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.container.close()

    def pictures(self, start: int | None = None) -> Iterator[Picture]:
        """From the timestamp `start` or a little before it, or else from where the file stands.

        Like a player, it goes on past data that cannot be decoded.
        """
        if start is not None:
            self.container.seek(start, stream=self.stream)
        after_error = False
        for packet in self.container.demux(self.stream):
            if packet.size == 0 and packet.dts is not None:
                continue  # a dropped frame; the decoder would take it for the end of the file
            is_early = self.skip_before is not None and (packet.pts or 0) < self.skip_before
            self.stream.codec_context.skip_frame = "NONREF" if is_early else "DEFAULT"
            try:
                frames = packet.decode()
            except av.FFmpegError:
                after_error = True
                continue
            for frame in frames:
                yield Picture(frame, after_error)
                after_error = False

    def checksum(self, picture: Picture) -> int:
        frame = self._planes.reformat(picture.frame, format="yuv420p", threads=1)
        checksum = 0
        for plane in frame.planes:
            rows = np.asarray(plane, dtype=np.uint8).reshape(-1, abs(plane.line_size))
            # Each row ends in padding, whose content is left to chance.
            checksum = zlib.crc32(rows[: plane.height, : plane.width].tobytes(), checksum)
        return checksum

    def pixels(self, picture: Picture, size: tuple[int, int]) -> Pixels:
        """RGB. Where a video changes its size, pictures are scaled to `size` as FFmpeg does."""
        frame = picture.frame
        scaling = None if (frame.width, frame.height) == size else "BICUBIC"
        rgb = self._colours.reformat(frame, *size, "rgb24", interpolation=scaling, threads=1)
        return np.asarray(rgb.to_ndarray())


def holds_video(path: str) -> bool:
    """Whether FFmpeg finds moving pictures in a file. It also opens text and single images."""
    try:
        with OpenVideo(path) as video:
            packets = (packet for packet in video.container.demux(video.stream) if packet.size)
            is_text = video.container.format.name in ("tty", "bin", "hls", "concat")
            return not is_text and len(list(itertools.islice(packets, 2))) == 2
    except (av.FFmpegError, InputError):
        return False
