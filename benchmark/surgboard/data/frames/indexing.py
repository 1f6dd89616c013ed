"""Numbering the frames of a video file: frame n is the n-th picture of a plain decode.

Listing the file's packets is quick, and is right where each packet is one picture and has the right
timestamp. Any file that may not be like that is decoded once, from start to end.
"""

import itertools
from dataclasses import dataclass

import av
import numpy as np

from surgboard.arrays import BoolArray, FloatArray, IntArray
from surgboard.data.frames.frame_index import FrameIndex
from surgboard.data.frames.pictures import OpenVideo
from surgboard.errors import InputError

_CONTAINERS_WITH_DISPLAY_TIMES = {"mp4", "matroska"}
_CODECS_WITH_A_PICTURE_IN_EACH_PACKET = {"h264", "hevc", "vp9", "av1", "mpeg4", "mjpeg", "prores"}
_MPEG4_PLACEHOLDER_BYTES = 19  # a packet this small may only say "repeat the last picture"
_PICTURES_TRIED = 32
_PLACES_TRIED = 8
_MOST_REORDERING = 16  # frames
_CLOCK_RESTART = 10.0  # seconds; FFmpeg takes a longer jump in a broadcast stream for a restart
_NO_STAMP = np.iinfo(np.int64).min


@dataclass(frozen=True)
class _Packets:
    """In the order of decoding."""

    stamps: IntArray
    is_key: BoolArray
    is_shown: BoolArray
    sizes: IntArray

    @property
    def shown_stamps(self) -> IntArray:
        return np.sort(self.stamps[self.is_shown])


def build_index(path: str) -> FrameIndex:
    try:
        with OpenVideo(path) as video:
            packets = _list_packets(video)
            index = _from_packets(video, packets) if _look_sound(video, packets) else None
        return index or _from_decoding(path, packets)
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as a video: {error.strerror}.") from None


def _list_packets(video: OpenVideo) -> _Packets:
    rows = [
        (_stamp(packet.pts), packet.is_keyframe, not packet.is_discard, packet.size)
        for packet in video.container.demux(video.stream)
        if packet.size
    ]
    stamps, is_key, is_shown, sizes = np.array(rows, dtype=np.int64).reshape(-1, 4).T
    return _Packets(stamps, is_key.astype(bool), is_shown.astype(bool), sizes)


def _stamp(pts: int | None) -> int:
    return _NO_STAMP if pts is None else pts


def _look_sound(video: OpenVideo, packets: _Packets) -> bool:
    """Whether each packet seems to be one picture, with the right timestamp."""
    codec = video.stream.codec_context.codec.canonical_name
    if (
        not _CONTAINERS_WITH_DISPLAY_TIMES & set(video.container.format.name.split(","))
        or codec not in _CODECS_WITH_A_PICTURE_IN_EACH_PACKET
        or not packets.is_shown.any()
        or not packets.is_key[0]
        or (packets.stamps == _NO_STAMP).any()
        or (codec == "mpeg4" and packets.sizes.min() <= _MPEG4_PLACEHOLDER_BYTES)
    ):
        return False
    each_has_its_own_time = len(np.unique(packets.stamps)) == len(packets.stamps)
    # A picture that is shown before its key picture refers back across it. Where such a video
    # was cut and joined, the decoder drops those pictures, and no packet says so.
    latest_key = np.flatnonzero(packets.is_key)[np.cumsum(packets.is_key) - 1]
    refers_across_keys = (packets.stamps < packets.stamps[latest_key]).any()
    # A video with B-frames that once was an AVI file is stamped in the order of decoding.
    in_decoding_order = (np.diff(packets.stamps) > 0).all()
    reorders = video.stream.codec_context.has_b_frames
    return bool(
        each_has_its_own_time and not refers_across_keys and not (reorders and in_decoding_order)
    )


def _from_packets(video: OpenVideo, packets: _Packets) -> FrameIndex | None:
    """None if the pictures disagree with the packets at the start, or at uneven timestamps."""
    stamps, keys = packets.shown_stamps, packets.stamps[packets.is_key]
    steps = np.diff(stamps)
    unevenness = np.abs(steps / np.median(steps) - 1) if len(steps) else steps
    worst = [at for at in np.argsort(-unevenness)[:_PLACES_TRIED] if unevenness[at] > 0.25]
    size = None
    for number in [0, *worst]:
        key = keys[max(0, np.searchsorted(keys, stamps[number], side="right") - 1)]
        expected = stamps[np.searchsorted(stamps, key) : number + _PICTURES_TRIED]
        decoded = []
        for picture in itertools.islice(video.pictures(int(key)), len(expected)):
            decoded.append(picture.frame.pts)
            size = size or (picture.frame.width, picture.frame.height)
        if decoded != expected.tolist():
            return None
    assert size is not None
    visible_keys = keys[np.isin(keys, stamps)]
    return FrameIndex(
        seconds=(stamps - stamps[0]) * float(video.stream.time_base or 0),
        size=size,
        marks=stamps,
        marks_are_checksums=False,
        entries=np.searchsorted(stamps, visible_keys),
        entry_stamps=visible_keys,
        follows_timestamps=True,
    )


def _from_decoding(path: str, packets: _Packets) -> FrameIndex:
    rows, size = [], None
    with OpenVideo(path) as video:
        for picture in video.pictures():
            rows.append((_stamp(picture.frame.pts), video.checksum(picture), picture.is_entry))
            size = size or (picture.frame.width, picture.frame.height)
        if size is None:
            raise InputError(f"{path} holds no picture that can be decoded.")
        stamps, checksums, is_entry = np.array(rows, dtype=np.int64).T
        seconds = _seconds(video, stamps)
    entries = np.flatnonzero(is_entry.astype(bool) & (stamps != _NO_STAMP))
    return FrameIndex(
        seconds=seconds,
        size=size,
        marks=checksums,
        marks_are_checksums=True,
        entries=entries,
        entry_stamps=stamps[entries],
        follows_timestamps=np.array_equal(stamps, packets.shown_stamps),
        first_whole=int(np.argmax(is_entry)),
    )


def _seconds(video: OpenVideo, stamps: IntArray) -> FloatArray:
    """From the timestamps where they make sense, and from the frame rate where they do not."""
    order = np.argsort(stamps, kind="stable")
    if (np.abs(order - np.arange(len(order))) <= _MOST_REORDERING).all():
        stamps = stamps[order]  # AVI stamps its pictures in the order of decoding
    unit = float(video.stream.time_base or 0)
    known = stamps != _NO_STAMP
    steps = np.diff(np.where(known, stamps, np.nan)) * unit
    sound = steps > 0
    if av.format.Flags.ts_discont in av.format.Flags(video.container.format.flags):
        sound &= steps < _CLOCK_RESTART
    if sound.all() and known.all():
        return (stamps - stamps[0]) * unit
    if sound.sum() > 0.9 * len(steps):
        steps = np.where(sound, steps, np.median(steps[sound]))
        return np.concatenate([[0.0], np.cumsum(steps)])
    rate = video.stream.guessed_rate or video.stream.average_rate
    if not rate:
        raise InputError(f"{video.container.name} gives no frame rate. Save it as MP4.")
    return np.arange(len(stamps)) / float(rate)
