"""From uint8 frames to a model's input."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Pixels = NDArray[np.uint8]


def centre_crop(frames: Pixels, side: int) -> Pixels:
    """Of [..., height, width, 3]. An odd margin is rounded up, as the authors round it."""
    top, left = ((length - side + 1) // 2 for length in frames.shape[-3:-1])
    return frames[..., top : top + side, left : left + side, :]


def to_device(pixels: Pixels, device: str) -> Tensor:
    """Pixels travel as bytes, a quarter of their size as floats."""
    tensor = torch.from_numpy(pixels)
    return (
        tensor
        if device == "cpu"
        else tensor.contiguous().pin_memory().to(device, non_blocking=True)
    )


def normalise(
    pixels: Tensor, mean: float | Sequence[float], deviation: float | Sequence[float]
) -> Tensor:
    """Of [..., 3], in the order of operations that gives the authors' values to the last bit."""
    values = pixels.to(torch.float32, memory_format=torch.contiguous_format).div_(255)
    return values.sub_(values.new_tensor(mean)).div_(values.new_tensor(deviation))
