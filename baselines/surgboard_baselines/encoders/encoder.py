"""What every encoder offers, whichever library it comes from."""

import math
from dataclasses import dataclass, fields
from typing import Any

from torch import Tensor, nn

from surgboard import InputError, Params

Rgb = tuple[float, ...]
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class EncoderSettings:
    """The parameters of `FROZEN_BACKBONE` that say which encoder it is."""

    backbone: str
    weights: str
    side: int
    weights_key: str | None = None
    weights_prefix: str | None = None
    pixel_mean: Rgb | None = None
    pixel_deviation: Rgb | None = None

    @classmethod
    def from_params(cls, params: Params) -> "EncoderSettings":
        given: dict[str, Any] = {field.name: params.get(field.name) for field in fields(cls)}
        given |= {key: tuple(value) for key, value in given.items() if isinstance(value, list)}
        return cls(**given)

    @property
    def has_checkpoint(self) -> bool:
        return self.weights not in ("publisher", "none")


class Encoder(nn.Module):
    """From normalised images [batch, 3, side, side] to features [batch, width]."""

    head_hidden_size: int
    """The width of its features, under timm's name for it."""

    def __init__(self, network: nn.Module, normalisation: tuple[Rgb, Rgb] = IMAGENET) -> None:
        super().__init__()
        self.network: Any = network
        self.mean, self.deviation = normalisation

    def patches(self, images: Tensor) -> Tensor:
        """The features of each part of the images: [batch, rows, columns, width]."""
        raise NotImplementedError


def as_grid(features: Tensor, rows: int | None = None) -> Tensor:
    """A square image's feature map or tokens as [batch, rows, columns, width]."""
    if features.ndim == 4:
        channels_first = features.shape[2] == features.shape[3]
        return features.permute(0, 2, 3, 1) if channels_first else features
    if features.ndim != 3:
        raise InputError(
            f"The backbone gives features of shape {tuple(features.shape)}, and masks need them "
            "for each patch: a map [batch, width, rows, columns], or tokens [batch, tokens, width]."
        )
    rows = rows or math.isqrt(features.shape[1])
    return features[:, -rows * rows :].unflatten(1, (rows, rows))  # other tokens come first


def pooled(features: Tensor) -> Tensor:
    """The class token if there is one, or else the mean over patches."""
    if features.ndim == 2:
        return features
    if features.ndim == 3 and math.isqrt(features.shape[1]) ** 2 < features.shape[1]:
        return features[:, 0]
    return as_grid(features).mean(dim=(1, 2))
