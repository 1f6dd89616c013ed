"""One attempt at a job: from its pending folder to a run folder, or to a recorded failure."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from surgboard.errors import InputError, JobFailed
from surgboard.files.atomic import flush, remove, replacing, write_bytes
from surgboard.jobs import ticket as files
from surgboard.jobs.devices import Device
from surgboard.jobs.freshness import Freshness
from surgboard.jobs.inputs import write_job
from surgboard.jobs.plan import Job
from surgboard.jobs.process import Stopped, Watch, read_outcome, run_worker
from surgboard.store import manifest as record
from surgboard.store.manifest import Cell, Manifest, Outcome, Progress

_STARTED = "started.json"


def attempt(job: Job, device: Device, watch: Watch) -> Manifest:
    """Returns the job's run, whose `error` says whether it failed. Its needs must have run."""
    folder = job.fit.workspace.store.pending / job.folder_name
    try:
        with _only_one(folder, watch):
            if finished := _finished_meanwhile(job):
                return finished
            _discard_if_outdated(job, folder)
            try:
                return _commit(job, folder, _outcome(job, folder, device, watch))
            except (JobFailed, InputError) as failure:
                return _record_failure(job, folder, str(failure))
    except OSError as error:  # above all a full disk, on which not even the failure can be kept
        return _manifest(job, {}, error=f"{error}.")


def is_running(folder: Path) -> bool:
    try:
        with FileLock(f"{folder}.lock", timeout=0):
            return False
    except Timeout:
        return True


@contextlib.contextmanager
def _only_one(folder: Path, watch: Watch) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{folder}.lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            watch.on_progress(Progress("waiting for another bench that runs this job", 0, 0))
            if watch.stop.is_set():
                raise Stopped from None
    try:
        with FileLock(files.worker_lock(folder)):
            pass  # the worker of a killed `bench` outlives it by a moment
        yield
    finally:
        lock.release()


def _needed_ids(job: Job) -> list[str]:
    return [needed.run.id for needed in job.needs.values() if needed.run]


def _sources_changed(job: Job, sources: dict[str, str]) -> bool:
    freshness = Freshness(job.fit.workspace, [])
    return bool(freshness.source_changes(job.fit.recipe.base, sources, _source_root(job)))


def _finished_meanwhile(job: Job) -> Manifest | None:
    store = job.fit.workspace.store
    ids = [id for id in store.run_ids() if job.key[:8] in id and id not in store.problems]
    for run in store.read_folders(ids):
        same = run.key == job.key and run.needs == _needed_ids(job)
        if same and not run.error and not _sources_changed(job, run.sources):
            return run
    return None


def _discard_if_outdated(job: Job, folder: Path) -> None:
    started, note = msgspec.json.encode([job.key, _needed_ids(job)]), folder / _STARTED
    if not note.exists() or note.read_bytes() != started or _sources_changed(job, _sources(folder)):
        note.unlink(missing_ok=True)  # first, so that a half-removed folder is never resumed
        remove(folder)
        write_bytes(note, started)


def _outcome(job: Job, folder: Path, device: Device, watch: Watch) -> Outcome:
    if (folder / files.OUTCOME).exists():  # an earlier `bench` ended just before its commit
        return read_outcome(folder)
    write_job(job, folder, device)
    return run_worker(job.fit.workspace, job.fit.variant, folder, device, watch)


def _commit(job: Job, folder: Path, outcome: Outcome) -> Manifest:
    versions = outcome.versions | {"surgboard": version("surgboard")}
    outcome = msgspec.structs.replace(outcome, versions=versions)
    manifest = _manifest(job, _sources(folder), outcome=outcome)
    remove(folder / files.INPUTS)
    record.write_manifest(folder, manifest)
    flush(folder)
    runs = job.fit.workspace.store.runs
    runs.mkdir(exist_ok=True)
    folder = folder.rename(runs / manifest.id)
    for name in (_STARTED, files.OUTCOME, files.FITTED, files.PROGRESS, files.SOURCES):
        remove(folder / name)
    return manifest


def _record_failure(job: Job, folder: Path, cause: str) -> Manifest:
    """The pending folder stays, so that the next attempt goes on from its checkpoint."""
    manifest = _manifest(job, _sources(folder), error=cause)
    with replacing(job.fit.workspace.store.runs / manifest.id) as draft:
        draft.mkdir()
        record.write_manifest(draft, manifest)
        if (folder / record.LOG).exists():
            shutil.copyfile(folder / record.LOG, draft / record.LOG)
    return manifest


def _sources(folder: Path) -> dict[str, str]:
    path = folder / files.SOURCES
    return msgspec.json.decode(path.read_bytes()) if path.exists() else {}


def _source_root(job: Job) -> str:
    plugin = job.fit.variant.plugin
    return "" if plugin.built_in else os.path.relpath(plugin.root(), job.fit.workspace.root)


def _manifest(
    job: Job, sources: dict[str, str], *, outcome: Outcome | None = None, error: str | None = None
) -> Manifest:
    fit = job.fit
    return Manifest(
        id=record.new_id(fit.variant.name, fit.dataset.name, job.fold.name, job.key[:8]),
        origin="run",
        created=record.now(),
        method=fit.variant.name,
        dataset=fit.dataset.name,
        seed=job.seed,
        cells=[Cell(job.fold.name, task) for task in fit.tasks],
        data=fit.data,
        facts=fit.facts,
        tuning=job.tuning,
        error=error,
        key=job.key,
        recipe=fit.recipe,
        needs=_needed_ids(job),
        sources=sources,
        source_root=_source_root(job),
        outcome=outcome or Outcome(),
    )
