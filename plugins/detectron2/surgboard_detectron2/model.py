"""detectron2's model behind the torchvision-style interface that surgboard trains."""

from typing import Any

import torch
from detectron2 import model_zoo
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, Backbone, build_model
from detectron2.structures import Boxes, Instances
from detectron2.utils.events import EventStorage
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation

from surgboard import Params
from surgboard_baselines.toolkit import fetch_weights, load_weights, read_weights
from surgboard_detectron2.zoo_files import read_zoo_file

CONFIG = "COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml"


class Detector(nn.Module):
    def __init__(self, params: Params, classes: int, settings: dict[str, Any]) -> None:
        super().__init__()
        config = model_zoo.get_config(CONFIG)
        shared = {
            "MODEL.DEVICE": "cpu",
            "MODEL.ROI_HEADS.NUM_CLASSES": classes,
            "MODEL.ROI_BOX_HEAD.FC_DIM": params["width"],
            "TEST.DETECTIONS_PER_IMAGE": params["detections"],
        }
        config.merge_from_list([part for pair in (shared | settings).items() for part in pair])
        self.network = build_model(config)

    def forward(self, images: list[Tensor], targets: list[dict[str, Tensor]] | None = None) -> Any:
        inputs: list[dict[str, Any]] = [{"image": 255 * image.flip(0)} for image in images]  # BGR
        if targets is None:
            return self._detect(inputs)
        for given, target in zip(inputs, targets, strict=True):
            truth = {"gt_boxes": Boxes(target["boxes"]), "gt_classes": target["labels"] - 1}
            given["instances"] = Instances(tuple(given["image"].shape[1:]), **truth)
        with EventStorage():
            return self.network(inputs)

    def _detect(self, inputs: list[dict[str, Any]]) -> list[dict[str, Tensor]]:
        network, heads = self.network, self.network.roi_heads
        batch = network.preprocess_image(inputs)
        maps = network.backbone(batch.tensor)
        found, _ = heads(batch, maps, network.proposal_generator(batch, maps)[0])
        pooled = heads.box_pooler(
            [maps[name] for name in heads.box_in_features],
            [instances.pred_boxes for instances in found],
        )
        features = heads.box_head(pooled).split([len(instances) for instances in found])
        return [
            {
                "boxes": instances.pred_boxes.tensor,
                "scores": instances.scores,
                "labels": instances.pred_classes + 1,
                "features": rows,
            }
            for instances, rows in zip(found, features, strict=True)
        ]

    def load_pretrained(self, source: str) -> None:
        source = model_zoo.get_checkpoint_url(CONFIG) if source == "publisher" else source
        if source.endswith(".pkl"):
            state = {
                key: torch.tensor(array)
                for key, array in read_zoo_file(fetch_weights(source)).items()
            }
        else:
            state = read_weights(source)
        fresh = ["roi_heads.box_predictor.", "proposal_generator.anchor_generator.", "pixel_"]
        load_weights(self.network, state, source, new=fresh)


def resnet50(params: Params, classes: int) -> Detector:
    from_scratch = {
        "MODEL.RESNETS.NORM": "BN",
        "MODEL.BACKBONE.FREEZE_AT": 0,
        "MODEL.PIXEL_STD": [57.4] * 3,
    }
    return Detector(params, classes, from_scratch if params["weights"] == "none" else {})


@BACKBONE_REGISTRY.register()
class SurgboardTinyBackbone(Backbone):  # type: ignore[misc]
    def __init__(self, config: Any, shape: ShapeSpec) -> None:
        super().__init__()
        layers = [Conv2dNormActivation(width, 32, stride=2) for width in (3, 32, 32)]
        self.layers = nn.Sequential(*layers, Conv2dNormActivation(32, 32))

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return {"map": self.layers(images)}

    def output_shape(self) -> dict[str, ShapeSpec]:
        return {"map": ShapeSpec(channels=32, stride=8)}


def tiny(params: Params, classes: int) -> Detector:
    settings = {
        "MODEL.BACKBONE.NAME": SurgboardTinyBackbone.__name__,
        "MODEL.ANCHOR_GENERATOR.SIZES": [[16, 24, 36]],
        "MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS": [[1.0]],
        "MODEL.ROI_BOX_HEAD.POOLER_RESOLUTION": 3,
        "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE": 24,
        **{f"MODEL.{part}.IN_FEATURES": ["map"] for part in ("RPN", "ROI_HEADS")},
        **{f"MODEL.RPN.POST_NMS_TOPK_{mode}": 24 for mode in ("TRAIN", "TEST")},
    }
    return Detector(params, classes, settings)
