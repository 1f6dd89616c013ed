"""From a video backbone or a detector to a whole method."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from surgboard import Method, Params
from surgboard_baselines import recipes

Builder = Callable[..., Any] | str
"""A function that returns a torch module, or its "module:function"."""

INSTALL = 'Install them with: pip install ".[baselines]" in the surgboard checkout.'
LOOKAHEAD = 7.0
BACKBONES = {
    f"{name}{size}": f"surgboard_baselines.video.{module}:{'tiny' if size else function}"
    for name, module, function in [
        ("tapir", "mvit", "mvit_b"),
        ("tapir-vst", "swin", "swin_b"),
        ("slowfast", "slowfast", "slowfast_r50"),
    ]
    for size in ("", "-tiny")
}
"""The video model of each baseline, which a plugin can ask for by that name."""
_QUICK = {"max_steps": 2, "batch": 2, "threshold": 0.0, "precision": "float32", "pretrain_on": []}
_VIDEO = "surgboard_baselines.video.fitting"
_DETECTOR = "surgboard_baselines.detectors.fitting"


def video_method(
    name: str,
    backbone: Builder,
    *,
    detector: str = "deformable-detr",
    start_from: str | None = None,
    tasks: Sequence[str] = ("phase", "step", "instrument", "action"),
    params: Params | None = None,
    task_params: Mapping[str, Params] | None = None,
    tiny: bool = False,
    **declared: Any,
) -> Method:
    """TAPIR's heads and recipe around `backbone(params)`, which maps clips to features.

    Box heads start from the step model of `start_from`, by default the method's own. `params`
    override the recipe for every task. `declared` goes to `Method`.
    """
    own = dict(params or {})
    for_boxes = recipes.BOX_HEAD | (recipes.TINY_BOX_HEAD if tiny else {})
    for_boxes |= {"detector": detector, "start_from": start_from or name}
    by_task = {}
    for task in tasks:
        table = dict(for_boxes if task in ("instrument", "action") else {})
        table |= (recipes.TINY_TASKS if tiny else recipes.TAPIR_TASKS).get(task, {})
        by_task[task] = table | {key: own[key] for key in table.keys() & own.keys()}
        by_task[task] |= (task_params or {}).get(task, {})
    needs: dict[str, Any] = {
        "needs": _box_head_needs,
        "starts_from": lambda params: _box_head_needs(params)[:1],
    }
    shared = {key: value for key, value in own.items() if key not in recipes.BOX_HEAD}
    return Method(
        name=name,
        tasks=tasks,
        params=(recipes.TINY_VIDEO if tiny else recipes.VIDEO) | shared,
        task_params=by_task,
        per_task=True,
        **(video_parts(backbone) | needs | declared),
    )


def video_parts(backbone: Builder) -> dict[str, Any]:
    """What every method that reads clips declares."""
    return _parts(_VIDEO, backbone) | {"lookahead": LOOKAHEAD, "short_sides": _short_sides}


def detector_method(
    name: str,
    detector: Builder,
    *,
    params: Params | None = None,
    tiny: bool = False,
    **declared: Any,
) -> Method:
    """The shared training loop around `detector(params, classes)`, a torchvision-style detector."""
    own: dict[str, Any] = {
        "lookahead": 0,
        "shares_predictions": True,
        "pretrain_on": lambda params: params["pretrain_on"],
        "short_sides": lambda params: [params["short_side"]],
    }
    return Method(
        name=name,
        tasks=["instrument"],
        params=(recipes.TINY_DETECTOR if tiny else recipes.FASTER_RCNN) | dict(params or {}),
        **(_parts(_DETECTOR, detector) | own | declared),
    )


def published(data: str) -> Callable[[Params], str | None]:
    """The pre-training of a model whose publisher's weights can be swapped for others."""
    return lambda params: {"publisher": data, "none": "none"}.get(params["weights"])


def training_side(side: int) -> int:
    """The largest short side that augmentation draws: 320 for crops of 224."""
    return side * 320 // 224


def _parts(module: str, builder: Builder) -> dict[str, Any]:
    return {
        **{part: partial(_call, f"{module}:{part}", builder) for part in ("fit", "load", "stages")},
        "requires": ["torch", "torchvision", "safetensors"],
        "install": INSTALL,
        "check_params": _QUICK,
    }


def _call(function: str, builder: Builder, *arguments: Any) -> Any:
    build = (
        pkgutil.resolve_name(BACKBONES.get(builder, builder))
        if isinstance(builder, str)
        else builder
    )
    return pkgutil.resolve_name(function)(build, *arguments)


def _box_head_needs(params: Params) -> list[tuple[str, str]]:
    if "detector" not in params:
        return []
    return [(params["start_from"], "step"), (params["detector"], "instrument")]


def _short_sides(params: Params) -> list[int]:
    if params.get("augment", False):
        return [params["side"], training_side(params["side"])]
    return [params["side"]]
