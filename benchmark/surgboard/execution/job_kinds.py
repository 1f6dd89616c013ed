"""The kinds of task inside a job."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from surgboard.errors import look_up
from surgboard.methods.plugins.loading import PluginRef, imported
from surgboard.tasks.kind import TaskKind
from surgboard.tasks.task import Task


class JobKinds:
    """Loaded before the job's journal begins, so that fixing a metric makes no run stale."""

    def __init__(self, owners: Mapping[str, PluginRef]) -> None:
        self._kinds: dict[str, TaskKind] = {}
        self._files: dict[str, list[str]] = {}
        for name, owner in owners.items():
            with imported(owner) as plugin:
                kinds = {kind.name: kind for kind in plugin.kinds()}
                self._kinds[name] = look_up(name, kinds, "kind of task")
                self._files[name] = plugin.files

    def for_job(self, task: Task) -> Task:
        return task.with_rules(self._kinds[task.scored_as])

    def for_method(self, task: Task) -> Task:
        """If the method uses the kind, as to stop early, the kind's code is among its inputs."""

        @cache
        def note_files() -> None:
            for file in self._files[task.scored_as]:
                Path(file).read_bytes()  # the journal sees this

        return task.with_rules(self._kinds[task.scored_as], note_files)
