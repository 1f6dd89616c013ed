"""Notes which of the user's source files are imported, with the digest of the bytes that ran."""

import hashlib
import os
import site
import sys
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

BUILT_IN = ("surgboard", "surgboard_baselines", "surgboard_leaderboard")
"""These go by their declared versions, so that upgrading surgboard makes no run stale."""


def source_digest(data: bytes) -> str:
    # A checkout with other line endings is the same program.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:20]


class _Loader(SourceFileLoader):
    """Ignores cached bytecode, which misses an edit of equal length within one second."""

    def __init__(self, name: str, path: str, recorder: "SourceRecorder") -> None:
        super().__init__(name, path)
        self.recorder = recorder

    def get_code(self, fullname: str) -> CodeType:
        data = self.get_data(self.path)
        self.recorder.note(fullname, self.path, data)
        return self.source_to_code(data, self.path)


class SourceRecorder(MetaPathFinder):
    """Records the plugin's own package, and any module that is not an installed library."""

    def __init__(self, root: Path, package: str) -> None:
        self.root, self.package = root, package
        self.digests: dict[str, str] = {}
        self.modules: set[str] = set()
        self.on_change: Callable[[], None] = lambda: None
        libraries = [os.path.dirname(os.__file__), *site.getsitepackages()]  # noqa: PTH120
        self.libraries = tuple(f"{path}/" for path in [*libraries, site.getusersitepackages()])

    def note(self, module: str, path: str, data: bytes) -> None:
        self.digests.setdefault(os.path.relpath(path, self.root), source_digest(data))
        self.modules.add(module)
        self.on_change()

    def loader(self, name: str, path: str) -> SourceFileLoader:
        return _Loader(name, path, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        others = (of for of in sys.meta_path if not isinstance(of, SourceRecorder))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if (
            spec
            and isinstance(spec.loader, SourceFileLoader)
            and self._is_users(name, spec.loader.path)
        ):
            spec.loader = self.loader(name, spec.loader.path)
        return spec

    def _is_users(self, name: str, path: str) -> bool:
        top = name.partition(".")[0]
        if top in BUILT_IN:
            return False
        installed = path.startswith(self.libraries) or "-packages/" in path
        # torch writes and imports modules of its own under a temporary folder.
        generated = top.startswith(("torch", "_remote_module", "triton"))
        return top == self.package or not (installed or generated)
