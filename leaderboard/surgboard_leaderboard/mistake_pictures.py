"""The pictures of `bench show`: a frame with its boxes, or under its label maps."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from surgboard import Mistake, Task
from surgboard.arrays import Pixels
from surgboard_leaderboard.charts.colours import class_colours

_IMAGE_WIDTH = 640
_TAGS_ACROSS = 17
_IGNORED = 255
_BOX_COLOURS = {"missed": "#ff6677", "false": "#ffb000", "found": "#5fdca8"}
MASK_COLOURS = {"missed": "#ff3355", "false": "#ffb000", "another class": "#9988ff"}
Tag = tuple[float, float, float]
"""The left, the top and the side of a square."""


@dataclass(frozen=True)
class NumberedBox:
    """Only its number stands in the picture, since names would cover the frame and one another."""

    number: int
    xyxy: Sequence[float]
    text: str
    state: str
    tag: Tag | None

    @property
    def colour(self) -> str:
        return _BOX_COLOURS[self.state]


@dataclass(frozen=True)
class Picture:
    size: tuple[int, int]
    jpeg: str = ""
    """In base64."""
    caption: str = ""
    boxes: list[NumberedBox] = field(default_factory=list)


def pictures(
    frame: Pixels | None, size: tuple[int, int] | None, mistake: Mistake, task: Task
) -> list[Picture]:
    if mistake.maps:
        true, predicted = (source.read() for source in mistake.maps)
        colours = list(class_colours(task).values())
        layers = {
            "True": (true, colours),
            "Predicted": (predicted, colours),
            "Mistakes": (_mask_mistakes(true, predicted), list(MASK_COLOURS.values())),
        }
        return [
            Picture(true.shape[::-1], _jpeg(_painted(frame, *layer)), name)
            for name, layer in layers.items()
        ]
    if frame is not None:
        size = (frame.shape[1], frame.shape[0])
        return [Picture(size, _jpeg(frame), boxes=_numbered(mistake, size))]
    return [Picture(size, boxes=_numbered(mistake, size))] if mistake.boxes and size else []


def _mask_mistakes(true: Pixels, predicted: Pixels) -> Pixels:
    """With a value for each of `MASK_COLOURS`, from 1."""
    is_right = (true == predicted) | (true == _IGNORED)
    return np.select([is_right, predicted == 0, true == 0], [0, 1, 2], 3).astype(np.uint8)


def _painted(frame: Pixels | None, label_map: Pixels, colours: Sequence[str]) -> Pixels:
    table = np.zeros((256, 3))
    table[1 : len(colours) + 1] = [list(bytes.fromhex(colour[1:])) for colour in colours]
    painted = table[label_map]
    if frame is not None and frame.shape == painted.shape:
        # A grey frame, so that no colour is taken for tissue.
        grey = frame.mean(axis=2, keepdims=True)
        is_painted = (label_map > 0) & (label_map <= len(colours))
        painted = np.where(is_painted[..., None], 0.7 * painted + 0.3 * grey, 0.8 * grey)
    return painted.astype(np.uint8)


def _jpeg(pixels: Pixels) -> str:
    import cv2

    height, width, _ = pixels.shape
    size = (_IMAGE_WIDTH, max(1, _IMAGE_WIDTH * height // width))
    small = cv2.resize(pixels[..., ::-1], size, interpolation=cv2.INTER_AREA)
    return base64.b64encode(cv2.imencode(".jpg", small)[1].tobytes()).decode()


def _numbered(mistake: Mistake, size: tuple[int, int]) -> list[NumberedBox]:
    boxes: list[NumberedBox] = []
    for number, box in enumerate(mistake.boxes, 1):
        corners = np.clip(box.xyxy, 0, [*size, *size]).tolist()
        state = ("missed" if box.is_true else "false") if box.is_wrong else "found"
        taken = [other.tag for other in boxes if other.tag]
        boxes.append(NumberedBox(number, corners, box.text, state, _free_tag(corners, size, taken)))
    return boxes


def _free_tag(corners: Sequence[float], size: tuple[int, int], taken: Sequence[Tag]) -> Tag | None:
    """At a corner of the box, or else along its edges, where it covers no other."""
    (x1, y1, x2, y2), side = corners, size[0] / _TAGS_ACROSS
    places = [(x, y) for y in (y1, y2 - side) for x in (x1, x2 - side)]
    for step in range(1, _TAGS_ACROSS):
        places += [(x1 + step * side, y1), (x1, y1 + step * side), (x1 - step * side, y1)]
    for x, y in places:
        left, top = min(max(x, 0), size[0] - side), min(max(y, 0), size[1] - side)
        if all(max(abs(left - tag[0]), abs(top - tag[1])) >= side - 1e-6 for tag in taken):
            return left, top, side
    return None
