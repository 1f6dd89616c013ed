"""From uint8 frames to a model's input."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Pixels = NDArray[np.uint8]


def centre_crop(frames: Pixels, side: int) -> Pixels:
    """The centre square of [..., height, width, 3]. An odd margin is rounded up, as in TAPIR."""
    top, left = ((length - side + 1) // 2 for length in frames.shape[-3:-1])
    return frames[..., top : top + side, left : left + side, :]


def squeezed(frames: Pixels, side: int) -> Pixels:
    """Each whole frame as a square, so that no part of a mask is cut off."""
    import cv2

    return np.stack(
        [cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA) for frame in frames]
    )


def floats_on(device: str, pixels: Pixels) -> Tensor:
    if device == "cpu":
        # NumPy asks for huge pages, which makes this six times as fast as torch's conversion.
        return torch.from_numpy(pixels.astype(np.float32, order="C"))
    # Pixels travel as bytes, a quarter of their size as floats.
    return torch.from_numpy(pixels).contiguous().pin_memory().to(device, non_blocking=True).float()


def normalised_on(
    device: str, pixels: Pixels, mean: float | Sequence[float], deviation: float | Sequence[float]
) -> Tensor:
    """Normalises [..., 3]. This order of operations gives the TAPIR authors' values exactly."""
    values = floats_on(device, pixels)
    # A GPU divides by a plain number by multiplying with 1 / number, which rounds differently.
    scale, shift, spread = (values.new_tensor(constant) for constant in (255, mean, deviation))
    for part in values.split(1) if device == "cpu" else [values]:  # one frame stays in the cache
        part.div_(scale).sub_(shift).div_(spread)
    return values
