"""Writes down the user's files that a job opens or starts, through Python's audit hooks.

Every Python that the job starts loads this file too (see `startup/`). Such a Python may be old
and may lack surgboard, so this file uses only the standard library.

A journal is a folder. `events.jsonl` has one line for each event, which all processes append to.
`copies/` holds code and settings as they were read, so that an edit during the job is noticed.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shlex
import shutil
import site
import sys
import tempfile
import threading
from collections.abc import Iterator, MutableMapping, Sequence
from pathlib import Path
from typing import Any

PLACES, EVENTS, COPIES = "places.json", "events.jsonl", "copies"
VARIABLE = "SURGBOARD_JOURNAL"
LARGE = 8 * 2**20
"""Bytes. A larger file is noted by its size and time, and its digest is taken later."""
PARSED_SUFFIXES = (".py", ".json", ".toml", ".yaml", ".yml")
HAND_WRITTEN_SUFFIXES = (*PARSED_SUFFIXES, ".cfg", ".ini", ".sh")

_SYSTEM = (
    *("/bin", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/nix", "/proc", "/sbin", "/snap"),
    *("/sys", "/usr", "/run/user", "/var/cache", "/var/lib", "/var/log", "/var/run"),
    *("/Library", "/System", "/opt/homebrew", "/private/etc"),
    *("/cvmfs", "/opt/conda", "/opt/cuda", "/opt/nvidia", "/opt/rocm", "/opt/slurm"),
)
_CACHE_VARIABLES = (
    *("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TORCH_HOME", "TORCH_EXTENSIONS_DIR"),
    *("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"),
)
_FOREIGN_FOLDERS = {"site-packages", "dist-packages", "__pycache__", ".git", ".cache"}


def text_digest(data: bytes) -> str:
    # A checkout with other line endings is the same program. This file cannot import `digests`.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:20]


def size_and_time(stat: os.stat_result) -> str:
    return f"{stat.st_size} bytes at {stat.st_mtime_ns}"


def in_foreign_folder(parts: Sequence[str]) -> bool:
    """Whether a path leads through a folder that some tool keeps for itself."""
    return any(
        part in _FOREIGN_FOLDERS or part.endswith((".dist-info", ".egg-info")) for part in parts
    )


class Places:
    """Tells the user's files from all others, by where they lie. The nearest folder decides."""

    def __init__(self, own: Sequence[str], foreign: Sequence[str] = ()) -> None:
        libraries = [sys.prefix, sys.base_prefix, str(Path(os.__file__).parent)]
        libraries.append(site.getusersitepackages())
        caches = [os.environ[name] for name in _CACHE_VARIABLES if os.environ.get(name)]
        self.is_own = dict.fromkeys(_spellings([*_SYSTEM, *libraries, *caches, *foreign]), False)
        self.is_own.update(dict.fromkeys(_spellings(own), True))
        # Programs keep their settings and caches in hidden folders of the home folder.
        home = os.path.expanduser("~")  # noqa: PTH111  (pathlib raises where there is no home)
        self.foreign_prefixes = (f"{home}/.", f"{tempfile.gettempdir()}/torchinductor_")

    def belongs_to_user(self, path: str) -> bool:
        folder, below = path, []
        while folder not in self.is_own and folder:
            folder, _, name = folder.rpartition("/")
            below.append(name)
        if in_foreign_folder(below):
            return False
        return self.is_own[folder] if folder else not path.startswith(self.foreign_prefixes)


def _spellings(paths: Sequence[str]) -> list[str]:
    return [spell(path) for path in paths for spell in (os.path.abspath, os.path.realpath)]


def append(folder: Path, kind: str, subject: str = "", content: str = "") -> None:
    with (folder / EVENTS).open("ab", buffering=0) as events:
        # The line break comes first, so that a line cut short by a kill spoils no other.
        events.write(b"\n" + json.dumps([kind, subject, content]).encode())


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.places = Places(*json.loads((folder / PLACES).read_bytes()))
        self.began = (folder / PLACES).stat().st_mtime_ns
        self.seen: set[tuple[str, str]] = set()
        self.started_a_program = False
        self.active = True
        self.thread = threading.local()

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _HANDLERS or not self.active or getattr(self.thread, "busy", False):
            return
        self.thread.busy = True  # the journal's own files are not the job's
        try:
            self.thread.importing = _called_by_import()
            _HANDLERS[event](self, *arguments)
        finally:
            self.thread.busy = False

    def opened(self, file: Any, mode: Any, flags: int) -> None:
        if isinstance(file, int):
            return
        path = _absolute(file)
        if self.thread.importing and path.endswith(".pyc") and "/__pycache__/" in path:
            if self._is_users(path.partition("/__pycache__/")[0]):
                # Python then reads the source, which cached bytecode may be older than.
                raise FileNotFoundError(path)
            return
        if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self.note("write", path)
            return
        self.read(path, "import" if self.thread.importing else "read")
        if flags & os.O_RDWR:
            self.note("update", path)

    def read(self, path: str, kind: str = "read") -> None:
        if path.startswith(f"{self.folder.parent}/") and "\0" not in path:
            path = os.path.realpath(path)  # the job may have linked a file into its own folder
        if (kind, path) in self.seen or not self._is_users(path):
            return
        try:
            stat = Path(path).stat()
            if not Path(path).is_file():
                return
            data = Path(path).read_bytes() if stat.st_size <= LARGE else None
        except (OSError, ValueError):
            return  # the job's own call is about to fail in the same way
        if kind == "read" and self._written_unseen(path, stat):
            self.note("write", path)
        content = size_and_time(stat) if data is None else text_digest(data)
        if data is not None and path.endswith(PARSED_SUFFIXES):
            (self.folder / COPIES / content).write_bytes(data)
        self.note(kind, path, content)

    def _written_unseen(self, path: str, stat: os.stat_result) -> bool:
        """Compiled code and other programs write without an event, which shows in a file's time."""
        if min(stat.st_mtime_ns, stat.st_ctime_ns) <= self.began:
            return False
        # Otherwise it is likelier that the user edited it while the job ran.
        return self.started_a_program or not path.endswith(HAND_WRITTEN_SUFFIXES)

    def note(self, kind: str, path: str, content: str = "") -> None:
        if (kind, path) not in self.seen and self._is_users(path):
            self.seen.add((kind, path))
            append(self.folder, kind, path, content)

    def started(self, program: Any, arguments: Any, folder: Any = None, *_: Any) -> None:
        """Notes the program, and each of its arguments that is a file."""
        if isinstance(arguments, (str, bytes, os.PathLike)):
            arguments = [arguments]
        words = [os.fsdecode(program)]
        for argument in map(os.fsdecode, arguments):
            words += [argument, argument.partition("=")[2], *_shell_words(argument)]
        for word in [*words, shutil.which(words[0]) or ""]:
            path = _absolute(Path(os.fsdecode(folder or "."), word))
            if word and "\0" not in word and not _is_in_an_environment(path):
                # An argument may as well be the program's output. That shows when the job ends.
                is_program = path.endswith((".py", ".sh")) or word == words[0]
                self.read(path, "read" if is_program else "argument")
        self.started_a_program = True

    def _is_users(self, path: str) -> bool:
        belongs = self.places.belongs_to_user
        return "\0" not in path and belongs(path) and belongs(os.path.realpath(path))


def _called_by_import() -> bool:
    frame = sys._getframe(1).f_back
    return bool(frame) and frame.f_code.co_filename.startswith("<frozen importlib")  # type: ignore[union-attr]


def _absolute(file: Any) -> str:
    return os.path.abspath(os.fsdecode(file))  # noqa: PTH100  (links stay as they are named)


def _shell_words(command: str) -> list[str]:
    """The words of a shell command, also as they are named after a `cd` in it."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words, folder, previous = [], "", ""
    with contextlib.suppress(ValueError):  # it has an open quote, so it is no command
        for word in lexer:
            if previous == "cd":
                folder = str(Path(folder, word))
            words.append(str(Path(folder, word.rpartition("=")[2])))
            previous = word
    return words


def _is_in_an_environment(program: str) -> bool:
    environment = Path(program).parent.parent
    marks = (environment / "pyvenv.cfg", environment / "conda-meta")
    return Path(program).parent.name == "bin" and any(map(os.path.exists, marks))


def _connected(journal: Journal, database: Any) -> None:
    journal.opened(database, None, os.O_RDWR)


def _loaded_library(journal: Journal, name: Any) -> None:
    if name:
        journal.read(_absolute(name))


def _made(journal: Journal, path: Any, *_: Any) -> None:
    journal.note("mkdir", _absolute(path))


def _renamed(journal: Journal, source: Any, target: Any, *_: Any) -> None:
    journal.note("write", _absolute(target))


def _opened_a_process(
    journal: Journal, program: Any, arguments: Any, folder: Any, environment: Any
) -> None:
    journal.started(program, arguments, folder)
    # The job may have set PYTHONPATH anew, and the Python that it starts must still keep a journal.
    environment = os.environ if environment is None else environment
    if isinstance(environment, MutableMapping) and b"PYTHONPATH" not in list(environment):
        _pass_on(journal.folder, environment)


def _pass_on(folder: Path, environment: MutableMapping[str, str]) -> None:
    startup, others = str(Path(__file__).with_name("startup")), environment.get("PYTHONPATH")
    environment[VARIABLE] = str(folder)
    if not others or not str(others).startswith(startup):
        environment["PYTHONPATH"] = f"{startup}{os.pathsep}{others}" if others else startup


def _spawned(journal: Journal, program: Any, arguments: Any, _: Any) -> None:
    journal.started(program, arguments)


_HANDLERS: dict[str, Any] = {
    "open": Journal.opened,
    "sqlite3.connect": _connected,
    "ctypes.dlopen": _loaded_library,
    "os.mkdir": _made,
    "os.rename": _renamed,
    "subprocess.Popen": _opened_a_process,
    "os.exec": _spawned,
    "os.posix_spawn": _spawned,
    "os.system": lambda journal, command: journal.started("sh", command),
}


def listen(folder: Path) -> Journal:
    journal = Journal(folder)
    sys.addaudithook(journal.on_event)
    return journal


@contextlib.contextmanager
def recording(folder: Path, own: Sequence[str], foreign: Sequence[str]) -> Iterator[None]:
    """Keeps a journal of this process, and of the Pythons that it starts."""
    (folder / COPIES).mkdir(parents=True, exist_ok=True)
    (folder / PLACES).write_text(json.dumps([own, foreign]))
    before = {name: os.environ.get(name) for name in (VARIABLE, "PYTHONPATH")}
    _pass_on(folder, os.environ)
    journal = listen(folder)
    try:
        yield
    finally:
        journal.active = False  # an audit hook cannot be removed
        append(folder, "ended")
        for name, value in before.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value
