"""Faster R-CNN from torchvision. A box's feature is what the box head makes of it."""

from typing import Any

from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.feature_extraction import create_feature_extractor
from torchvision.ops import Conv2dNormActivation, FrozenBatchNorm2d, MultiScaleRoIAlign

from surgboard import Params
from surgboard_baselines.training.precision import compute_in_float32, return_float32
from surgboard_baselines.weights import load_weights, read_weights


class Detector(detection.FasterRCNN):  # type: ignore[misc]
    def __init__(
        self, backbone: Any, params: Params, classes: int, pooled: int = 7, **design: Any
    ) -> None:
        super().__init__(
            backbone,
            box_head=TwoMLPHead(backbone.out_channels * pooled**2, params["width"]),
            box_predictor=FastRCNNPredictor(params["width"], classes + 1),
            box_detections_per_img=params["detections"],
            # Frames arrive at their size, so torchvision's own resizing must do nothing.
            min_size=params["short_side"],
            max_size=10**6,
            **design,
        )
        return_float32(self.backbone)  # anchors and boxes take the type of its maps
        rpn = self.rpn.head
        compute_in_float32(rpn.cls_logits, rpn.bbox_pred, self.roi_heads.box_predictor)

    def forward(self, images: list[Tensor], targets: Any = None) -> Any:
        if self.training:
            return super().forward(images, targets)
        batch, _ = self.transform(images)
        maps, heads = self.backbone(batch.tensors), self.roi_heads
        found, _ = heads(maps, self.rpn(batch, maps)[0], batch.image_sizes)
        boxes = [image["boxes"] for image in found]
        features = heads.box_head(heads.box_roi_pool(maps, boxes, batch.image_sizes))
        by_image = features.split([len(image_boxes) for image_boxes in boxes])
        return [image | {"features": rows} for image, rows in zip(found, by_image, strict=True)]

    def load_pretrained(self, source: str) -> None:
        state = read_weights(source, detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.url)
        load_weights(self, state, source, new=["roi_heads.box_predictor."])


def faster_rcnn(params: Params, classes: int) -> Detector:
    """With pretrained weights, batch norm and the first stage are frozen, as on COCO."""
    pretrained = params["weights"] != "none"
    backbone = resnet_fpn_backbone(
        backbone_name="resnet50",
        weights=None,
        # COCO's weights were made with no epsilon.
        norm_layer=(lambda width: FrozenBatchNorm2d(width, eps=0.0))
        if pretrained
        else nn.BatchNorm2d,
        trainable_layers=3 if pretrained else 5,
    )
    return Detector(backbone, params, classes)


def tiny(params: Params, classes: int) -> Detector:
    layers = [Conv2dNormActivation(*pair, stride=2) for pair in ((3, 16), (16, 32), (32, 32))]
    body = nn.Sequential(*layers, Conv2dNormActivation(32, 32))
    backbone = create_feature_extractor(body, {"3": "0"})
    backbone.out_channels = 32
    return Detector(
        backbone,
        params,
        classes,
        pooled=3,
        rpn_anchor_generator=AnchorGenerator(((16, 24, 36),), ((1.0,),)),
        box_roi_pool=MultiScaleRoIAlign(["0"], output_size=3, sampling_ratio=1),
        rpn_pre_nms_top_n_train=64,
        rpn_pre_nms_top_n_test=64,
        rpn_post_nms_top_n_train=24,
        rpn_post_nms_top_n_test=24,
        box_batch_size_per_image=24,
    )
