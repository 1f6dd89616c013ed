"""Exact frames from a video file in any order, seeking only where that saves decoding.

An *entry* is a picture at which decoding can start. A frame's *mark* is what it is recognised by:
its timestamp, or the checksum of its pixels. The `FrameIndex` lists both. An argument named `entry`
is a position in `FrameIndex.entries`, and one named `number` is a frame number.
"""

import contextlib
import itertools
from collections.abc import Iterator

import av
import numpy as np

from surgboard.arrays import Pixels
from surgboard.data.frames.frame_index import FrameIndex
from surgboard.data.frames.pictures import OpenVideo, Picture
from surgboard.errors import InputError

_CHEAPER_THAN_A_SEEK = 8  # frames
_ENTRIES_TRIED = 3


class Decoder:
    """Returns a picture only if it has the mark that the index lists for its frame number."""

    def __init__(self, path: str, index: FrameIndex) -> None:
        self.path, self.index = path, index
        self.video = OpenVideo(path)
        self.pictures: Iterator[Picture] = self.video.pictures()
        self.next_number: int | None = 0
        """The number of the picture that comes next; None if that is not known."""
        self.seeks_fail = False
        # Only H.264 says reliably which pictures no other needs. In HEVC, such a picture may still
        # be needed by a higher layer. Skipping also needs timestamps that can be trusted.
        codec = self.video.stream.codec_context.codec.canonical_name
        self.may_skip = codec == "h264" and not index.marks_are_checksums

    def frame(self, number: int) -> Pixels:
        if not 0 <= number < len(self.index.marks):
            raise InputError(
                f"{self.path} has {len(self.index.marks):,} frames, counted from 0, so there is no "
                f"frame {number}."
            )
        picture = self._skip_to(number) if self.may_skip else None
        picture = picture or self._find(number)
        if picture is None:
            raise InputError(
                f"{self.path}: near frame {number}, its pictures do not match its timestamps, so "
                "the frames cannot be numbered. Copy it again, or encode it again."
            )
        if picture.is_damaged and number > self.index.first_whole:
            raise InputError(f"{self.path} is damaged at frame {number}. Copy it again.")
        return self.video.pixels(picture, self.index.size)

    def _skip_to(self, number: int) -> Picture | None:
        """The quickest way: it leaves out the pictures on the way that no other needs.

        It gives None if anything is not as the index says. Unless that happens before the first
        entry, this way is not used again.
        """
        entry, is_near = self._entry_before(number)
        if entry < 0 and not is_near:
            return None  # there is no entry to seek to
        wanted_stamp = int(self.index.marks[number])
        self.video.skip_before = wanted_stamp
        is_placed = is_near or self._seek_to(entry, entry)
        picture = self._decode_to_stamp(wanted_stamp) if is_placed else None
        self.video.skip_before = None  # the other ways count pictures, so they need every one
        self.next_number = number + 1 if picture else None
        if picture is None and entry >= 0:
            self.may_skip = False
        return picture

    def _decode_to_stamp(self, wanted_stamp: int) -> Picture | None:
        """None if a damaged or a later picture comes first."""
        with contextlib.suppress(av.FFmpegError):
            for picture in self.pictures:
                stamp = picture.frame.pts
                if picture.is_damaged or stamp is None or stamp > wanted_stamp:
                    return None
                if stamp == wanted_stamp:
                    return picture
        return None

    def _find(self, number: int) -> Picture | None:
        """Tries the quick ways first, and at worst decodes from the start of the file."""
        entry, is_near = self._entry_before(number)
        if is_near or self.seeks_fail:
            picture = self._decode_to(number)
            if picture and not picture.is_damaged:
                return picture
        # Some containers seek by decoding time and land late, so earlier entries are tried too.
        for earlier in range(entry, max(entry - _ENTRIES_TRIED, -1), -1):
            picture = self._decode_to(number) if self._seek_to(earlier, entry) else None
            if picture and not picture.is_damaged:
                return picture
        self.seeks_fail = self.seeks_fail or entry > 0
        self.video.close()
        self.video = OpenVideo(self.path)
        self.pictures, self.next_number = self.video.pictures(), 0
        return self._decode_to(number)

    def _entry_before(self, number: int) -> tuple[int, bool]:
        """The last entry up to this frame, or -1 if there is none.

        Also whether the decoder is so near that going on from here is quicker than a seek.
        """
        entry = int(np.searchsorted(self.index.entries, number, side="right")) - 1
        if self.next_number is None:
            return entry, False
        entry_number = self.index.entries[entry] if entry >= 0 else 0
        return entry, entry_number - _CHEAPER_THAN_A_SEEK <= self.next_number <= number

    def _seek_to(self, landing: int, entry: int) -> bool:
        """Seeks to the entry `landing`, and decodes until the entry `entry` comes next."""
        index, self.next_number = self.index, None
        wanted = int(index.entries[entry])
        # The container may land as much as two entries early.
        earliest = int(index.entries[landing - 2]) if landing >= 2 else 0
        pictures = self.video.pictures(int(index.entry_stamps[landing]))
        try:
            for picture in itertools.islice(pictures, wanted - earliest + 1):
                if picture.is_entry and self._mark(picture) == index.marks[wanted]:
                    # Errors before an entry come from starting in the middle of the file.
                    first = Picture(picture.frame, after_error=False)
                    self.pictures, self.next_number = itertools.chain([first], pictures), wanted
                    return True
                if picture.is_entry and (picture.frame.pts or 0) > index.entry_stamps[entry]:
                    break
        except av.FFmpegError:
            pass  # not every container can seek
        return False

    def _decode_to(self, number: int) -> Picture | None:
        """Counts the pictures from here. None if the one it reaches has the wrong mark."""
        first, self.next_number = self.next_number, None
        if first is None or first > number:
            return None
        try:
            for reached, picture in enumerate(self.pictures, first):
                if reached == number:
                    if self._mark(picture) != self.index.marks[number]:
                        return None
                    self.next_number = number + 1
                    return picture
        except av.FFmpegError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from None
        return None

    def _mark(self, picture: Picture) -> int | None:
        return self.video.checksum(picture) if self.index.marks_are_checksums else picture.frame.pts
