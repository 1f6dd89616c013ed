"""Frozen image features and a temporal model over the whole surgery, for phases and steps."""

import math

from surgboard import Method, hookimpl
from surgboard_baselines import FROZEN_BACKBONE, LOOP, backbone_pretraining
from surgboard_temporal import smoothing

_MODEL = "surgboard_temporal.convolution"
_RECIPE = {"epochs": 150, "batch": 1, "micro_batch": 1, "warmup_epochs": 5.0, "weight_decay": 0.01}


def _temporal(name: str, *, online: bool) -> Method:
    return Method(
        name=name,
        tasks=["phase", "step"],
        per_task=True,
        fit=f"{_MODEL}:fit",
        load=f"{_MODEL}:load",
        stages=f"{_MODEL}:stages",
        params=LOOP | FROZEN_BACKBONE | _RECIPE | {"online": online, "width": 64, "layers": 9},
        check_params={"max_steps": 2, "precision": "float32"},
        description=f"Dilated convolutions over the {'past' if online else 'whole surgery'}, "
        "on frozen features",
        pretraining=backbone_pretraining,
        lookahead=lambda params: 0 if params["online"] else math.inf,
        short_sides=lambda params: [params["side"]],
        requires=["torch", "timm"],
    )


@hookimpl
def surgboard_methods() -> list[Method]:
    return [
        _temporal("temporal-online", online=True),
        _temporal("temporal-offline", online=False),
        smoothing.METHOD,
    ]
