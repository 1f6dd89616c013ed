"""SlowFast from pytorchvideo, with α = 8: the slow path sees 2 of the 16 frames."""

from typing import Any

from pytorchvideo.models import slowfast
from torch import Tensor, nn

from surgboard import Params
from surgboard_baselines.weights import load_weights, read_weights

PUBLISHER = "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/SLOWFAST_8x8_R50.pyth"
ALPHA = 8


class Backbone(nn.Module):
    def __init__(self, blocks_per_stage: int | None = None, **design: Any) -> None:
        super().__init__()
        self.network = slowfast.create_slowfast(
            slowfast_fusion_conv_stride=(ALPHA, 1, 1),
            head=None,
            head_pool=nn.AdaptiveAvgPool3d,
            **design,
        )
        for stage in self.network.blocks[1:-1]:
            for path in stage.multipathway_blocks:
                path.res_blocks = path.res_blocks[:blocks_per_stage]

    def forward(self, clips: Tensor) -> Tensor:
        # Frames 0 and 8 are where the fusion convolutions are centred, and 8 is the keyframe.
        return self.network([clips[:, :, ::ALPHA], clips]).flatten(1)

    def load_pretrained(self, source: str) -> None:
        load_weights(self.network, read_weights(source, PUBLISHER), source, new=["blocks.6."])


def slowfast_r50(params: Params) -> Backbone:
    return Backbone()


def tiny(params: Params) -> Backbone:
    return Backbone(
        blocks_per_stage=1,
        stem_dim_outs=(4, 2),
        slowfast_channel_reduction_ratio=(2,),
        stem_conv_kernel_sizes=((1, 4, 4), (3, 4, 4)),
        stem_conv_strides=((1, 4, 4), (1, 4, 4)),
    )
