"""What happens inside a job: fit, predict, measure."""

import copy
import platform
import random
import shlex
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from surgboard.errors import InputError, look_up
from surgboard.files.atomic import write_bytes
from surgboard.files.packing import unpack
from surgboard.jobs import ticket as files
from surgboard.jobs.ticket import Labelled, Ticket, Training, Unlabelled
from surgboard.method import Method, Model
from surgboard.plugins.loading import imported, resolved
from surgboard.plugins.sources import SourceRecorder
from surgboard.predictions.archive import write_predictions
from surgboard.predictions.checks import check_alike, check_prediction
from surgboard.run import NeededFit, PretrainingSet, Run
from surgboard.store.manifest import Cell, Outcome, StageCost, shared_file
from surgboard.tasks import Boxes, Prediction, Task
from surgboard.video import TrainingVideo, Video

_LIBRARIES = ("numpy", "torch", "torchvision", "timm", "transformers", "detectron2")


def work(folder: Path) -> None:
    ticket = unpack((folder / files.TICKET).read_bytes(), Ticket)
    with imported(ticket.plugin) as plugin:
        method = look_up(ticket.base, {of.name: of for of in plugin.methods()}, "method")
        _keep_sources(plugin.sources, folder / files.SOURCES)
        run = _run(ticket, folder, plugin.sources)
        seconds, cost = None, []
        if ticket.mode == "fit":
            seconds = _fit_and_predict(method, run, ticket, folder)
        if ticket.mode == "predict":
            assert method.load is not None
            _predict_test(_model(resolved(method.load)(run), "load"), run, ticket, folder)
        elif method.stages:
            cost = _measure(method, run, required=ticket.mode == "cost")
    versions = {
        name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules
    }
    outcome = Outcome(seconds, cost, run.device, {"python": platform.python_version(), **versions})
    write_bytes(folder / files.OUTCOME, msgspec.json.encode(outcome))


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _run(ticket: Ticket, folder: Path, sources: SourceRecorder) -> Run:
    Path(ticket.workdir).mkdir(exist_ok=True)
    return Run(
        dataset=ticket.dataset,
        fold=ticket.fold,
        tasks=ticket.tasks,
        seed=ticket.seed,
        device=ticket.device,
        params=ticket.params,
        workdir=Path(ticket.workdir),
        frame_size=ticket.frame_size,
        needs={
            (of.declared_as, of.cell.task): NeededFit(
                of.method, of.params, of.cell, Path(of.folder), Path(of.workdir)
            )
            for of in ticket.needs
        },
        _cache=Path(ticket.cache),
        _sources=sources,
        _files=ticket.files,
        _progress_file=folder / files.PROGRESS,
    )


def _keep_sources(sources: SourceRecorder, path: Path) -> None:
    """On disk as soon as they are imported, so that a checkpoint is never older than its list."""

    def save() -> None:
        earlier = msgspec.json.decode(path.read_bytes()) if path.exists() else {}
        write_bytes(path, msgspec.json.encode(sources.digests | earlier))

    sources.on_change = save
    save()


def _fit_and_predict(method: Method, run: Run, ticket: Ticket, folder: Path) -> float | None:
    training = unpack((folder / files.TRAINING).read_bytes(), Training)

    def videos(given: list[Labelled]) -> list[TrainingVideo]:
        return [TrainingVideo(of.footage, of.labels, run._cache) for of in given]

    train, run._validation = videos(training.train), videos(training.validation)
    run.pretraining = [
        PretrainingSet(name, tasks, videos(given))
        for name, (tasks, given) in training.pretraining.items()
    ]
    marker, resumed = folder / files.FITTED, any(run.workdir.iterdir())
    if not (method.load and marker.exists()):
        fit = resolved(method.fit)
        seed_everything(run.seed)
        started = time.perf_counter()
        model = fit(list(train), run)
        # Only this attempt was timed, and a part would pass for the whole.
        seconds = None if resumed else time.perf_counter() - started
        write_bytes(marker, msgspec.json.encode(seconds))
    if method.load:
        model = None  # frees the device before the same model is loaded again
        model = resolved(method.load)(run)
    model = _model(model, "load" if method.load else "fit")
    _predict_test(model, run, ticket, folder)
    for task in run.tasks if method.shares_predictions else ():
        shown = [*train, *run._validation]
        unlabelled = [Unlabelled(video.footage, video.keyframes(task)) for video in shown]
        _predict(model, run, ticket, task, unlabelled, folder / shared_file(task.name))
    return msgspec.json.decode(marker.read_bytes())


def _model(model: Model, source: str) -> Model:
    if not callable(getattr(model, "predict", None)):
        raise InputError(
            f"{source} must return an object with predict(video, task), not {type(model).__name__}."
        )
    return model


def _predict_test(model: Model, run: Run, ticket: Ticket, folder: Path) -> None:
    for task in run.tasks:  # frame tasks come first, before any box keyframe has been read
        videos = unpack((folder / files.test_file(task.name)).read_bytes(), list[Unlabelled])
        _predict(model, run, ticket, task, videos, folder / Cell(run.fold, task.name).file)


def _predict(
    model: Model, run: Run, ticket: Ticket, task: Task, videos: Sequence[Unlabelled], path: Path
) -> None:
    predictions: dict[str, Prediction] = {}
    for done, given in enumerate(videos):
        run.progress(done, len(videos), f"predicting {task.name}")
        video = Video(given.footage, {task.name: given.keyframes}, run._cache)
        video.proposals = given.proposals
        seed_everything(run.seed)
        try:
            found = model.predict(video, task) if len(given.keyframes) else Boxes.none()
            # A copy, in case the model fills the same array again for the next video.
            predictions[video.name] = copy.deepcopy(check_prediction(found, task, given.keyframes))
        except InputError as error:
            raise InputError(
                f"{video.name}: {error} Try it quickly with: bench check {shlex.quote(ticket.method)}"
            ) from error
    check_alike(predictions.values(), task)
    write_predictions(path, predictions, {of.footage.name: of.keyframes for of in videos})


def _measure(method: Method, run: Run, *, required: bool) -> list[StageCost]:
    assert method.stages is not None
    run.progress(0, 0, "measuring cost")
    try:
        from surgboard.cost.measure import measure

        return [measure(stage, run.device) for stage in resolved(method.stages)(run)]
    except Exception:
        if required:
            raise
        # Days of training must not be lost to this. The cost is then shown as unknown.
        print("Cost could not be measured:", traceback.format_exc(), sep="\n", file=sys.stderr)
        return []
