"""Clips of 16 frames, one a second, from 8 s before a keyframe to 7 s after it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from surgboard import Run, Video
from surgboard_baselines.declarations import training_side
from surgboard_baselines.pixels import Pixels, centre_crop, floats_on, normalised_on
from surgboard_baselines.training.prefetch import batches_of, prefetched

Numbers = NDArray[np.int64]
LENGTH = 16
MEAN, DEVIATION = 0.45, 0.225
_CHUNK = 64
# ImageNet's principal colour components, one a column, and their sizes as the authors set them.
_COLOURS = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
)
_COLOUR_SIZES = np.array([0.225, 0.224, 0.229])


def clip_numbers(video: Video, keyframes: Numbers) -> Numbers:
    """Frame numbers, [keyframes, 16].

    Each is the last frame taken by its second, so the lookahead holds at any frame rate. Repeating
    the end frames keeps the first and last seconds of a surgery in the evaluation.
    """
    wanted = video.seconds(keyframes)[:, None] + np.arange(LENGTH) - LENGTH // 2
    positions = np.searchsorted(video.footage.times, wanted + 1e-6, side="right") - 1
    return video.numbers[np.maximum(positions, 0)]


def test_clips(
    video: Video, keyframes: Numbers, side: int, batch: int, device: str
) -> Iterator[Tensor]:
    """Yields the clips around `keyframes` for prediction, in order, `batch` clips at a time.

    A batch is a float32 tensor `[clips, 3, 16, side, side]` on `device`. The last may be smaller.
    A clip has 16 frames, one a second, from 8 s before its keyframe to 7 s after it, so declare
    `lookahead=7`. At the ends of a video, the first or last frame is repeated.

    A frame is resized so that its shorter side is `side`, and its centre square is kept. RGB values
    are normalised as `(value / 255 - 0.45) / 0.225`. Clips share memory, so never change them in
    place.
    """

    def load(chunk: Numbers) -> tuple[Pixels, Numbers]:
        numbers, rows = np.unique(clip_numbers(video, chunk), return_inverse=True)
        return centre_crop(video.frames(numbers, side), side), rows.reshape(-1, LENGTH)

    for frames, rows in prefetched(load, _chunks(video, keyframes, batch), video):
        prepared = normalised_on(device, frames, MEAN, DEVIATION)
        for index in batches_of(rows, batch):
            yield _clips_by_index(prepared, index).permute(0, 4, 1, 2, 3)


def _clips_by_index(frames: Tensor, index: Numbers) -> Tensor:
    """Clips that each start one frame after the last are a view, with no copy."""
    first, count = int(index[0, 0]), len(index)
    if (index == first + np.arange(count)[:, None] + np.arange(LENGTH)).all():
        return frames[first : first + count + LENGTH - 1].unfold(0, LENGTH, 1).movedim(-1, 1)
    rows = torch.from_numpy(index.reshape(-1)).to(frames.device)
    return frames.index_select(0, rows).unflatten(0, index.shape)


def _chunks(video: Video, keyframes: Numbers, batch: int) -> list[Numbers]:
    """Whole batches that need at most a few hundred frames, however far apart the keyframes are."""
    apart = np.median(np.diff(video.seconds(keyframes))) if len(keyframes) > 1 else 1.0
    count = _CHUNK if 0.99 <= apart <= 2 else LENGTH
    return batches_of(keyframes, batch * max(1, count // batch))


@dataclass(frozen=True)
class TrainingClips:
    pixels: Pixels  # [clips, 16, side, side, 3]
    lighting: NDArray[np.float32]  # [clips, 3]

    def on(self, device: str) -> Tensor:
        """Normalised, [clips, 3, 16, side, side]."""
        offset = torch.from_numpy((self.lighting - MEAN) / DEVIATION).to(device)
        # Rows of whole lines, since a last dimension of 3 is too short to vectorise.
        lines = floats_on(device, self.pixels).flatten(-2)
        offset = offset.repeat(1, self.pixels.shape[-2])[:, None, None]
        torch.add(offset, lines, alpha=1 / 255 / DEVIATION, out=lines)
        return lines.unflatten(-1, (-1, 3)).permute(0, 4, 1, 2, 3)


def training_clips(
    samples: Sequence[tuple[Video, int]],
    generators: Sequence[np.random.Generator],
    side: int,
    augment: bool,
) -> TrainingClips:
    """Loads a training clip for each (video, keyframe) in `samples`. Call it in `train`'s `load`.

    `generators` has a random generator for each sample. With `augment`, each clip gets a random
    scale, crop and left-right flip. Without it, the crop is that of `test_clips`. Either way, a
    little random colour is added.

    In `loss`, call `.on(run.device)` on the result. That gives a float32 tensor
    `[clips, 3, 16, side, side]`, with the frames and normalisation of `test_clips`.
    """
    pixels = np.empty((len(samples), LENGTH, side, side, 3), dtype=np.uint8)
    for (video, keyframe), rng, out in zip(samples, generators, pixels, strict=True):
        numbers = clip_numbers(video, np.array([keyframe]))[0]
        if augment:
            _random_crop(video.frames(numbers, training_side(side)), rng, out)
        else:
            out[:] = centre_crop(video.frames(numbers, side), side)
    lighting = [_COLOURS @ (rng.normal(0, 0.1, 3) * _COLOUR_SIZES) for rng in generators]
    return TrainingClips(pixels, np.array(lighting, dtype=np.float32))


def _random_crop(frames: Pixels, rng: np.random.Generator, out: Pixels) -> None:
    """Crops first and then resizes. That is half the work of resizing first, with the same odds."""
    side, largest = out.shape[1], min(frames.shape[1:3])
    window = round(side * largest / rng.integers(side * 256 // 224, largest + 1))
    top, left = (rng.integers(length - window + 1) for length in frames.shape[1:3])
    flip = rng.random() < 0.5
    for frame, target in zip(frames[:, top : top + window, left : left + window], out, strict=True):
        cv2.resize(frame, (side, side), dst=target, interpolation=cv2.INTER_LINEAR)
        if flip:
            cv2.flip(target, 1, dst=target)


def fill_cache(run: Run, keyframes: Sequence[tuple[Video, Numbers]], short_side: int) -> None:
    """Reads each frame once and in order, before training jumps about among them."""
    needed = [(video, np.unique(clip_numbers(video, numbers))) for video, numbers in keyframes]
    done = dict.fromkeys((video.name for video, _ in needed), 0)
    total = sum(len(numbers) for _, numbers in needed)

    def read(item: tuple[Video, Numbers]) -> None:
        for chunk in batches_of(item[1], _CHUNK):
            done[item[0].name] += len(item[0].frames(chunk, short_side))
            run.progress(sum(done.values()), total, "caching frames")

    for _ in prefetched(read, needed):
        pass
