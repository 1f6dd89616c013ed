"""One attempt at a job: from its pending folder to a run folder, or to a recorded failure."""

import contextlib
import shutil
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec.structs import replace

from surgboard.errors import InputError, JobFailed
from surgboard.execution import drafts, unfinished
from surgboard.execution import ticket as files
from surgboard.execution.devices import Device
from surgboard.execution.holes import keep_scored_keyframes
from surgboard.execution.inputs import write_job
from surgboard.execution.process import Stopped, Watch, read_outcome, run_worker
from surgboard.execution.resuming import Resumer, new_manifest
from surgboard.files.atomic import flush, remove, replacing
from surgboard.methods.progress import Progress
from surgboard.planning.plan import Job
from surgboard.records.manifest import LOG, WORKDIR, Manifest, Outcome, write_manifest

_MOST_SAVED = 5000
SCAFFOLDING = (
    files.OUTCOME,
    files.FITTED,
    files.PROGRESS,
    files.JOURNAL,
    files.ERROR,
    drafts.DRAFT,
    unfinished.FORMAT_1_NOTE,
    unfinished.FORMAT_1_SOURCES,
)
"""What a job's folder holds only until it becomes a run folder."""


def attempt(job: Job, device: Device, watch: Watch) -> Manifest:
    """Returns the job's run, whose `error` says whether it failed. Its needs must have run."""
    folder = job.fit.workspace.store.pending / job.folder_name
    try:
        with only_one(folder, watch):
            resumer = Resumer(job)
            if finished := resumer.finished_meanwhile():
                return finished
            resumer.prepare(folder)
            try:
                return _commit(job, folder, _outcome(job, folder, device, watch))
            except (JobFailed, InputError) as failure:
                return _record_failure(job, folder, str(failure))
    except OSError as error:  # above all a full disk, on which not even the failure can be kept
        return replace(new_manifest(job), error=f"{error}.")


@contextlib.contextmanager
def only_one(folder: Path, watch: Watch) -> Iterator[None]:
    """Waits until no other command works in a job's folder, and keeps the others out."""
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


def _outcome(job: Job, folder: Path, device: Device, watch: Watch) -> Outcome:
    if (folder / files.OUTCOME).exists():  # an earlier `bench` ended just before its commit
        return read_outcome(folder)
    write_job(job, folder, device)
    drafts.note_inputs(folder, job.fit)
    return run_worker(job.fit.workspace, job.fit.variant, folder, device, watch)


def _commit(job: Job, folder: Path, outcome: Outcome) -> Manifest:
    versions = outcome.versions | {"surgboard": version("surgboard")}
    manifest = replace(_manifest(job, folder), outcome=replace(outcome, versions=versions))
    saved = sorted(path.name for path in folder.glob(f"{WORKDIR}/*"))
    manifest = replace(manifest, saved=saved if len(saved) <= _MOST_SAVED else None)
    for cell in manifest.cells:
        task, truth = job.fit.dataset.task(cell.task), job.fit.dataset.truth(job.fold, cell.task)
        keep_scored_keyframes(folder, cell, task, truth)
    remove(folder / files.INPUTS)
    write_manifest(folder, manifest)
    flush(folder)
    runs = job.fit.workspace.store.runs
    runs.mkdir(exist_ok=True)
    folder = folder.rename(runs / manifest.id)
    for name in SCAFFOLDING:
        remove(folder / name)
    return manifest


def _record_failure(job: Job, folder: Path, cause: str) -> Manifest:
    """The pending folder stays, so that the next attempt goes on from its checkpoint."""
    manifest = replace(_manifest(job, folder), error=cause)
    with replacing(job.fit.workspace.store.runs / manifest.id) as draft:
        draft.mkdir()
        write_manifest(draft, manifest)
        if (folder / LOG).exists():
            shutil.copyfile(folder / LOG, draft / LOG)
    return manifest


def _manifest(job: Job, folder: Path) -> Manifest:
    read = drafts.as_it_stands(job.fit.workspace, folder)
    assert read is not None
    manifest = new_manifest(job)
    # A model that saw test data stays marked, also when a later job goes on from it.
    marked = manifest.facts.saw_test_data or read.facts.saw_test_data
    return replace(
        manifest,
        facts=replace(manifest.facts, saw_test_data=marked),
        data=read.data | manifest.data,
        recipe=read.recipe,
        sources=read.sources,
        meanings=read.meanings,
        training=read.training,
        wrote=read.wrote,
        uses=read.uses,
        trained_before=read.trained_before,
    )
