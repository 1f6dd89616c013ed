"""From a head on an encoder's features to a whole method. Imports no torch."""

import pkgutil
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from surgboard import Method, Params, Run, Stage
from surgboard_baselines.declarations import INSTALL
from surgboard_baselines.recipes import FROZEN_BACKBONE

_SOURCES: dict[str, Any] = {"features": None, "encoder": None}
"""In place of a backbone: a folder of feature files, or the row that fine-tuned one."""
_PRETRAINING = {
    r".*\.lvd142m|hf:facebook/dinov2-(small|base|large|giant)": "LVD-142M",
    r".*\.(a\d|tv2?|ra\d?|ms|fb|augreg)_in1k|hf:microsoft/resnet-\d+": "ImageNet-1K",
    r".*\.(a\d|tv2?|ra\d?|ms|fb|augreg)_in21k(_ft_in1k)?|hf:google/vit-[\w-]+": "ImageNet-21K",
    r".*\.(a\d|tv2?|ra\d?|ms|fb|augreg)_in22k(_ft_in1k)?": "ImageNet-22K",
}


def frozen_method(
    name: str,
    *,
    params: Params | None = None,
    stages: Callable[[Run], Sequence[Stage]] | str | None = None,
    **declared: Any,
) -> Method:
    """Declares a method whose model is a head on the features of a frozen image encoder.

    Your `fit` gets the features from `frozen_features`. The user chooses where they come from, with
    one of three parameters: `backbone` (see `FROZEN_BACKBONE`), `features` (a folder of feature
    files) or `encoder` (the name of a `fine-tune` row).

    - `params`: the head's own parameters, and other defaults for those of `FROZEN_BACKBONE`.
    - `stages`: a function `stages(run)`, or its "module:function", that lists what is measured for
      the cost. Put `frozen_stage(run)` first. With feature files, no cost is measured.
    - `declared`: any other field of `Method`. Give at least `fit`, and `tasks` or `kinds`.
    """
    defaults: dict[str, Any] = {
        "feature_files": lambda params: params["features"],
        "needs": _fine_tuning,
        "starts_from": _fine_tuning,
        "pretraining": _frozen_pretraining,
        "obstacle": _obstacle,
    }
    return Method(
        name=name,
        params=FROZEN_BACKBONE | _SOURCES | dict(params or {}),
        stages=partial(_stages, stages) if stages else None,
        **(encoder_parts() | defaults | declared),
    )


def encoder_parts() -> dict[str, Any]:
    """What every method that builds an encoder declares."""
    return {
        "pretraining": backbone_pretraining,
        "obstacle": _faulty_setting,
        "short_sides": lambda params: [params["side"]],
        "requires": ["torch", "timm"],
        "install": INSTALL,
    }


def backbone_pretraining(params: Params) -> str | None:
    """The data that an encoder was pre-trained on, such as "ImageNet-1K". Use it as `pretraining`.

    It reads the parameters `backbone` and `weights`. For random weights it returns "none". For a
    checkpoint, or a backbone whose name it does not know, it returns None: "undisclosed".
    """
    if params["weights"] != "publisher":
        return "none" if params["weights"] == "none" else None
    known = (data for name, data in _PRETRAINING.items() if re.fullmatch(name, params["backbone"]))
    return next(known, None)


def _frozen_pretraining(params: Params) -> str | None:
    """Feature files and fine-tuned encoders state their pre-training, which the row inherits."""
    return "none" if params["features"] or params["encoder"] else backbone_pretraining(params)


def _fine_tuning(params: Params) -> list[tuple[str, str]]:
    return [(str(params["encoder"]), "*")] if params["encoder"] else []


def _stages(stages: Callable[[Run], Sequence[Stage]] | str, run: Run) -> Sequence[Stage]:
    if run.params["features"]:
        return []  # the encoder's cost is unknown, and the head alone would look too cheap
    return (pkgutil.resolve_name(stages) if isinstance(stages, str) else stages)(run)


def _obstacle(params: Params) -> str | None:
    """A setting that would have no effect is refused, since the row would seem to have it."""
    sources = [key for key in _SOURCES if params[key]]
    changed = [key for key, usual in FROZEN_BACKBONE.items() if params[key] != usual]
    changed = [key for key in changed if key != "precision"]
    if len(sources) > 1:
        return "give either features or encoder, not both."
    if sources == ["features"] and changed:
        return f"features take the place of a backbone, so {changed[0]} means nothing. Remove it."
    if sources and changed:
        return (
            f"the encoder comes from {params['encoder']}, so set {changed[0]} on that row, as in "
            f"encoder=fine-tune[{changed[0]}=…]."
        )
    return _faulty_setting(params)


def _faulty_setting(params: Params) -> str | None:
    if not isinstance(params["side"], int) or params["side"] < 1:
        return f"side is {params['side']}. Give a whole number of pixels, such as 224."
    for key in ("weights_key", "weights_prefix"):
        if params[key] is not None and not isinstance(params[key], str):
            return f"{key} is {params[key]!r}, expected text."
        if params[key] and params["weights"] in ("publisher", "none"):
            return f"{key} is for a checkpoint. Name one in weights."
    for key in ("pixel_mean", "pixel_deviation"):
        if params[key] is not None and not _is_rgb(params[key], is_divisor=key != "pixel_mean"):
            return (
                f"{key} is {params[key]!r}. Give three numbers for pixels from 0 to 1, such as "
                "[0.5, 0.5, 0.5]."
            )
    return None


def _is_rgb(values: Any, *, is_divisor: bool) -> bool:
    if not isinstance(values, list | tuple) or len(values) != 3:
        return False
    in_range = all(isinstance(value, int | float) and 0 <= value <= 1 for value in values)
    return in_range and not (is_divisor and 0 in values)
