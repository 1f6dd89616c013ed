"""A transformers model as an encoder."""

import inspect
from typing import Any

import torch
import transformers
from torch import Tensor

from surgboard import InputError
from surgboard_baselines.encoders.checkpoints import read_checkpoint, report_unused, unused_keys
from surgboard_baselines.encoders.encoder import Encoder, EncoderSettings, Rgb, as_grid, pooled

_READ_BY_CLASS_TOKEN = ("vit", "deit", "vit_mae")
"""Their pooling layer is no part of the encoder, and most checkpoints lack it."""


class TransformersEncoder(Encoder):
    def forward(self, images: Tensor) -> Tensor:
        output = self._output(images)
        if (summary := getattr(output, "pooler_output", None)) is not None:
            return summary.flatten(1)
        return pooled(output.last_hidden_state)

    def patches(self, images: Tensor) -> Tensor:
        features = self._output(images).last_hidden_state
        size = getattr(self.network.config, "patch_size", None)
        rows = images.shape[-1] // size if isinstance(size, int) else 0
        # A network that merges patches as it goes has fewer of them at its end.
        return as_grid(features, rows if rows**2 <= features.shape[1] else None)

    def _output(self, images: Tensor) -> Any:
        taken = inspect.signature(self.network.forward).parameters
        options = {
            key: True for key in ("interpolate_pos_encoding", "skip_predictor") if key in taken
        }
        if "pixel_values_videos" in taken:  # a video model, such as V-JEPA 2, gets a still clip
            return self.network(pixel_values_videos=images[:, None], **options)
        return self.network(pixel_values=images, **options)


def transformers_encoder(
    settings: EncoderSettings, source: str, normalisation: tuple[Rgb, Rgb]
) -> Encoder:
    """`source` is "owner/name" or a folder. No code that comes with the model is run."""
    try:
        network = _network(settings, source)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"The backbone {settings.backbone} cannot be loaded: {error}") from error
    network = getattr(network, "vision_model", network)  # of CLIP and its like
    if not any(
        name.startswith("pixel_values") for name in inspect.signature(network.forward).parameters
    ):
        raise InputError(
            f"{settings.backbone} is a {type(network).__name__}, which takes no images."
        )
    return TransformersEncoder(network, normalisation)


def _network(settings: EncoderSettings, source: str) -> Any:
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    options = {"add_pooling_layer": False} if config.model_type in _READ_BY_CLASS_TOKEN else {}
    if config.model_type == "vit_mae":  # as it is, it hides and shuffles patches at random
        config = transformers.ViTConfig(**config.to_diff_dict() | {"model_type": "vit"})
    if type(config) not in transformers.MODEL_MAPPING:
        raise ValueError(f"transformers has no encoder of the type {config.model_type}.")
    architecture: Any = transformers.MODEL_MAPPING[type(config)]
    if settings.weights == "none":
        return architecture(config, **options)
    network, report = architecture.from_pretrained(
        None if settings.has_checkpoint else source,
        config=config,
        state_dict=read_checkpoint(settings) if settings.has_checkpoint else None,
        dtype=torch.float32,
        output_loading_info=True,
        **options,
    )
    _check_report(network, report, settings)
    return network


def _check_report(network: Any, report: dict[str, Any], settings: EncoderSettings) -> None:
    """transformers would only warn, and draw the missing weights at random."""
    further = [
        key.removeprefix(f"{network.base_model_prefix}.") for key in report["unexpected_keys"]
    ]
    unused = unused_keys(network, further)
    faults = {
        "missing": sorted(key for key in report["missing_keys"] if not key.endswith("mask_token")),
        "unexpected": sorted(set(further) - unused),
    }
    for fault, keys in faults.items():
        if keys:
            source = settings.weights if settings.has_checkpoint else settings.backbone
            raise InputError(
                f"The weights {source} do not fit: {len(keys)} {fault} keys, such as "
                f"{', '.join(keys[:3])}."
            )
    report_unused(unused, settings)
