"""An image encoder's features, and a temporal model over the whole surgery."""

import math
from dataclasses import replace

from surgboard import Method, hookimpl
from surgboard_baselines import FROZEN_BACKBONE, LOOP, frozen_method
from surgboard_temporal import smoothing

_MODEL = "surgboard_temporal.convolution"
_RECIPE = {"epochs": 150, "batch": 1, "micro_batch": 1, "warmup_epochs": 5.0, "weight_decay": 0.01}
_NETWORK = {"width": 64, "layers": 9, "stages": 1}


def _temporal(name: str, *, online: bool) -> Method:
    return frozen_method(
        name,
        kinds=["multi-class", "multi-label"],
        per_task=True,
        fit=f"{_MODEL}:fit",
        load=f"{_MODEL}:Recogniser",
        stages=f"{_MODEL}:stages",
        params=LOOP | FROZEN_BACKBONE | _RECIPE | _NETWORK | {"online": online},
        check_params={"max_steps": 2, "precision": "float32"},
        description=f"Dilated convolutions over the {'past' if online else 'whole surgery'}, "
        "on frozen features",
        lookahead=lambda params: 0 if params["online"] else math.inf,
    )


def _tecno() -> Method:
    online = _temporal("tecno", online=True)
    return replace(
        online,
        params={**online.params, "encoder": "fine-tune", "stages": 2},
        description="TeCNO's recipe: a fine-tuned encoder, then two stages of causal convolutions",
        link="https://github.com/tobiascz/TeCNO",
        notes=[
            "This is TeCNO's design, trained with surgboard's own schedules and widths. The "
            "encoder learns one task, where the authors' also learns the tools. Classes are not "
            "weighted. The last epoch is kept."
        ],
        needs_gpu=True,
    )


@hookimpl
def surgboard_methods() -> list[Method]:
    return [
        _temporal("temporal-online", online=True),
        _temporal("temporal-offline", online=False),
        _tecno(),
        smoothing.METHOD,
    ]
