"""Faster R-CNN on detectron2, as the paper's authors ran it. Its jobs need their own Python."""

from typing import Any

from surgboard import Method, hookimpl
from surgboard_baselines import detector_method

_MODEL = "surgboard_detectron2.model"
_INSTALL = (
    "Make its environment with `make .envs/detectron2`, and set python under its [methods] table."
)


@hookimpl
def surgboard_methods() -> list[Method]:
    shared: dict[str, Any] = {"requires": ["torch", "detectron2"], "install": _INSTALL}
    return [
        detector_method(
            "detectron2-frcnn",
            f"{_MODEL}:resnet50",
            description="Faster R-CNN, ResNet-50 FPN, on detectron2",
            pretraining=lambda params: {"publisher": "ImageNet-1K + COCO", "none": "none"}.get(
                params["weights"]
            ),
            needs_gpu=True,
            **shared,
        ),
        detector_method(
            "detectron2-frcnn-tiny",
            f"{_MODEL}:tiny",
            params={"width": 64, "epochs": 8},
            tiny=True,
            description="Tiny model: Faster R-CNN on detectron2",
            pretraining="none",
            opt_in=True,
            **shared,
        ),
    ]
