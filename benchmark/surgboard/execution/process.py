"""Starting a job's process, watching it, and making sure that none of it is left."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from surgboard.errors import JobFailed
from surgboard.execution.devices import Device
from surgboard.execution.ticket import ERROR, OUTCOME, PROGRESS
from surgboard.methods.progress import Progress
from surgboard.methods.variants import Variant
from surgboard.planning.obstacles import python_of
from surgboard.planning.workspace import Workspace
from surgboard.records.manifest import LOG, Outcome

ALLOCATOR = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(2**30))
"""Has glibc keep large blocks for reuse. Otherwise a model on the CPU spends a sixth of its time
on page faults."""


class Stopped(Exception):
    """The user interrupted the command."""


@dataclass(frozen=True)
class Watch:
    stop: threading.Event = field(default_factory=threading.Event)
    on_progress: Callable[[Progress], None] = lambda progress: None
    in_this_process: bool = False


def run_worker(
    workspace: Workspace, variant: Variant, folder: Path, device: Device, watch: Watch
) -> Outcome:
    """Works through the ticket in `folder`."""
    (folder / ERROR).unlink(missing_ok=True)
    if watch.in_this_process:
        from surgboard.execution.work import work

        with contextlib.chdir(workspace.root), _environment(device):
            work(folder)
    else:
        python = python_of(workspace, variant) or sys.executable
        status = _wait_for(python, workspace.root, folder, device, watch)
        if not (folder / OUTCOME).exists():
            raise JobFailed(_cause(folder, status))
    return read_outcome(folder)


@contextlib.contextmanager
def _environment(device: Device) -> Iterator[None]:
    """CUDA reads which GPU it may use when it is first called, which is inside the job."""
    before = {name: os.environ.get(name) for name in device.environment}
    os.environ.update(device.environment)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def read_outcome(folder: Path) -> Outcome:
    return msgspec.json.decode((folder / OUTCOME).read_bytes(), type=Outcome)


def read_progress(folder: Path) -> Progress | None:
    try:
        return msgspec.json.decode((folder / PROGRESS).read_bytes(), type=Progress)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _wait_for(python: str, root: Path, folder: Path, device: Device, watch: Watch) -> int:
    # -P keeps the workspace off the import path, where a user's random.py would shadow Python's.
    command = [python, "-P", "-u", "-m", "surgboard.execution.worker", str(folder)]
    with (
        (folder / LOG).open("ab") as log,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=root,
            env={**ALLOCATOR, **os.environ, **device.environment},
            start_new_session=True,
        ) as process,
    ):
        try:
            while not watch.stop.is_set():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(timeout=0.1)
                if progress := read_progress(folder):
                    watch.on_progress(progress)
                if process.returncode is not None:
                    return process.returncode
            raise Stopped
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # with any loader workers that it started


def _cause(folder: Path, status: int) -> str:
    if (folder / ERROR).exists() and (said := (folder / ERROR).read_text(encoding="utf-8")):
        return said
    if status == -signal.SIGKILL:
        return "it was killed (SIGKILL), perhaps because memory ran out."
    if status < 0:
        return f"it crashed: {signal.strsignal(-status)}."
    with (folder / LOG).open("rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - 300))
        last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    return f"it ended with status {status} before it had finished. {last}".strip()
