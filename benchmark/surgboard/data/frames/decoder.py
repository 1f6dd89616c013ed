"""Exact frames from a video file in any order, seeking only where that saves decoding."""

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
    """Returns a picture only if it bears the mark that the index has for its number."""

    def __init__(self, path: str, index: FrameIndex) -> None:
        self.path, self.index = path, index
        self.video = OpenVideo(path)
        self.pictures: Iterator[Picture] = self.video.pictures()
        self.next_number: int | None = 0
        """The number of the picture that comes next; None if that is not known."""
        self.seeks_fail = False
        # In HEVC, a picture that is marked as no reference may still be one for a higher layer.
        codec = self.video.stream.codec_context.codec.canonical_name
        self.may_skip = codec == "h264" and not index.marks_are_checksums

    def frame(self, number: int) -> Pixels:
        if not 0 <= number < len(self.index.marks):
            raise InputError(f"{self.path} has {len(self.index.marks):,} frames, so no {number}.")
        picture = self._skip_to(number) if self.may_skip else None
        picture = picture or self._find(number)
        if picture is None:
            raise InputError(
                f"{self.path}: near frame {number}, its pictures are not those that its timestamps "
                "announce, so the frames cannot be numbered. Copy it again, or encode it anew."
            )
        if picture.is_damaged and number > self.index.first_whole:
            raise InputError(f"{self.path} is damaged at frame {number}. Copy it again.")
        return self.video.pixels(picture, self.index.size)

    def _skip_to(self, number: int) -> Picture | None:
        """The quickest way. After any surprise it gives None, and is not tried again."""
        entry, is_near = self._entry_before(number)
        self.video.skip_before = mark = int(self.index.marks[number])
        is_placed = is_near or (entry >= 0 and self._seek_to(entry, entry))
        self.next_number, self.may_skip = None, entry < 0
        with contextlib.suppress(av.FFmpegError):
            for picture in self.pictures if is_placed else ():
                stamp = picture.frame.pts
                if picture.is_damaged or stamp is None or stamp > mark:
                    break
                if stamp == mark:
                    self.next_number, self.may_skip = number + 1, True
                    return picture
        self.video.skip_before = None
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
        """Its position, or -1 if there is none, and whether to decode on from here instead."""
        entry = int(np.searchsorted(self.index.entries, number, side="right")) - 1
        start, place = self.index.entries[entry] if entry >= 0 else 0, self.next_number
        return entry, place is not None and start - _CHEAPER_THAN_A_SEEK <= place <= number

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
