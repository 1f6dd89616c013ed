"""What can be checked of the GPU's code paths without one."""

import pkgutil

import numpy as np
import pytest
import torch
from torch import nn

from support import generated
from surgboard import ImageFiles, Run, Surgery, Task, Video
from surgboard_baselines import declarations, recipes, toolkit
from surgboard_baselines.detectors import deformable_detr, faster_rcnn
from surgboard_baselines.encoders.fine_tuning import Classifier
from surgboard_baselines.video import predictor
from surgboard_baselines.video.heads import BOX_HEADS, Recogniser

PHASE, ACTION = Task("phase", list("abc")), Task("action", list("abcd"))


def run_in(folder, params, device="cpu"):
    return Run(
        dataset="",
        fold="",
        tasks=[PHASE],
        seed=0,
        device=device,
        params=params,
        workdir=folder,
        _cache=folder,
    )


def on_meta(*shape):
    return torch.empty(*shape, device="meta")


def assert_all_get_gradients(model, outputs):
    """A tensor that a model made on the CPU would not mix with those on the meta device."""
    sum(output.float().sum() for output in outputs).backward()
    learning = {name: own for name, own in model.named_parameters() if own.requires_grad}
    assert learning and [name for name, own in learning.items() if own.grad is None] == []


@pytest.mark.parametrize(
    ("backbone", "head"), list(zip(["tapir", "tapir-vst", "slowfast"], BOX_HEADS, strict=True))
)
def test_a_full_size_video_model_goes_forward_and_back_on_another_device(backbone, head):
    params = recipes.VIDEO | recipes.BOX_HEAD | {"head": head}
    build = pkgutil.resolve_name(declarations.BACKBONES[backbone])
    model = Recogniser(build(params), [PHASE, ACTION], params, 256).to("meta").train()
    for_frames, for_boxes = model(on_meta(2, 3, 16, 224, 224))
    outputs = [model.heads["phase"](for_frames), model.heads["action"](for_boxes, on_meta(2, 256))]
    assert_all_get_gradients(model, outputs)


def test_detectors_and_encoders_go_forward_and_back_on_another_device(tmp_path):
    """Without the steps that choose among boxes, which need their values."""
    images = on_meta(2, 3, 256, 320)
    rcnn = faster_rcnn.faster_rcnn(recipes.FASTER_RCNN, 7).to("meta").train()
    scores, offsets = rcnn.rpn.head(list(rcnn.backbone(images).values()))
    final = rcnn.roi_heads.box_predictor(rcnn.roi_heads.box_head(on_meta(5, 256, 7, 7)))
    assert_all_get_gradients(rcnn, [*scores, *offsets, *final])

    detr = deformable_detr.deformable_detr(recipes.DEFORMABLE_DETR, 7).to("meta").eval()
    found = detr.network(images, on_meta(2, 256, 320).long())
    heads = zip(detr.network.class_embed, detr.network.bbox_embed, strict=True)
    outputs = [
        head(found.intermediate_hidden_states[:, at])
        for at, pair in enumerate(heads)
        for head in pair
    ]
    assert_all_get_gradients(detr, [found.logits, found.pred_boxes, *outputs])

    params = recipes.FINE_TUNING | {"backbone": "resnet18", "weights": "none", "side": 64}
    tuned = Classifier(run_in(tmp_path, params), loaded=False).to("meta").train()
    assert_all_get_gradients(tuned, [tuned(on_meta(2, 3, 64, 64))])


@pytest.mark.parametrize("module", [faster_rcnn, deformable_detr])
def test_in_bfloat16_corners_stay_exact_far_to_the_right(module):
    torch.manual_seed(0)
    params = recipes.TINY_DETECTOR | {"width": 32, "detections": 500, "short_side": 32}
    model, image = module.tiny(params, 2).eval(), torch.rand(3, 32, 4000)
    if module is faster_rcnn:  # untrained, its best few proposals may all lie on the left
        model.rpn._pre_nms_top_n["testing"] = model.rpn._post_nms_top_n["testing"] = 3000
    with torch.no_grad():
        exact = model([image])[0]["boxes"]
        with torch.autocast("cpu", torch.bfloat16):
            reduced = model([image])[0]["boxes"].float()
    right = reduced[reduced[:, 0] > 1024]
    assert len(right) > 3 and torch.cdist(right, exact, p=np.inf).min(dim=1).values.median() < 0.2


def test_a_batch_that_overflows_in_float16_is_done_again(tmp_path, capsys):
    def trained(precision):
        torch.manual_seed(0)
        model, inputs = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)), torch.randn(10, 4)
        inputs[3] *= 1e6
        (tmp_path / precision).mkdir()
        run = run_in(tmp_path / precision, recipes.LOOP | {"precision": precision, "batch": 5})
        toolkit.train(
            model,
            run,
            10,
            lambda rows, _: inputs[rows],
            lambda x: (model(x).float() - 1).square().mean(),
        )
        return model[1]

    half, whole = trained("float16"), trained("float32")
    assert half.num_batches_tracked == whole.num_batches_tracked == 20
    assert half.running_var.isfinite().all() and half.running_var.max() > 1e9
    assert capsys.readouterr().out.count("done again in float32") == 10


def test_prediction_compiles_once_and_a_failure_to_compile_is_told(tmp_path, monkeypatch, capsys):
    graphs = []

    def failing_compiler(graph, inputs):
        graphs.append(graph)
        raise RuntimeError("no gcc")

    generated.write_frames(tmp_path, ["frames"], 23)
    frames, numbers = ImageFiles.in_folder(tmp_path / "frames"), np.arange(23)
    footage = Surgery(
        name="v", numbers=numbers, times=numbers / 1, labels={}, frames=frames
    ).footage
    video, params = (
        Video(footage, {"phase": numbers}, tmp_path),
        recipes.TINY_VIDEO | {"micro_batch": 2},
    )
    backbone = nn.Sequential(nn.Conv3d(3, 4, 3), nn.AdaptiveAvgPool3d(1), nn.Flatten())
    model, run = Recogniser(backbone, [PHASE], params, 0), run_in(tmp_path, params)
    plain = predictor.Predictor(model, run, None).predict(video, PHASE)

    monkeypatch.setattr(
        torch._dynamo,
        "lookup_backend",
        lambda name: failing_compiler if name == "inductor" else name,
    )
    monkeypatch.setattr(predictor, "_compiles", lambda run: True)
    np.testing.assert_allclose(
        predictor.Predictor(model, run, None).predict(video, PHASE), plain, atol=1e-6
    )
    assert len(graphs) == 1 and "Warning: The model cannot be compiled" in capsys.readouterr().err
