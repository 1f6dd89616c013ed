"""Deformable DETR from transformers. A box's feature is its query after the last decoder layer."""

import re
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models.detection.transform import GeneralizedRCNNTransform
from torchvision.ops import box_convert
from transformers import DeformableDetrConfig, DeformableDetrForObjectDetection

from surgboard import Params
from surgboard_baselines.training.precision import compute_in_float32, return_float32
from surgboard_baselines.weights import load_weights, read_weights, renamed

PUBLISHER = "hf:SenseTime/deformable-detr-with-box-refine"
_LOSS_WEIGHTS = {"loss_ce": 2.0, "loss_bbox": 5.0, "loss_giou": 2.0}
_EXACT_LAYERS = r"(_embed\.\d+|reference_points|sampling_offsets)$"
_PUBLISHED_NAMES = {
    r"backbone\.conv_encoder": "backbone",
    r"self_attn\.out_proj": "self_attn.o_proj",
    r"(layers\.\d+)\.(fc[12])": r"\1.mlp.\2",
    r"^model\.decoder\.bbox_embed": "bbox_embed",
}


class Detector(nn.Module):
    slow_parameters: str | None = "backbone|reference_points|sampling_offsets"

    def __init__(self, params: Params, classes: int, **design: Any) -> None:
        super().__init__()
        config = DeformableDetrConfig(
            id2label={label: str(label) for label in range(classes)},
            d_model=params["width"],
            with_box_refine=True,
            auxiliary_loss=True,
            class_cost=2,
            disable_custom_kernels=True,
            # Tying would give every decoder layer the first one's heads.
            tie_word_embeddings=False,
            **design,
        )
        self.network = DeformableDetrForObjectDetection(config)
        _start_heads(self.network)
        return_float32(*self.network.model.input_proj)  # reference points take their type
        named = self.network.named_modules()
        compute_in_float32(*(layer for name, layer in named if re.search(_EXACT_LAYERS, name)))
        if params["weights"] == "none":
            self.slow_parameters = "reference_points|sampling_offsets"
        self.detections = params["detections"]
        self.prepare = GeneralizedRCNNTransform(
            params["short_side"],
            10**6,
            [0.485, 0.456, 0.406],
            [0.229, 0.224, 0.225],
            size_divisible=1,
        )

    def forward(self, images: list[Tensor], targets: list[dict[str, Tensor]] | None = None) -> Any:
        batch, _ = self.prepare(images)
        inside = torch.zeros_like(batch.tensors[:, 0], dtype=torch.long)
        for mask, (height, width) in zip(inside, batch.image_sizes, strict=True):
            mask[:height, :width] = 1
        scales = [images[0].new_tensor([width, height] * 2) for height, width in batch.image_sizes]
        if targets is None:
            output = self.network(batch.tensors, inside)
            parts = zip(
                output.logits, output.pred_boxes, output.last_hidden_state, scales, strict=True
            )
            return [self._detections(*image) for image in parts]
        labels = [
            {
                "class_labels": target["labels"] - 1,
                "boxes": box_convert(target["boxes"] / scale, "xyxy", "cxcywh"),
            }
            for target, scale in zip(targets, scales, strict=True)
        ]
        losses = self.network(batch.tensors, inside, labels=labels).loss_dict
        kinds = {name: re.sub(r"_\d+$", "", name) for name in losses}
        return {
            name: _LOSS_WEIGHTS[kind] * losses[name]
            for name, kind in kinds.items()
            if kind in _LOSS_WEIGHTS
        }

    def _detections(
        self, logits: Tensor, boxes: Tensor, queries: Tensor, scale: Tensor
    ) -> dict[str, Tensor]:
        pair_scores = logits.float().sigmoid().flatten()  # one for each query and class
        scores, pairs = pair_scores.topk(min(self.detections, len(pair_scores)))
        query, label = pairs // logits.shape[1], pairs % logits.shape[1]
        corners = box_convert(boxes[query].float(), "cxcywh", "xyxy") * scale
        return {"boxes": corners, "scores": scores, "labels": label + 1, "features": queries[query]}

    def load_pretrained(self, source: str) -> None:
        state = renamed(read_weights(source, PUBLISHER), _PUBLISHED_NAMES)
        state = {
            key: tensor for key, tensor in state.items() if not key.endswith("num_batches_tracked")
        }
        load_weights(self.network, state, source, new=["class_embed.", "model.decoder.bbox_embed."])


def _start_heads(network: Any) -> None:
    # Untied, the decoder would refine boxes with copies that never get a gradient.
    network.model.decoder.bbox_embed = network.bbox_embed
    for layer in network.class_embed:
        nn.init.constant_(layer.bias, -4.6)
    for head in network.bbox_embed:
        for parameter in head.layers[-1].parameters():
            nn.init.zeros_(parameter)
    nn.init.constant_(network.bbox_embed[0].layers[-1].bias[2:], -2.0)


def deformable_detr(params: Params, classes: int) -> Detector:
    """With pretrained weights, the stem and first stage are frozen, as they were on COCO."""
    detector, pretrained = Detector(params, classes), params["weights"] != "none"
    resnet = detector.network.model.backbone.model
    for name, parameter in resnet.named_parameters():
        parameter.requires_grad_(not (pretrained and name.startswith(("conv1", "layer1"))))
    # timm sets each block's last batch norm to zero. Frozen at zero, the block could never learn.
    for name, buffer in resnet.named_buffers():
        if name.endswith("bn3.weight"):
            buffer.fill_(0.2)
    return detector


def tiny(params: Params, classes: int) -> Detector:
    """Its residual branches stay at zero. With frozen batch norm, a shallow net learns better."""
    backbone = {
        "model_type": "timm_backbone",
        "backbone": "test_resnet",
        "features_only": True,
        "use_pretrained_backbone": False,
        "out_indices": [2],
    }
    layers = {
        "encoder_layers": 1,
        "decoder_layers": 2,
        "encoder_ffn_dim": 64,
        "decoder_ffn_dim": 64,
    }
    heads = {"encoder_attention_heads": 4, "decoder_attention_heads": 4}
    return Detector(
        params,
        classes,
        backbone_config=backbone,
        num_feature_levels=1,
        num_queries=12,
        dropout=0.0,
        **layers,
        **heads,
    )
