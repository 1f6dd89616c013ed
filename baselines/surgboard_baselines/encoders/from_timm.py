"""A timm model as an encoder."""

import math
from typing import Any

import numpy as np
import timm
from torch import Tensor

from surgboard import InputError
from surgboard_baselines.encoders.checkpoints import load_checkpoint
from surgboard_baselines.encoders.encoder import Encoder, EncoderSettings, as_grid


class TimmEncoder(Encoder):
    def forward(self, images: Tensor) -> Tensor:
        return self.network(images)

    def patches(self, images: Tensor) -> Tensor:
        features = self.network.forward_features(images)
        if features.ndim != 3:
            return as_grid(features)
        count = features.shape[1] - getattr(self.network, "num_prefix_tokens", 0)
        return as_grid(features, math.isqrt(count))


def timm_encoder(settings: EncoderSettings, name: str, architecture: str) -> Encoder:
    """`name` is what timm loads it by, and `architecture` is its name among timm's own."""
    if not timm.is_model(architecture):
        raise InputError(
            f"timm has no model named {architecture!r}. See timm.list_models(pretrained=True). A "
            'backbone can also be "hf:owner/name", a folder with a config.json, or '
            '"module:function". A checkpoint file goes in weights.'
        )
    try:
        config = timm.get_pretrained_cfg(architecture)
        is_sized = config and config.fixed_input_size
        sized: dict[str, Any] = {"img_size": settings.side} if is_sized else {}
        is_published = settings.weights == "publisher"
        network: Any = timm.create_model(name, pretrained=is_published, num_classes=0, **sized)
    except (OSError, RuntimeError) as error:
        raise InputError(f"The backbone {settings.backbone} cannot be loaded: {error}") from error
    facts = network.pretrained_cfg
    if settings.has_checkpoint:
        load_checkpoint(network, settings, np.atleast_1d(facts.get("classifier") or []).tolist())
    return TimmEncoder(network, (facts["mean"], facts["std"]))
