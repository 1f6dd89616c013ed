"""`bench new`: a plugin that works as it is, listed in `bench.toml`."""

import importlib.util
import keyword
import os
import re
from importlib.resources import files
from pathlib import Path
from string import Template

import tomlkit

from surgboard.commands.setup.start import edit_settings, start_workspace
from surgboard.errors import InputError, look_up
from surgboard.files.atomic import write_bytes
from surgboard.planning.workspace import Workspace

KINDS = ("method", "backbone", "detector", "dataset")


def new_plugin(workspace: Workspace, name: str, kind: str, *, package: bool = False) -> list[Path]:
    look_up(kind, dict.fromkeys(KINDS), "kind of plugin")
    module = name.replace("-", "_").lower()
    _refuse_name(workspace, name, module)
    listed = f"{name}/{module}" if package else f"{module}.py"
    wanted = {f"{listed}/__init__.py" if package else listed: f"{kind}.py"}
    if package:
        wanted |= {
            f"{name}/pyproject.toml": "pyproject.toml",
            f"{name}/tests/test_{module}.py": "test.py",
        }
    paths = {workspace.root / path: template for path, template in wanted.items()}
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} exists already. Choose another name.")
    started = (
        start_workspace(workspace.root) if not (workspace.root / "bench.toml").exists() else []
    )
    for path, template in paths.items():
        text = (files("surgboard.commands.kit") / "templates" / f"{template}.txt").read_text(
            "utf-8"
        )
        write_bytes(path, Template(text).substitute(name=name, module=module).encode())

    def register(document: tomlkit.TOMLDocument) -> None:
        document.setdefault("plugins", []).append(listed)
        if kind == "dataset":
            document.setdefault("datasets", tomlkit.table(is_super_table=True))[name] = (
                tomlkit.table()
            )

    edit_settings(workspace.root, register)
    return [*started, *paths]


def list_plugin(workspace: Workspace, path: Path) -> None:
    """Adds it to `plugins` in `bench.toml`."""
    if not path.exists():
        raise InputError(f"{path} does not exist. A plugin is a .py file or a package folder.")
    if path.resolve() not in [workspace.path(own).resolve() for own in workspace.settings.plugins]:
        listed = os.path.relpath(path.resolve(), workspace.root)
        edit_settings(
            workspace.root, lambda document: document.setdefault("plugins", []).append(listed)
        )


def _refuse_name(workspace: Workspace, name: str, module: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,59}", name):
        raise InputError(
            f"{name!r} cannot name a file: use letters, digits, - and _, from a letter on."
        )
    names = [*workspace.method_names(), *workspace.catalogue.readers, *workspace.settings.datasets]
    if name in names or keyword.iskeyword(module) or importlib.util.find_spec(module):
        raise InputError(
            f"The name {name} is in use, by a method, a dataset or Python. Choose another."
        )
