"""The three hooks through which every method, dataset and kind of task is registered."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from surgboard.data.reader import DatasetReader
    from surgboard.methods.method import Method
    from surgboard.tasks.kind import TaskKind

hookspec = pluggy.HookspecMarker("surgboard")
hookimpl = pluggy.HookimplMarker("surgboard")
"""The decorator for a plugin's hooks. A hook is a function that takes no arguments and returns a
list. A plugin needs at least one of these three:

- `surgboard_methods()` returns the `Method`s that it adds.
- `surgboard_datasets()` returns a `DatasetReader` for each kind of dataset that it can read.
- `surgboard_task_kinds()` returns an instance of each `TaskKind` that it adds.
"""


@hookspec
def surgboard_methods() -> "Sequence[Method]":  # type: ignore[empty-body]
    """The methods that this plugin adds."""


@hookspec
def surgboard_datasets() -> "Sequence[DatasetReader]":  # type: ignore[empty-body]
    """The kinds of dataset that this plugin can read."""


@hookspec
def surgboard_task_kinds() -> "Sequence[TaskKind]":  # type: ignore[empty-body]
    """The kinds of task that this plugin adds."""
