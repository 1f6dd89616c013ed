"""Every method and dataset reader that a workspace can use, and the plugins that failed."""

import contextlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path

from surgboard.datasets.reader import DatasetReader
from surgboard.method import Method
from surgboard.plugins.loading import PluginRef, describe, imported


@dataclass
class Catalogue:
    methods: dict[str, Method] = field(default_factory=dict)
    readers: dict[str, DatasetReader] = field(default_factory=dict)
    owners: dict[tuple[str, str], PluginRef] = field(default_factory=dict)
    """By ("method" or "dataset", name)."""
    problems: list[str] = field(default_factory=list)

    def add(self, ref: PluginRef) -> None:
        try:
            # What a plugin prints while it loads must not end up in `--json` output.
            with contextlib.redirect_stdout(sys.stderr), imported(ref) as plugin:
                methods, readers = plugin.methods(), plugin.readers()
        except (Exception, SystemExit) as error:
            self.problems.append(f"The plugin {ref.label} failed to load: {describe(error)}")
            return
        self.methods |= {of.name: of for of in methods if self._claim("method", of.name, ref)}
        self.readers |= {of.name: of for of in readers if self._claim("dataset", of.name, ref)}

    def _claim(self, kind: str, name: str, ref: PluginRef) -> bool:
        if owner := self.owners.get((kind, name)):
            self.problems.append(
                f"The plugin {ref.label} names a {kind} {name}, as {owner.label} already does. "
                "Give it another name."
            )
            return False
        self.owners[kind, name] = ref
        return True


def load_catalogue(root: Path, listed: Sequence[str]) -> Catalogue:
    installed = {entry.value for entry in entry_points(group="surgboard")}
    refs = [PluginRef(module, module=module) for module in sorted(installed)]
    refs.sort(key=lambda ref: not ref.built_in)
    paths = {(root / Path(path).expanduser()).resolve(): path for path in listed}
    own = [PluginRef(label, path=str(path)) for path, label in paths.items()]
    # A plugin that is being worked on here stands in for its own installed copy.
    packages = {ref.package for ref in own}
    refs = [ref for ref in refs if ref.built_in or ref.package not in packages] + own
    catalogue = Catalogue()
    for ref in refs:
        catalogue.add(ref)
    return catalogue
