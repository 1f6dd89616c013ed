"""A job's draft manifest: what it was begun with, and what it has read since."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from surgboard.errors import InputError
from surgboard.execution import ticket as files
from surgboard.files.atomic import write_bytes
from surgboard.files.text import read_json
from surgboard.methods.tracking.journal import size_and_time
from surgboard.methods.tracking.meaning import files_under
from surgboard.methods.tracking.names import Roots
from surgboard.methods.tracking.reads import Read, Reads, read_journal
from surgboard.planning.changes import Sources
from surgboard.planning.recipes import Fit
from surgboard.planning.workspace import Workspace
from surgboard.records.manifest import Manifest

DRAFT = "job.json"
_NAMED = f"{files.JOURNAL}/named.json"
_TASKS = f"{files.JOURNAL}/tasks.json"
Named = dict[str, tuple[str, dict[str, str]]]
"""For each path that a parameter names: the path, and the size and time of each file in it."""


def write_draft(folder: Path, draft: Manifest) -> None:
    write_bytes(folder / DRAFT, msgspec.json.encode(draft))


def read_draft(folder: Path) -> Manifest | None:
    with contextlib.suppress(InputError):
        return read_json(folder / DRAFT, Manifest)
    return None


def note_inputs(folder: Path, fit: Fit) -> None:
    """Notes the labels and named files as a job begins. Its journal later says which it used."""
    tasks = {task: fit.dataset.fingerprint([task]) for task in fit.dataset.task_names}
    write_bytes(folder / _TASKS, msgspec.json.encode(tasks))
    paths = {label: Path(os.path.normpath(path)) for label, path in fit.named_paths.items()}
    named = {label: (str(path), _listing(path)) for label, path in paths.items()}
    write_bytes(folder / _NAMED, msgspec.json.encode(named))


def _listing(path: Path) -> dict[str, str]:
    listing = {}
    for file in files_under(path):
        with contextlib.suppress(OSError):  # another job has just removed it
            listing[str(file)] = size_and_time(file.stat())
    return listing


def as_it_stands(workspace: Workspace, folder: Path) -> Manifest | None:
    """The job's draft manifest, with all that its journal says. None if it has no draft."""
    draft = read_draft(folder)
    if draft is None or draft.recipe is None:
        return None
    reads = read_journal(folder / files.JOURNAL, workspace.cache / "digests")
    roots = Roots(draft.ran_in, str(workspace.root))
    named = read_json(folder / _NAMED, Named) if (folder / _NAMED).exists() else {}
    digests, wrote = dict(draft.recipe.files), set(draft.wrote)
    for label, (path, before) in named.items():
        outputs = _outputs(workspace, draft, roots, Path(path), before, reads)
        if outputs:
            # It is partly the job's own, so its other files count one by one.
            digests.pop(label, None)
            wrote.update(map(roots.name, outputs))
            sources = Sources(workspace)
            for file in before.keys() - outputs - reads.files.keys():
                if Path(file).is_file():
                    reads.files[file] = sources.read(Path(file))
        else:
            for file in before:  # the digest of the whole path covers them
                reads.files.pop(file, None)
    data: dict[str, str] = {}
    if reads.tasks:
        fingerprints = read_json(folder / _TASKS, dict[str, dict[str, str]])
        for task in reads.tasks:
            data |= fingerprints.get(task, {})
    draft = replace(
        draft,
        data=data | draft.data,
        recipe=replace(draft.recipe, files=digests),
        wrote=sorted(wrote),
        uses=[id for at, id in enumerate(draft.needs) if at in reads.used],
    )
    return with_reads(draft, {roots.name(path): read for path, read in reads.files.items()})


def _outputs(
    workspace: Workspace,
    draft: Manifest,
    roots: Roots,
    path: Path,
    before: Mapping[str, str],
    reads: Reads,
) -> set[str]:
    """The files under a named path that this job, or another of its method, wrote."""
    now = _listing(path) if path.exists() else {}
    written = {file for file in reads.written if Path(file).is_relative_to(path)}
    touched = {file for file in {*before, *now} if before.get(file) != now.get(file)}
    if not (written or touched or draft.wrote):
        return set()
    earlier = set(draft.wrote)
    for run in workspace.store.read_folders(workspace.store.run_ids()):
        if run.recipe and draft.recipe and run.recipe.base == draft.recipe.base:
            earlier.update(run.wrote)
    written |= {file for file in before if roots.name(file) in earlier}
    # Compiled code writes unseen. But a file that merely changed may be the user's edit.
    made_folder = any(Path(folder).is_relative_to(path) for folder in reads.made_folders)
    if written or made_folder or now.keys() - before.keys():
        return written | (touched - reads.files.keys())
    return set()


def with_reads(draft: Manifest, reads: Mapping[str, Read]) -> Manifest:
    """Adds these files to the draft. A file that the draft has already keeps its first digest."""
    meanings = {name: meaning for name, read in reads.items() if (meaning := read.meaning(name))}
    training = {name: read for name, read in reads.items() if read.for_training}
    code = {
        name: read.training_code(name) for name, read in training.items() if name.endswith(".py")
    }
    if None in code.values():  # training may call `predict`, so that counts too
        code = {}
    trained = {
        name: code.get(name) or meanings.get(name) or read.content
        for name, read in training.items()
    }
    return replace(
        draft,
        sources={name: read.content for name, read in reads.items()} | draft.sources,
        meanings=meanings | draft.meanings,
        training=trained | (draft.training or {}),
    )
