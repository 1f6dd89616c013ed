"""A surgery stored as one image file per frame."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import Struct

from surgboard.arrays import IntArray, Pixels, positions_in
from surgboard.errors import InputError, counted, first_few
from surgboard.files.digests import digest, file_digest, recalled
from surgboard.files.names import IMAGE_SUFFIXES, frame_number

_HASHED_WHOLE = 8


class ImageFiles(Struct, frozen=True, tag=True):
    """A surgery's frames as one image file each, for `Surgery.frames`. See `in_folder`."""

    folder: str
    """The path of the folder that holds the images."""
    numbers: IntArray
    """The frame number of each file, rising, shape [files]."""
    names: list[str]
    """The path of each file from `folder`, in the order of `numbers`."""
    crop: tuple[int, int, int, int] | None = None
    """The part of each file that is the frame, in pixels: left, top, width, height."""

    @classmethod
    def in_folder(
        cls, folder: Path, *, prefix: str = "", crop: tuple[int, int, int, int] | None = None
    ) -> "ImageFiles":
        """The images in a folder whose names start with `prefix`.

        The number at the end of a name is the frame's: both 00025.jpg and seq1_frame025.png are
        frame 25. Raises `InputError` if a name has no number, or two have the same.
        """
        numbered: dict[int, str] = {}
        for name in image_names(folder):
            if not name.startswith(prefix):
                continue
            if (number := frame_number(name)) is None:
                raise InputError(f"{folder / name}: a frame's name must end in its number.")
            if numbered.setdefault(number, name) != name:
                raise InputError(
                    f"{folder}: {numbered[number]} and {name} are both frame {number}. Keep one."
                )
        numbers = sorted(numbered)
        names = [numbered[number] for number in numbers]
        return cls(str(folder), np.array(numbers, dtype=np.int64), names, crop)

    def read(self, numbers: IntArray) -> Iterator[Pixels]:
        """Yields these frames in the order given, each as RGB of shape [height, width, 3]."""
        positions, found = positions_in(self.numbers, numbers)
        if not found.all():
            raise InputError(f"{self.folder}: frame {numbers[~found][0]} has no file.")
        for position in positions:
            image = read_image(Path(self.folder, self.names[position]))
            x, y, width, height = self.crop or (0, 0, image.shape[1], image.shape[0])
            yield image[y : y + height, x : x + width]

    def size(self) -> tuple[int, int]:
        """Width and height of the first frame in pixels, after any `crop`."""
        height, width, _ = next(self.read(self.numbers[:1])).shape
        return width, height

    def problems(self, numbers: IntArray) -> list[str]:
        """Messages if any of these frames has no file, or any file is empty. None is decoded."""
        missing = numbers[~positions_in(self.numbers, numbers)[1]]
        stats = zip(self.names, self._stats(), strict=True)
        empty = [name for name, stat in stats if stat.st_size == 0]
        found = {"no file for": missing.tolist(), "an empty file for": empty}
        return [
            f"{self.folder} has {fault} {counted(len(frames), 'frame')}: {first_few(frames)}."
            for fault, frames in found.items()
            if frames
        ]

    def fingerprint(self) -> str:
        """A quick digest, the same for a copy: of every file's size and a few files' content."""
        spread = np.linspace(0, len(self.names) - 1, min(_HASHED_WHOLE, len(self.names)))
        contents = [file_digest(Path(self.folder, self.names[int(at)])) for at in spread]
        return digest(self.numbers, [stat.st_size for stat in self._stats()], contents, self.crop)

    def contents(self, memory: Path) -> str:
        """A digest of every file's content. It is kept in the folder `memory` until one changes."""
        touched = np.array([(stat.st_size, stat.st_mtime_ns) for stat in self._stats()])

        def compute() -> str:
            return digest([file_digest(Path(self.folder, name)) for name in self.names])

        return recalled(digest(self.folder, self.names, touched), memory, compute)

    def written(self) -> list[int]:
        """When each file was last changed, in nanoseconds since 1970."""
        return [stat.st_mtime_ns for stat in self._stats()]

    def _stats(self) -> list[os.stat_result]:
        # With the folder open, its path is not looked up again for each of 10,000 frames.
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            return [os.stat(name, dir_fd=folder) for name in self.names]
        finally:
            os.close(folder)


def image_names(folder: Path) -> list[str]:
    names = os.listdir(folder)  # noqa: PTH208  (a Path for each of 10,000 frames is slow)
    return [name for name in names if name.lower().endswith(IMAGE_SUFFIXES) and name[0] != "."]


def read_image(path: Path, *, unchanged: bool = False) -> Pixels:
    """RGB pixels, or with `unchanged` the values as stored, as masks need."""
    import cv2

    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    data = np.fromfile(path, dtype=np.uint8)
    # Unlike imread, imdecode fails on a truncated JPEG rather than filling it with grey.
    image = cv2.imdecode(data, cv2.IMREAD_UNCHANGED if unchanged else flags) if len(data) else None
    if image is None:
        raise InputError(f"{path} is empty, truncated or not an image. Copy it again.")
    return np.asarray(image)
