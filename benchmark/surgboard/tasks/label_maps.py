"""Label maps, which are read one at a time so that memory never holds those of a whole video.

In a label map 0 is background, class i is i + 1, and 255 marks true pixels that are ignored.
"""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Any, Protocol, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from surgboard.arrays import Array, IntArray, Pixels
from surgboard.cores import usable_cores
from surgboard.errors import InputError, first_few

T = TypeVar("T")
IGNORED = 255
COLOUR = 1 << 24
"""Added to a pixel's 0xRRGGBB where it is not grey, so that no colour is taken for a number."""
MOST_PIXELS = 8192 * 8192


class MapSource(Protocol):
    def read(self) -> Pixels: ...


class MapFile(Struct, frozen=True, tag=True):
    """A PNG file. One with a palette gives its indices, not its colours."""

    path: str
    values: dict[int, int] | None = None
    """The label for each value or colour that the file may hold, if those are not the labels."""

    def read(self) -> Pixels:
        return translated(read_png(self.path, self.path), self.values, self.path)

    def files(self) -> list[str]:
        return [self.path]

    def __str__(self) -> str:
        return self.path


class PackedMap(Struct, frozen=True, tag=True):
    """The bytes of a PNG file."""

    png: bytes

    @classmethod
    def from_array(cls, pixels: ArrayLike) -> "PackedMap":
        return cls(as_png(as_label_map(pixels)))

    def read(self) -> Pixels:
        return translated(read_png(io.BytesIO(self.png), self), None, self)

    def files(self) -> list[str]:
        return []

    def __str__(self) -> str:
        return "a label map"


class LayeredMap(Struct, frozen=True, tag=True):
    """A PNG file for each instance, with its label. A later one covers those before it."""

    size: tuple[int, int]
    instances: list[tuple[int, str]]
    """Any pixel that is not 0 belongs to the instance."""
    margin: tuple[int, int] = (0, 0)
    """The border in x and in y that is cut from each side of a file that is larger than `size`."""

    def read(self) -> Pixels:
        width, height = self.size
        pixels = np.zeros((height, width), dtype=np.uint8)
        for label, path in self.instances:
            mask = read_png(path, path)
            x, y = (0, 0) if mask.shape == pixels.shape else self.margin
            if mask.shape != (height + 2 * y, width + 2 * x):
                raise InputError(f"{path} has another size than its frame. Copy it again.")
            np.copyto(pixels, label, where=mask[y : y + height, x : x + width] > 0)
        return pixels

    def files(self) -> list[str]:
        return [path for _, path in self.instances]

    def __str__(self) -> str:
        return first_few(self.files()) or "an empty label map"


class PaintedMap(Struct, frozen=True, tag=True):
    """Instances, each a COCO segmentation with its label. A later one covers those before it."""

    place: str
    size: tuple[int, int]
    instances: list[tuple[int, Any]]

    def read(self) -> Pixels:
        # pycocotools works column by column.
        pixels = np.zeros(self.size[::-1], dtype=np.uint8, order="F")
        for label, segmentation in self.instances:
            np.copyto(pixels, label, where=self._decoded(segmentation).view(bool))
        return np.ascontiguousarray(pixels)

    def _decoded(self, segmentation: Any) -> Pixels:
        from pycocotools import mask

        width, height = self.size
        try:
            if not isinstance(segmentation, dict):
                segmentation = mask.merge(mask.frPyObjects(_polygons(segmentation), height, width))
            elif list(segmentation["size"]) != [height, width]:
                raise ValueError(f"its size is {segmentation['size']}, not [{height}, {width}]")
            elif isinstance(segmentation["counts"], list):
                segmentation = mask.frPyObjects(segmentation, height, width)
            # If the runs are too short, pycocotools leaves random values in the other pixels.
            if _run_total(segmentation["counts"]) != height * width:
                raise ValueError("its runs do not add up to the frame")
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                return mask.decode(segmentation)
        except (ValueError, TypeError, KeyError, IndexError, OverflowError) as error:
            raise InputError(f"{self.place}: a segmentation cannot be read: {error}.") from None

    def files(self) -> list[str]:
        return []

    def __str__(self) -> str:
        return self.place


def _polygons(segmentation: Any) -> list[list[float]]:
    polygons = [list(map(float, polygon)) for polygon in segmentation]
    if not polygons or any(len(polygon) < 6 or len(polygon) % 2 for polygon in polygons):
        raise ValueError("each polygon needs three points or more")
    if not all(abs(coordinate) < 1e5 for polygon in polygons for coordinate in polygon):
        raise ValueError("a polygon lies far outside the frame")
    return polygons


def _run_total(counts: str | bytes) -> int:
    """The number of pixels that COCO's compressed runs cover, or -1 if a run is negative."""
    runs: list[int] = []
    number = shift = 0
    for byte in counts.encode() if isinstance(counts, str) else counts:
        group = byte - 48  # five bits of a number, and a sixth that says whether more follow
        number |= (group & 0x1F) << shift
        shift += 5
        if not group & 0x20:
            if group & 0x10:
                number -= 1 << shift
            runs.append(number + runs[-2] if len(runs) > 2 else number)
            number = shift = 0
    return sum(runs) if min(runs, default=0) >= 0 else -1


class RelabelledMap(Struct, frozen=True, tag=True):
    """Another dataset's map, in the classes of this one."""

    source: "StoredMap"
    labels: Pixels
    """The new label for each of the 256 values."""

    def read(self) -> Pixels:
        return self.labels[self.source.read()]

    def files(self) -> list[str]:
        return self.source.files()

    def __str__(self) -> str:
        return str(self.source)


StoredMap = MapFile | PackedMap | LayeredMap | PaintedMap | RelabelledMap
"""The sources that can be sent to a job."""


@dataclass(frozen=True)
class LabelMaps(Sequence[Pixels]):
    """A sequence of label maps [height, width], each of which is read when it is asked for."""

    sources: Sequence[MapSource]

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, chosen: Any) -> Any:
        """One map for a position; fewer maps for a slice, or for an array of positions."""
        if isinstance(chosen, int | np.integer):
            return self.sources[int(chosen)].read()
        positions = np.arange(len(self))[chosen].tolist()
        return LabelMaps([self.sources[position] for position in positions])

    def __iter__(self) -> Iterator[Pixels]:
        return (source.read() for source in self.sources)


def as_label_map(given: ArrayLike) -> Pixels:
    try:
        pixels = np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"a label map cannot be made a NumPy array: {error}") from None
    if pixels.ndim != 2 or pixels.dtype.kind not in "biu" or not pixels.size:
        raise InputError(
            f"a label map must hold whole numbers as [height, width], and one holds {pixels.dtype} "
            f"as {list(pixels.shape)}. Give each pixel's class, not its scores."
        )
    if pixels.dtype != np.uint8 and not 0 <= pixels.min() <= pixels.max() <= IGNORED:
        raise InputError(
            f"a label map runs from {pixels.min()} to {pixels.max()}. Background is 0, and class "
            "i is i + 1."
        )
    return pixels.astype(np.uint8, copy=False)


def read_png(file: str | IO[bytes], place: object) -> Array:
    """The value of each pixel, or its colour where it is not grey."""
    from PIL import Image

    try:
        with Image.open(file, formats=["PNG"]) as image:
            if image.width * image.height > MOST_PIXELS:
                raise InputError(f"{place} is beyond the limit of {MOST_PIXELS:,} pixels.")
            pixels = np.asarray(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise InputError(f"{place} is missing, damaged or not a PNG. Copy it again.") from None
    if pixels.ndim == 2:
        return pixels.astype(np.uint8) if pixels.dtype == bool else pixels
    if pixels.shape[2] == 2:  # grey with transparency
        return pixels[..., 0]
    red, green, blue = (pixels[..., channel] for channel in range(3))
    is_grey = (red == green) & (green == blue)
    if is_grey.all():
        return red
    colours = COLOUR | red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
    return np.where(is_grey, red, colours)


def values_and_size(path: str) -> tuple[list[int], tuple[int, int]]:
    """The distinct values in a PNG file, and its width and height."""
    pixels = read_png(path, path)
    values = np.unique(pixels.ravel()[runs_of(pixels)[0]])
    return values.tolist(), (pixels.shape[1], pixels.shape[0])


def as_png(pixels: Pixels) -> bytes:
    from PIL import Image

    data = io.BytesIO()
    Image.fromarray(pixels).save(data, "PNG", compress_level=1)
    return data.getvalue()


def translated(pixels: Array, values: dict[int, int] | None, place: object) -> Pixels:
    """Turns a file's pixel values into labels. `values` has the label for each, or is None."""
    if values is None and pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    starts, lengths = runs_of(pixels)
    found, rows = np.unique(pixels.ravel()[starts], return_inverse=True)
    known = {value: value for value in range(IGNORED + 1)} if values is None else values
    if unknown := [value for value in found.tolist() if value not in known]:
        expected = "class numbers" if values is None else first_few(map(value_name, known), 12)
        raise InputError(
            f"{place} holds {first_few(map(value_name, unknown))}. Expected: {expected}."
        )
    labels = np.array([known[value] for value in found.tolist()], dtype=np.uint8)
    return np.repeat(labels[rows], lengths).reshape(pixels.shape)


def value_name(value: int) -> str:
    return f"#{value - COLOUR:06x}" if value >= COLOUR else str(value)


def runs_of(*maps: Array) -> tuple[IntArray, IntArray]:
    """Where each stretch of pixels starts in which no map changes, and its length.

    A map has far fewer such runs than pixels, so counting by run is many times quicker.
    """
    flat = [pixels.ravel() for pixels in maps]
    changes = flat[0][1:] != flat[0][:-1]
    for other in flat[1:]:
        changes |= other[1:] != other[:-1]
    starts = np.concatenate([[0], np.flatnonzero(changes) + 1])
    return starts, np.diff(starts, append=len(flat[0]))


def in_threads(work: Callable[..., T], *sources: Sequence[Any]) -> list[T]:
    """Like `map`, but in threads. Decoding releases Python's lock, so this is faster."""
    if len(sources[0]) < 8:
        return list(map(work, *sources))
    # Once it has freed a block this large, glibc keeps freed memory for reuse. Otherwise it hands
    # each map's memory back to the system, and page faults take a third of the time.
    np.empty(30 * 2**20, dtype=np.uint8)
    with ThreadPoolExecutor(min(8, usable_cores())) as threads:
        return list(threads.map(work, *sources))
