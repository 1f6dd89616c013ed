"""What a "module:function" returns as an encoder: the user's own network, or torchvision's."""

import importlib
import inspect
import pkgutil
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from surgboard import InputError, Params
from surgboard_baselines.encoders.checkpoints import load_checkpoint
from surgboard_baselines.encoders.encoder import Encoder, EncoderSettings, as_grid, pooled


class OwnEncoder(Encoder):
    """Its network returns features, a map, tokens, or a pair of features and one of the others."""

    def forward(self, images: Tensor) -> Tensor:
        return pooled(self._outputs(images)[0])

    def patches(self, images: Tensor) -> Tensor:
        return as_grid(self._outputs(images)[-1])

    def _outputs(self, images: Tensor) -> list[Tensor]:
        output = self.network(images)
        outputs = list(output) if isinstance(output, tuple | list) else [output]
        if len(outputs) not in (1, 2) or not all(
            torch.is_tensor(part) and 2 <= part.ndim <= 4 and len(part) == len(images)
            for part in outputs
        ):
            given = ", ".join(str(getattr(part, "shape", type(part).__name__)) for part in outputs)
            raise InputError(
                f"The backbone returns {given}. It must return features [batch, width], a map "
                "[batch, width, rows, columns] or tokens [batch, tokens, width]."
            )
        return outputs


class TorchvisionEncoder(Encoder):
    def forward(self, images: Tensor) -> Tensor:
        return self.network(images)

    def patches(self, images: Tensor) -> Tensor:
        """The last map or tokens that one of its main parts gives before they are pooled."""
        found: list[Tensor] = []
        parts = [part for name, part in self.network.named_children() if name != "avgpool"]
        hooks = [
            part.register_forward_hook(lambda _, __, output: found.append(output)) for part in parts
        ]
        try:
            self.network(images)
        finally:
            for hook in hooks:
                hook.remove()
        return as_grid(next(output for output in reversed(found) if output.ndim > 2))


def function_encoder(settings: EncoderSettings, params: Params) -> Encoder:
    build = _function(settings.backbone)
    if build.__module__.startswith("torchvision.models."):
        network = build(weights="DEFAULT" if settings.weights == "publisher" else None)
        classifier = _remove_classifier(network, settings)
        if settings.has_checkpoint:
            load_checkpoint(network, settings, [classifier])
        return TorchvisionEncoder(network)
    parameters = inspect.signature(build).parameters.values()
    takes_params = any(
        parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        for parameter in parameters
    )
    network = build(params) if takes_params else build()
    if not isinstance(network, nn.Module):
        raise InputError(
            f"{settings.backbone} must return a torch module, not {type(network).__name__}."
        )
    if settings.has_checkpoint:
        load_checkpoint(network, settings)
    return OwnEncoder(network)


def _function(name: str) -> Any:
    # A job runs in the workspace. Python searches there last, so no file there hides a library.
    if (workspace := str(Path.cwd())) not in sys.path:
        sys.path.append(workspace)
        importlib.invalidate_caches()
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"The backbone {name} cannot be imported: {error}. For build() in the workspace's "
            'models/net.py, write "models.net:build".'
        ) from error


def _remove_classifier(network: nn.Module, settings: EncoderSettings) -> str:
    """Returns the name of the layer that it takes off."""
    names = [name for name, part in network.named_modules() if isinstance(part, nn.Linear)]
    if not names:
        raise InputError(
            f"{settings.backbone} has no linear classifier. Wrap it in your own function."
        )
    network.set_submodule(names[-1], nn.Identity())
    return names[-1]
