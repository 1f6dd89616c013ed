"""From a method's parameters to its encoder."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from surgboard import InputError, Params
from surgboard_baselines.encoders.encoder import IMAGENET, Encoder, EncoderSettings, Rgb

_ENDOVIT = (0.3464, 0.2280, 0.2228), (0.2520, 0.2128, 0.2093)
"""EndoViT's pixel mean and deviation. It loads into timm's ViT-B, which has other ones."""


def build_encoder(params: Params, *, loaded: bool = True) -> Encoder:
    """The encoder, on the CPU and in eval mode. With `loaded=False`, no weights are fetched."""
    settings = EncoderSettings.from_params(params)
    encoder = _from_its_library(settings if loaded else replace(settings, weights="none"), params)
    encoder.eval()
    if "endovit" in re.sub("[^a-z]", "", settings.weights.lower()):
        encoder.mean, encoder.deviation = _ENDOVIT
    encoder.mean = settings.pixel_mean or encoder.mean
    encoder.deviation = settings.pixel_deviation or encoder.deviation
    try:
        with torch.no_grad():
            width = encoder(torch.zeros(1, 3, settings.side, settings.side)).shape[1]
    except (RuntimeError, ValueError, AssertionError) as error:
        raise InputError(
            f"{settings.backbone} fails on an image of {settings.side}×{settings.side}, which side "
            f"sets: {error}"
        ) from error
    encoder.head_hidden_size = width
    return encoder


def is_own_code(backbone: str) -> bool:
    """Whether the user's code builds it, so that its name does not say what it computes."""
    timm = sys.modules.get("timm")  # a plugin that registers a model with timm has imported it
    if timm and ":" not in backbone and timm.is_model(backbone):
        return not timm.models.model_entrypoint(backbone).__module__.startswith("timm.")
    return _is_function(backbone) and not backbone.startswith("torchvision.")


def _is_function(backbone: str) -> bool:
    return ":" in backbone and not backbone.startswith("hf:") and not _folder(backbone)


def _folder(backbone: str) -> Path | None:
    folder = Path(backbone).expanduser()
    return folder if (folder / "config.json").is_file() else None


def _from_its_library(settings: EncoderSettings, params: Params) -> Encoder:
    """Each library takes seconds to import, so only the one that is needed is."""
    name, folder = settings.backbone, _folder(settings.backbone)
    if _is_function(name):
        from surgboard_baselines.encoders.from_function import function_encoder

        return function_encoder(settings, params)
    architecture = name
    if folder or name.startswith("hf:"):
        source = str(folder or name.removeprefix("hf:"))
        config = _json_of(source, "config.json")
        if not config:
            raise InputError(
                f"{name} has no config.json, so it holds no whole model. Name the network in "
                f'backbone, and the checkpoint in weights, as "{name}/FILE".'
            )
        if "architecture" not in config:  # only timm's configurations have this key
            from surgboard_baselines.encoders.from_transformers import transformers_encoder

            return transformers_encoder(settings, source, _normalisation(source, settings))
        name = f"local-dir:{source}" if folder else f"hf-hub:{source}"
        architecture = config["architecture"]
    from surgboard_baselines.encoders.from_timm import timm_encoder

    return timm_encoder(settings, name, architecture)


def _normalisation(source: str, settings: EncoderSettings) -> tuple[Rgb, Rgb]:
    for file in ("preprocessor_config.json", "video_preprocessor_config.json"):
        config = _json_of(source, file)
        if not config.get("do_normalize", True):
            return (0, 0, 0), (1, 1, 1)
        if "image_mean" in config:
            return config["image_mean"], config["image_std"]
    if not (settings.pixel_mean and settings.pixel_deviation):
        print(f"{settings.backbone} states no normalisation, so it gets ImageNet's.")
    return IMAGENET


def _json_of(source: str, file: str) -> dict[str, Any]:
    """A JSON file from a folder, or from a model on Hugging Face. Empty if it does not exist."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    path = Path(source, file)
    try:
        if not _folder(source):
            path = Path(hf_hub_download(source, file))
        return json.loads(path.read_bytes()) if path.exists() else {}
    except RemoteEntryNotFoundError:
        return {}
    except Exception as error:
        raise InputError(
            f"{file} of the backbone {source} cannot be read: {error} If this machine is offline, "
            "download the model elsewhere and set backbone to its folder."
        ) from error
