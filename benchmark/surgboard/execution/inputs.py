"""Writing a job's inputs into its folder."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from surgboard.data.dataset import Dataset
from surgboard.data.frames.footage import Footage
from surgboard.execution import ticket as files
from surgboard.execution.devices import Device
from surgboard.execution.holes import asked_frames, footage_without_holes
from surgboard.execution.ticket import Labelled, Mode, Need, Ticket, Training, Unlabelled
from surgboard.files.packing import pack
from surgboard.planning.features import feature_files_of
from surgboard.planning.places import CACHE_PARTS, dataset_folders, recordings
from surgboard.planning.plan import Job
from surgboard.planning.recipes import Fit
from surgboard.records.manifest import WORKDIR, Manifest
from surgboard.tasks.task import Task


def write_job(job: Job, folder: Path, device: Device, mode: Mode = "fit") -> None:
    fit, dataset = job.fit, job.fit.dataset
    features = feature_files_of(fit)

    def footage_of(source: Dataset, name: str) -> Footage:
        return replace(source.footage(name, fit.needs_frames), features=features.get(name))

    def labelled(names: Sequence[str]) -> list[Labelled]:
        source = fit.training
        return [
            Labelled(footage_of(source, name), dict(source.by_name[name].labels)) for name in names
        ]

    pretraining = {
        other.name: _pretraining_set(fit, other)
        for other in map(fit.workspace.dataset, fit.pretrain_on)
    }
    training = Training(labelled(job.fold.train), labelled(job.fold.validation), pretraining)
    runs = fit.workspace.store.runs
    needs = [
        need(fit, at, needed.run, needed.fit, runs / needed.run.id)
        for at, needed in job.needs.items()
        if needed.run
    ]
    size = training.train[0].footage.size
    write_ticket(
        folder,
        ticket_for(mode, fit, job.fold.name, job.seed, device, folder / WORKDIR, size, needs),
    )
    (folder / files.TRAINING).write_bytes(pack(training))
    tested = [dataset.by_name[name] for name in job.fold.test]
    footage = [
        footage_without_holes(surgery, footage_of(dataset, surgery.name)) for surgery in tested
    ]
    for task in fit.tasks:
        videos = []
        for surgery, frames in zip(tested, footage, strict=True):
            keyframes, *further = asked_frames(surgery, surgery.labels[task])
            proposals = None if dataset.task(task).rules.has_rows else surgery.proposals
            videos.append(Unlabelled(frames, keyframes, proposals, further))
        (folder / files.test_file(task)).write_bytes(pack(videos))


def _pretraining_set(fit: Fit, other: Dataset) -> tuple[list[Task], list[Labelled]]:
    tasks, videos = fit.pretraining_tasks(other), []
    for name in other.trained_surgeries:
        own = other.by_name[name].labels
        if labels := {task.name: own[task.name] for task in tasks if task.name in own}:
            videos.append(Labelled(other.footage(name, fit.needs_frames), labels))
    return tasks, videos


def need(
    fit: Fit, declared: tuple[str, str], run: Manifest, its_fit: Fit, predictions: Path
) -> Need:
    assert run.recipe is not None
    (name, task), workdir = declared, fit.workspace.store.runs / run.id / WORKDIR
    # A recipe lacks the folders of absolute paths, and the parameters that were added since.
    stored, today = run.recipe.params, its_fit.recipe.params
    changed = {key: value for key, value in stored.items() if today.get(key, ...) != value}
    return Need(
        declared_as=name,
        method=run.method,
        params=its_fit.params | changed,
        fold=run.cells[0].fold,
        task=fit.dataset.task(task),
        folder=str(predictions),
        workdir=str(workdir),
    )


def ticket_for(
    mode: Mode,
    fit: Fit,
    fold: str,
    seed: int,
    device: Device,
    workdir: Path,
    frame_size: tuple[int, int] | None,
    needs: list[Need],
) -> Ticket:
    others = filter(None, map(fit.workspace.dataset_if_present, fit.pretrain_on))
    met = [*map(fit.dataset.task, fit.tasks), *(need.task for need in needs)]
    met += [task for other in others for task in fit.pretraining_tasks(other)]
    owners = fit.workspace.catalogue.owners
    return Ticket(
        mode=mode,
        plugin=fit.variant.plugin,
        base=fit.variant.method.name,
        method=fit.variant.name,
        dataset=fit.dataset.name,
        fold=fold,
        seed=seed,
        tasks=[fit.dataset.task(name) for name in fit.tasks],
        kinds={task.scored_as: owners["kind of task", task.scored_as] for task in met},
        params=fit.params,
        device=device.name,
        workdir=str(workdir),
        cache=str(fit.workspace.cache),
        frame_cache=str(fit.workspace.frame_cache),
        frame_size=frame_size,
        roots=fit.roots,
        foreign=_foreign_places(fit),
        files=fit.recipe.files | fit.meanings | fit.settings_beside_plugin,
        needs=needs,
    )


def _foreign_places(fit: Fit) -> list[str]:
    workspace = fit.workspace
    places = [workspace.store.folder, *(workspace.cache / part for part in CACHE_PARTS)]
    places += [workspace.frame_cache / "frames", *dataset_folders(workspace)]
    for dataset in filter(
        None, [fit.dataset, fit.source, *map(workspace.dataset_if_present, fit.pretrain_on)]
    ):
        places += recordings(dataset)
    return list(map(str, places))


def write_ticket(folder: Path, ticket: Ticket) -> None:
    (folder / files.INPUTS).mkdir(parents=True, exist_ok=True)
    (folder / files.TICKET).write_bytes(pack(ticket))
