"""Registers the baselines, through the hook that any plugin uses. Imports no torch."""

from surgboard import Method, hookimpl
from surgboard_baselines import floors, paper, recipes
from surgboard_baselines.encoders.declarations import encoder_parts, frozen_method

_PROBE, _TUNING = "surgboard_baselines.encoders.probe", "surgboard_baselines.encoders.fine_tuning"
LINEAR_PROBE = frozen_method(
    "linear-probe",
    kinds=["multi-class", "multi-label", "masks"],
    fit=f"{_PROBE}:fit",
    load=f"{_PROBE}:Probe",
    stages=f"{_PROBE}:stages",
    params={"weight_decay": 0.01},
    check_params={"precision": "float32"},
    description="A linear classifier on a frozen image encoder",
    lookahead=0,
)
FINE_TUNE = Method(
    name="fine-tune",
    kinds=["multi-class", "multi-label"],
    per_task=True,
    fit=f"{_TUNING}:fit",
    load=f"{_TUNING}:load",
    stages=f"{_TUNING}:stages",
    params=recipes.FINE_TUNING,
    check_params={"max_steps": 2, "batch": 2, "precision": "float32"},
    description="An image encoder and a linear classifier, trained on single frames",
    lookahead=0,
    needs_gpu=True,
    **encoder_parts(),
)


@hookimpl
def surgboard_methods() -> list[Method]:
    return [*floors.METHODS, LINEAR_PROBE, FINE_TUNE, *paper.METHODS]
