"""The methods of the paper's Tables 2, 3 and 4, each at full size and tiny."""

from dataclasses import replace
from functools import partial
from typing import Any

from surgboard import Method, Params
from surgboard_baselines import recipes
from surgboard_baselines.declarations import (
    BOX_TASKS,
    INSTALL,
    LOOKAHEAD,
    TORCH_PACKAGES,
    detector_method,
    published,
    video_method,
    video_parts,
)

LINK = "https://arxiv.org/abs/2212.04582"
_MIXED = {"precision": "auto"}
"""These two detectors keep their coordinates in float32. A plugin's detector may not."""

LAST_EPOCH = "Keeps the last epoch. The authors keep the one that scores best on the test fold."
RESAMPLED = (
    "Training crops are resized from frames cached at short side 320, not from the originals."
)
ACCUMULATED = "Batch norm sees one micro-batch at a time, not the whole batch."
NO_ENDOVIS = (
    "Not pre-trained on EndoVis 2017 and 2018, as the authors' detectors are: set pretrain_on."
)
FLIP_ONLY = "The paper states no augmentation or schedule: flips only, and rate ÷ 10 at 80%."
KINETICS = "Starts from Kinetics-400: the CaDIS weights of the paper are not published."
TORCHVISION = "torchvision's Faster R-CNN. The authors used detectron2's."
WARM_UP = "The rate warms up over one epoch. The paper states no warm-up."
COCO = "Starts from COCO's weights. The paper states only pre-training on EndoVis."
TINY = "A tiny model with its own recipe, for demos and tests. It says nothing about the paper's."


def _methods(tiny: bool) -> list[Method]:
    def sized(name: str) -> str:
        return f"{name}-tiny" if tiny else name

    def built(detector: str) -> str:
        return f"surgboard_baselines.detectors.{detector}:{'tiny' if tiny else detector}"

    mvit = sized("tapir")
    video = partial(video_method, tiny=tiny, notes=[LAST_EPOCH, RESAMPLED, ACCUMULATED])
    tapir = partial(video, backbone=mvit, pretraining=published("Kinetics-400"))
    ablation = partial(tapir, tasks=BOX_TASKS, start_from=sized("tapir"))
    detector = partial(
        detector_method, tiny=tiny, version="2", pretraining=published("ImageNet-1K + COCO")
    )
    detr, rcnn = sized("deformable-detr"), sized("faster-rcnn")

    def full(params: dict[str, Any]) -> dict[str, Any]:
        return {} if tiny else params

    return [
        tapir(sized("tapir"), detector=detr, description="MViT-B with Deformable DETR's boxes"),
        video(
            sized("tapir-vst"),
            sized("tapir-vst"),
            detector=detr,
            params=full({"drop_path": 0.2}),
            pretraining=published("ImageNet-22K"),
            description="Video Swin-B with Deformable DETR's boxes",
        ),
        video(
            sized("slowfast"),
            sized("slowfast"),
            detector=rcnn,
            params={"head": "weighted-sum", "compile": False}  # pytorchvideo's blocks do not trace
            | full({"epochs": 30, "batch": 45, "micro_batch": 15, "lr": 0.0125, "drop_path": 0.0}),
            pretraining=published("Kinetics-400"),
            notes=[LAST_EPOCH, RESAMPLED, ACCUMULATED, KINETICS],
            requires=[*TORCH_PACKAGES, "pytorchvideo"],
            description="SlowFast R50 with Faster R-CNN's boxes",
        ),
        detector(
            detr,
            built("deformable_detr"),
            params={"width": 32, "epochs": 25} if tiny else recipes.DEFORMABLE_DETR | _MIXED,
            notes=partial(_detector_notes, []),
            requires=[*TORCH_PACKAGES, "transformers", "timm"],
            description="Deformable DETR, ResNet-50, with iterative box refinement",
        ),
        detector(
            rcnn,
            built("faster_rcnn"),
            params={"width": 64, "epochs": 8} if tiny else recipes.FASTER_RCNN | _MIXED,
            notes=partial(_detector_notes, [TORCHVISION, WARM_UP]),
            description="Faster R-CNN, ResNet-50 FPN",
        ),
        ablation(
            sized("tapir-frcnn"), detector=rcnn, description="TAPIR with Faster R-CNN's boxes"
        ),
        ablation(
            sized("tapir-no-box-features"),
            detector=detr,
            version="2",
            params={"head": "video-only"},
            description="TAPIR whose box heads see the clip alone",
        ),
        Method(
            name=sized("tapir-joint"),
            version="2",
            tasks=list(recipes.JOINT_WEIGHTS),
            params=(recipes.TINY_VIDEO if tiny else recipes.VIDEO | {"batch": 8})
            | recipes.BOX_HEAD
            | (recipes.TINY_BOX_HEAD if tiny else {})
            | {"detector": detr, "start_from": sized("tapir"), "dropout": 0.2},
            needs=lambda params: [
                (params["start_from"], "action"),
                (params["detector"], "instrument"),
            ],
            starts_from=lambda params: [(params["start_from"], "action")],
            pretraining="none",  # beyond that of the action model, which it inherits
            notes=[LAST_EPOCH, RESAMPLED, ACCUMULATED],
            description="All four tasks from one pass of MViT-B",
            **video_parts(mvit),
        ),
    ]


def _detector_notes(further: list[str], params: Params) -> list[str]:
    notes = [LAST_EPOCH, FLIP_ONLY, *further]
    if params["weights"] == "publisher":
        notes.append(COCO)
    if not params["pretrain_on"]:
        notes.append(NO_ENDOVIS)
    return notes


RELEASED = Method(
    name="tapir-released",
    version="2",
    tasks=list(recipes.JOINT_WEIGHTS),
    per_task=True,
    fit="surgboard_baselines.video.released:fit",
    stages="surgboard_baselines.video.released:stages",
    params={
        "checkpoints": "",
        "precision": "float32",
        "compile": False,
        "side": 224,
        "micro_batch": 8,
    },
    task_params={task: {"box_features": ""} for task in BOX_TASKS},
    description="The authors' released checkpoints, which were chosen on the test fold",
    link=LINK,
    pretraining=lambda params: (
        "Kinetics-400" + (" + EndoVis 2017 + EndoVis 2018" if "box_features" in params else "")
    ),
    lookahead=LOOKAHEAD,
    saw_test_data=True,
    notes=["The authors chose each of these checkpoints by its score on the test fold."],
    short_sides=[224],
    only_on=["psi-ava"],
    requires=TORCH_PACKAGES,
    install=INSTALL,
    obstacle=lambda params: (
        "set checkpoints and box_features under [methods.tapir-released] to the folders "
        "TAPIR_trained_models and def_DETR_box_ftrs of the authors' archive."
        if "" in (params["checkpoints"], params.get("box_features"))
        else None
    ),
)

METHODS = [
    *(replace(method, link=LINK, needs_gpu=True) for method in _methods(tiny=False)),
    RELEASED,
    *(
        replace(method, opt_in=True, notes=[TINY], description=f"Tiny model: {method.description}")
        for method in _methods(tiny=True)
    ),
]
