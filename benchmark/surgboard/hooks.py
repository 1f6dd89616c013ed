"""The two hooks through which every method and dataset is registered."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from surgboard.datasets.reader import DatasetReader
    from surgboard.method import Method

hookspec = pluggy.HookspecMarker("surgboard")
hookimpl = pluggy.HookimplMarker("surgboard")


@hookspec
def surgboard_methods() -> "Sequence[Method]":  # type: ignore[empty-body]
    """The methods that this plugin adds."""


@hookspec
def surgboard_datasets() -> "Sequence[DatasetReader]":  # type: ignore[empty-body]
    """The kinds of dataset that this plugin can read."""
