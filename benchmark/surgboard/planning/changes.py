"""Which inputs of a run differ from those that its method has now, in words."""

import os
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from surgboard.data.dataset import fingerprint_parts
from surgboard.methods.tracking.journal import HAND_WRITTEN_SUFFIXES
from surgboard.methods.tracking.meaning import content_of, meaning_in, parsed_bytes, training_code
from surgboard.methods.tracking.names import Roots
from surgboard.methods.tracking.reads import Read
from surgboard.planning.recipes import FRAME_CONTENTS, Fit, files_root
from surgboard.planning.workspace import Workspace
from surgboard.records.evaluation import on_same_surgeries
from surgboard.records.manifest import JOINT_PARTS, Manifest, Recipe, Voucher

HELD_OUT_CHANGED = "the held-out surgeries changed"


class Sources:
    """The user's files as they are now. Each is read once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.content = cache(partial(content_of, memory=workspace.cache / "digests"))
        self.meaning = cache(meaning_in)
        self._root = cache(self._plugin_root)
        self._find = cache(self._first_that_exists)

    def path(self, run: Manifest, name: str) -> Path | None:
        """Where one of a run's files lies now, if it is on this machine."""
        return self._find(_base(run), run.source_root, run.ran_in, name)

    def read(self, path: Path) -> Read:
        return Read(self.content(path), parsed_bytes(path), for_training=True)

    def changes(self, run: Manifest) -> list[str]:
        found = []
        for name, content in run.sources.items():
            path = self.path(run, name)
            if path is None:
                if self._should_be_here(run, name):
                    found.append(f"{self._shown(run, name)} was removed")
            elif self.content(path) != content:
                meaning = run.meanings.get(name)
                if meaning is None or self.meaning(path) != meaning:
                    found.append(f"{self._shown(run, name)} changed")
        return found

    def trains_alike(self, run: Manifest) -> bool:
        """Whether all that the run's model follows from is unchanged. Its `predict` may differ."""
        for name, was in (run.training or {}).items():
            path = self.path(run, name)
            if path is None:
                if self._should_be_here(run, name):
                    return False
            elif was not in (self.content(path), self.meaning(path)):
                data = parsed_bytes(path)
                if data is None or training_code(name, data) != was:
                    return False
        return run.training is not None

    def _should_be_here(self, run: Manifest, name: str) -> bool:
        """Weights get deleted, and a merged run's files stay behind, and neither is a change."""
        root = self._root(_base(run))
        if root is None or name.startswith(".."):
            return False
        ran_here = run.ran_in == root
        return name.endswith(".py") or (ran_here and name.endswith(HAND_WRITTEN_SUFFIXES))

    def _first_that_exists(self, base: str, former: str, ran_in: str, name: str) -> Path | None:
        roots = [self._root(base), str(self.workspace.root / former)]
        if name.startswith(".."):
            roots.append(ran_in)
        paths = (Roots(root, str(self.workspace.root)).path(name) for root in roots if root)
        return next(filter(os.path.isfile, paths), None)

    def _shown(self, run: Manifest, name: str) -> str:
        workspace = self.workspace.root
        root = self._root(_base(run)) or str(workspace / run.source_root)
        path = self.path(run, name) or Roots(root, str(workspace)).path(name)
        if path.is_relative_to(workspace):
            return str(path.relative_to(workspace))
        return str(path) if name.startswith("..") else name

    def _plugin_root(self, base: str) -> str | None:
        plugin = self.workspace.catalogue.owners.get(("method", base))
        return str(files_root(self.workspace, plugin)) if plugin else None


def _base(run: Manifest) -> str:
    return run.recipe.base if run.recipe else ""


def fit_changes(run: Manifest, fit: Fit, renamed: Mapping[str, str] | None = None) -> list[str]:
    """The changes to a run's data and recipe. `renamed` gives the new names of needed rows."""
    assert run.recipe is not None
    found = data_changes(run.data, fit.data_for(run))
    if not found and not on_same_surgeries(run, fit.dataset):
        found.append(HELD_OUT_CHANGED)
    found += recipe_changes(run.recipe, fit.recipe, renamed)
    # Only what its parameters named when it began counts, and only if it is here.
    for label, content in run.recipe.files.items():
        if fit.recipe.files.get(label, content) == content:
            continue
        if label not in run.meanings or fit.meanings.get(label) != run.meanings[label]:
            found.append(f"the file for {label} changed")
    return found


def changes_between(
    run: Manifest, other: Manifest, renamed: Mapping[str, str] | None = None
) -> list[str]:
    """Where two runs of one method read different things."""
    assert run.recipe is not None and other.recipe is not None
    # Each may have read the labels of other tasks, and those count only where both have.
    unread = {
        part
        for task in set(other.tasks_read) - set(run.tasks_read)
        for part in fingerprint_parts(task)
    }
    data = {part: value for part, value in other.data.items() if part not in unread}
    if run.dataset_tasks and other.dataset_tasks:
        data = {part: value for part, value in data.items() if part not in JOINT_PARTS}
    found = data_changes(run.data, data) + recipe_changes(run.recipe, other.recipe, renamed)
    for prefix, own, others in [
        ("the file for ", run.recipe.files, other.recipe.files),
        ("", run.sources, other.sources),
    ]:
        for name, content in own.items():
            same_meaning = name in run.meanings and run.meanings[name] == other.meanings.get(name)
            if others.get(name, content) != content and not same_meaning:
                found.append(f"{prefix}{name} changed")
    return found


def data_changes(was: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    changed = [part for part, value in now.items() if was.get(part) != value]
    coarse = [part for part in changed if not part.startswith(FRAME_CONTENTS)]
    # Format 1 has no digest of every frame, so there it cannot be compared.
    changed = coarse or [part for part in changed if part in was]
    found = [f"the {part} changed" for part in changed if part.startswith("pre-training")]
    # The dataset's own parts are such as "labels (phase)" and "labels (step)".
    own = [part.partition(" (") for part in changed if not part.startswith("pre-training")]
    if names := " and ".join(dict.fromkeys(name for name, _, _ in own)):
        owners = ", ".join(dict.fromkeys(rest[:-1] for _, _, rest in own if rest))
        found.append(f"the dataset's {names} changed" + (f" ({owners})" if owners else ""))
    return found


def recipe_changes(was: Recipe, now: Recipe, renamed: Mapping[str, str] | None = None) -> list[str]:
    """How two recipes differ, apart from the content of the files that parameters name."""
    if was.base != now.base:
        return [f"its base changed from {was.base} to {now.base}"]
    if renamed:
        was, now = _with_present_names(was, renamed), _with_present_names(now, renamed)
    before, after = was.set_params, now.set_params
    changes = [
        f"{key} changed from {before.get(key, 'unset')!r} to {after.get(key, 'unset')!r}"
        for key in {**before, **after}
        if before.get(key) != after.get(key)
    ]
    if was.regime != now.regime:
        usual = "trained as usual"
        changes.append(f"it was {was.regime or usual}, and is now {now.regime or usual}")
    if was.version != now.version:
        changes.append(f"its version changed from {was.version} to {now.version}")
    if was.needs != now.needs:
        changes.append("the fits that it needs changed")
    return changes


def _with_present_names(recipe: Recipe, renamed: Mapping[str, str]) -> Recipe:
    def present(value: object) -> object:
        if isinstance(value, list):
            return list(map(present, value))
        return renamed.get(value, value) if isinstance(value, str) else value

    params = {key: present(value) for key, value in recipe.params.items()}
    needs = [(renamed.get(row, row), task) for row, task in recipe.needs]
    return replace(recipe, params=params, needs=needs)


def as_vouched(run: Manifest, voucher: Voucher) -> Manifest:
    """The run, as if it had been made from the inputs for which the user vouched."""
    return replace(
        run,
        recipe=voucher.recipe,
        data=voucher.data,
        sources=voucher.sources,
        meanings=voucher.meanings,
    )


def as_last_vouched(run: Manifest) -> Manifest:
    return as_vouched(run, run.amendments.vouchers[-1]) if run.amendments.vouchers else run
