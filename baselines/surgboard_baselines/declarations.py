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
"""A clip ends this many seconds after its keyframe."""
BOX_TASKS = ("instrument", "action")
TORCH_PACKAGES = ["torch", "torchvision", "safetensors"]
BACKBONES = {
    "tapir": "surgboard_baselines.video.mvit:mvit_b",
    "tapir-tiny": "surgboard_baselines.video.mvit:tiny",
    "tapir-vst": "surgboard_baselines.video.swin:swin_b",
    "tapir-vst-tiny": "surgboard_baselines.video.swin:tiny",
    "slowfast": "surgboard_baselines.video.slowfast:slowfast_r50",
    "slowfast-tiny": "surgboard_baselines.video.slowfast:tiny",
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
    """Declares a method that trains your video model with TAPIR's heads and training recipe.

    It trains one model for each of `tasks`. A clip has 16 frames, one a second, from 8 s before
    its keyframe to 7 s after it. So the method's lookahead is 7 s.

    - `backbone`: a function `backbone(params)` that returns a torch module, or its
      "module:function", or one of "tapir", "tapir-vst" and "slowfast". The module maps normalised
      clips `[batch, 3, 16, side, side]` to features `[batch, width]`. It may return a pair of
      those: one for phases and steps, and one for boxes. If it has a method
      `load_pretrained(source)`, that is called with the parameter `weights`, unless this is "none".
    - `detector`: the method whose boxes are classified for the tasks "instrument" and "action".
    - `start_from`: the method from whose "step" model those two tasks start. By default it is
      this method.
    - `params`: parameters of your own, and changes to the recipe for every task.
    - `task_params`: the same for single tasks, by task name. These win over `params`.
    - `tiny`: use a short recipe on 32×32 crops, for tests, in place of the paper's.
    - `declared`: any other field of `Method`, such as `pretraining` or `description`.
    """
    given = dict(params or {})
    for_boxes = recipes.BOX_HEAD | (recipes.TINY_BOX_HEAD if tiny else {})
    for_boxes |= {"detector": detector, "start_from": start_from or name}
    by_task = {}
    for task in tasks:
        table = dict(for_boxes if task in BOX_TASKS else {})
        table |= (recipes.TINY_TASKS if tiny else recipes.TAPIR_TASKS).get(task, {})
        by_task[task] = table | {key: given[key] for key in table.keys() & given.keys()}
        by_task[task] |= (task_params or {}).get(task, {})
    needs: dict[str, Any] = {
        "needs": _box_head_needs,
        "starts_from": lambda params: _box_head_needs(params)[:1],
    }
    shared = {key: value for key, value in given.items() if key not in recipes.BOX_HEAD}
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
    """Declares a method that trains your detector on the task "instrument".

    `detector(params, classes)` gets the number of classes and returns a torch module. You may also
    give its "module:function". The module is called as torchvision's detectors are:

    - It takes a list of RGB images `[3, height, width]`, with values from 0 to 1. Their shorter
      side is the parameter `short_side`.
    - In training it also takes a dict for each image, with `boxes` `[boxes, 4]` (x1, y1, x2, y2 in
      that image's pixels) and `labels` `[boxes]` (from 1). It returns a dict of losses, which
      are added up.
    - In prediction it returns a dict for each image, with `boxes`, `scores` and `labels`. It may
      add `features` `[boxes, width]`, for the box heads of a `video_method`.

    `params` adds to or changes the recipe, which is Faster R-CNN's. With `tiny`, it is a short
    recipe on small images, for tests. `declared` is any other field of `Method`.
    """
    defaults: dict[str, Any] = {
        "lookahead": 0,
        "shares_predictions": True,
        "pretrain_on": lambda params: params["pretrain_on"],
        "short_sides": lambda params: [params["short_side"]],
    }
    return Method(
        name=name,
        tasks=["instrument"],
        params=(recipes.TINY_DETECTOR if tiny else recipes.FASTER_RCNN) | dict(params or {}),
        **(_parts(_DETECTOR, detector) | defaults | declared),
    )


def published(data: str) -> Callable[[Params], str | None]:
    """A method's `pretraining`: `data` with the publisher's weights, and unknown with a file."""
    return lambda params: {"publisher": data, "none": "none"}.get(params["weights"])


def training_side(side: int) -> int:
    """The largest short side that augmentation draws: 320 for crops of 224."""
    return side * 320 // 224


def _parts(module: str, builder: Builder) -> dict[str, Any]:
    return {
        **{part: partial(_call, f"{module}:{part}", builder) for part in ("fit", "load", "stages")},
        "requires": TORCH_PACKAGES,
        "install": INSTALL,
        "check_params": _QUICK,
    }


def _call(function: str, builder: Builder, *arguments: Any) -> Any:
    """Imports `function` and `builder` only now, so that declaring a method imports no torch."""
    if isinstance(builder, str):
        builder = pkgutil.resolve_name(BACKBONES.get(builder, builder))
    return pkgutil.resolve_name(function)(builder, *arguments)


def _box_head_needs(params: Params) -> list[tuple[str, str]]:
    if "detector" not in params:
        return []
    return [(params["start_from"], "step"), (params["detector"], "instrument")]


def _short_sides(params: Params) -> list[int]:
    if params.get("augment", False):
        return [params["side"], training_side(params["side"])]
    return [params["side"]]
