"""Registers the baselines, through the hook that any plugin uses. Imports no torch."""

from surgboard import Method, hookimpl
from surgboard_baselines import floors, paper, recipes
from surgboard_baselines.declarations import INSTALL, backbone_pretraining

LINEAR_PROBE = Method(
    name="linear-probe",
    tasks=["phase", "step"],
    fit="surgboard_baselines.probe:fit",
    load="surgboard_baselines.probe:Probe",
    stages="surgboard_baselines.probe:stages",
    params=recipes.FROZEN_BACKBONE | {"weight_decay": 0.01},
    check_params={"precision": "float32"},
    description="A linear classifier on a frozen image backbone",
    pretraining=backbone_pretraining,
    lookahead=0,
    short_sides=lambda params: [params["side"]],
    requires=["torch", "timm"],
    install=INSTALL,
)


@hookimpl
def surgboard_methods() -> list[Method]:
    return [*floors.METHODS, LINEAR_PROBE, *paper.METHODS]
