"""MViT from torchvision, with its attention run through the fused kernel."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import video as models
from torchvision.models.video.mvit import MSBlockConfig, MultiscaleAttention, MViT, Pool

from surgboard import Params
from surgboard_baselines.weights import load_weights, read_weights

Grid = tuple[int, int, int]


class Backbone(nn.Module):
    """Gives the class token for frame heads, and the mean of the other tokens for box heads."""

    def __init__(self, network: MViT) -> None:
        super().__init__()
        self.network, self.width = network, network.norm.normalized_shape[0]
        network.head = nn.Identity()
        for block in network.blocks:
            block.attn.__class__ = _FusedAttention
            if block.pool_skip:
                block.pool_skip.__class__ = _SkipPool

    def forward(self, clips: Tensor) -> tuple[Tensor, Tensor]:
        network = self.network
        patches = network.conv_proj(clips)
        tokens, grid = network.pos_encoding(patches.flatten(2).transpose(1, 2)), patches.shape[2:]
        for block in network.blocks:
            tokens, grid = block(tokens, tuple(grid))
        tokens = network.norm(tokens).float()
        return tokens[:, 0], tokens[:, 1:].mean(dim=1)

    def load_pretrained(self, source: str) -> None:
        state = read_weights(source, models.MViT_V1_B_Weights.KINETICS400_V1.url)
        load_weights(self.network, state, source, new=["head."])


class _FusedAttention(MultiscaleAttention):  # type: ignore[misc]
    """The same weights and result, without the attention matrix or any change of memory layout."""

    def forward(self, tokens: Tensor, grid: Grid) -> tuple[Tensor, Grid]:
        query, key, value = self.qkv(tokens).chunk(3, dim=-1)
        query, pooled_grid = self._heads(query, grid, self.pool_q)
        key, _ = self._heads(key, grid, self.pool_k)
        value, _ = self._heads(value, grid, self.pool_v)
        mixed = F.scaled_dot_product_attention(query, key, value)
        return self.project(mixed.transpose(1, 2).flatten(2)), pooled_grid

    def _heads(self, tokens: Tensor, grid: Grid, pool: Pool | None) -> tuple[Tensor, Grid]:
        """[batch, heads, tokens, width]. All heads share one depthwise filter."""
        if pool is None:
            return tokens.unflatten(-1, (self.num_heads, -1)).transpose(1, 2), grid
        filters, groups = pool.pool.weight.repeat(self.num_heads, 1, 1, 1, 1), tokens.shape[-1]
        volume = F.conv3d(
            _volume(tokens, grid), filters, None, pool.pool.stride, pool.pool.padding, 1, groups
        )
        pooled, grid = _with_class_token(tokens, volume)
        return pool.norm_act(pooled.unflatten(-1, (self.num_heads, -1))).transpose(1, 2), grid


class _SkipPool(Pool):  # type: ignore[misc]
    def forward(self, tokens: Tensor, grid: Grid) -> tuple[Tensor, Grid]:
        return _with_class_token(tokens, self.pool(_volume(tokens, grid)))


def _volume(tokens: Tensor, grid: Grid) -> Tensor:
    """[batch, channels, time, height, width], with channels last in memory as tokens have them."""
    return tokens[:, 1:].contiguous().unflatten(1, grid).permute(0, 4, 1, 2, 3)


def _with_class_token(tokens: Tensor, volume: Tensor) -> tuple[Tensor, Grid]:
    *_, time, height, width = volume.shape
    class_token, patches = tokens[:, :1], volume.flatten(2).transpose(1, 2)
    return torch.cat([class_token, patches], dim=1), (time, height, width)


def mvit_b(params: Params) -> Backbone:
    return Backbone(models.mvit_v1_b(stochastic_depth_prob=params["drop_path"]))


def tiny(params: Params) -> Backbone:
    blocks = [
        MSBlockConfig(1, 32, 64, [3, 3, 3], [3, 3, 3], [1, 2, 2], [1, 2, 2]),
        MSBlockConfig(2, 64, 64, [], [3, 3, 3], [], [1, 2, 2]),
    ]
    return Backbone(
        MViT(
            spatial_size=(params["side"],) * 2,
            temporal_size=16,
            block_setting=blocks,
            residual_pool=False,
            residual_with_cls_embed=False,
            rel_pos_embed=False,
            proj_after_attn=False,
            stochastic_depth_prob=params["drop_path"],
            patch_embed_kernel=(4, 8, 8),
            patch_embed_stride=(4, 8, 8),
            patch_embed_padding=(0, 0, 0),
        )
    )
