"""Video Swin from torchvision, started from an image model."""

import re

from torch import Tensor, nn
from torchvision.models.video.swin_transformer import SwinTransformer3d

from surgboard import Params
from surgboard_baselines.weights import load_weights, read_weights, renamed

PUBLISHER = "hf:timm/swin_base_patch4_window7_224.ms_in22k"


class Backbone(SwinTransformer3d):  # type: ignore[misc]
    """It has no class token, so every head takes the mean of all tokens."""

    def __init__(self, **design: object) -> None:
        super().__init__(**design)
        self.head, self.width = nn.Identity(), self.num_features

    def load_pretrained(self, source: str) -> None:
        """Loads an image model, so that a clip of equal frames gives that model's output."""
        state = read_weights(source, PUBLISHER)
        # Microsoft's files merge patches at a stage's end, and timm's at the start of the next.
        shift = 1 if "layers.0.downsample.norm.weight" in state else -1
        rules = {r"mlp\.fc1": "mlp.0", r"mlp\.fc2": "mlp.3"}
        for stage in range(4):
            rules[rf"^layers\.{stage}\.blocks"] = f"features.{2 * stage}"
            rules[rf"^layers\.{stage}\.downsample"] = f"features.{2 * stage + shift}"
        needed = self.state_dict()
        inflated = {
            key: _inflate(key, tensor, needed.get(key, tensor))
            for key, tensor in renamed(state, rules).items()
            if not re.search("attn_mask|relative_position_index", key)
        }
        indices = [key for key in needed if key.endswith("relative_position_index")]
        load_weights(self, inflated, source, new=["head.", *indices])


def _inflate(key: str, flat: Tensor, needed: Tensor) -> Tensor:
    if key == "patch_embed.proj.weight" and flat.ndim == 4:
        return flat.unsqueeze(2).repeat(1, 1, needed.shape[2], 1, 1) / needed.shape[2]
    if key.endswith("relative_position_bias_table"):
        return flat.repeat(len(needed) // len(flat), 1)
    return flat


def swin_b(params: Params) -> Backbone:
    return Backbone(
        patch_size=[4, 4, 4],
        embed_dim=128,
        depths=[2, 2, 18, 2],
        num_heads=[4, 8, 16, 32],
        window_size=[8, 7, 7],
        stochastic_depth_prob=params["drop_path"],
    )


def tiny(params: Params) -> Backbone:
    return Backbone(
        patch_size=[4, 8, 8],
        embed_dim=32,
        depths=[2, 1],
        num_heads=[2, 4],
        window_size=[4, 2, 2],
        stochastic_depth_prob=params["drop_path"],
    )
