"""Registers the baselines, through the hook that any plugin uses. Imports no torch."""

from surgboard import Method, hookimpl
from surgboard_baselines import floors


@hookimpl
def surgboard_methods() -> list[Method]:
    return [*floors.METHODS]
