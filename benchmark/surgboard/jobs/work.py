"""What happens inside a job: fit, predict, measure."""

import copy
import platform
import shlex
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

import msgspec

from surgboard.errors import InputError, look_up
from surgboard.files.atomic import write_bytes
from surgboard.files.packing import unpack
from surgboard.jobs import ticket as files
from surgboard.jobs.fitting import fitted_model, loaded_model, seed_everything, training_videos
from surgboard.jobs.ticket import Ticket, Unlabelled
from surgboard.method import Method, Model
from surgboard.plugins.loading import imported, resolved
from surgboard.plugins.sources import SourceRecorder
from surgboard.predictions.archive import write_predictions
from surgboard.predictions.checks import check_alike, check_prediction
from surgboard.run import NeededFit, Run
from surgboard.store.manifest import Cell, Outcome, StageCost, shared_file
from surgboard.tasks import Boxes, Prediction, Task
from surgboard.video import Video

_LIBRARIES = ("numpy", "torch", "torchvision", "timm", "transformers", "detectron2")


def work(folder: Path) -> None:
    ticket = unpack((folder / files.TICKET).read_bytes(), Ticket)
    with imported(ticket.plugin) as plugin:
        method = look_up(ticket.base, {of.name: of for of in plugin.methods()}, "method")
        _keep_sources(plugin.sources, folder / files.SOURCES)
        run = _run(ticket, folder, plugin.sources)
        outcome = _outcome(method, run, ticket, folder)
    versions = {
        name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules
    }
    versions = {"python": platform.python_version(), **versions}
    outcome = msgspec.structs.replace(outcome, device=run.device, versions=versions)
    write_bytes(folder / files.OUTCOME, msgspec.json.encode(outcome))


def _outcome(method: Method, run: Run, ticket: Ticket, folder: Path) -> Outcome:
    if ticket.mode == "fit":
        seconds = _fit_and_predict(method, run, ticket, folder)
        return Outcome(seconds, _cost_if_possible(method, run))
    if ticket.mode == "predict":
        _predict_test(loaded_model(method, run), run, ticket, folder)
        return Outcome()
    if ticket.mode == "check":
        from surgboard.kit.trial import Trial

        return Outcome(problems=Trial(method, run, folder).find_problems())
    from surgboard.cost.measure import measure, measure_pace

    assert method.stages is not None
    stages = resolved(method.stages)(run)
    if ticket.mode == "pace":
        return Outcome(pace=measure_pace(stages, run.device))
    return Outcome(cost=[measure(stage, run.device) for stage in stages])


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
            (of.declared_as, of.task.name): NeededFit(
                of.method, of.params, of.fold, of.task, Path(of.folder), Path(of.workdir)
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
    train = training_videos(run, folder)
    marker, resumed = folder / files.FITTED, any(run.workdir.iterdir())
    if method.load and marker.exists():
        model = loaded_model(method, run)
    else:
        model, seconds = fitted_model(method, train, run)
        # Only this attempt was timed, and a part would pass for the whole.
        write_bytes(marker, msgspec.json.encode(None if resumed else seconds))
    _predict_test(model, run, ticket, folder)
    for task in run.tasks if method.shares_predictions else ():
        shown = [*train, *run._validation]
        unlabelled = [Unlabelled(video.footage, video.keyframes(task)) for video in shown]
        _predict(model, run, ticket, task, unlabelled, folder / shared_file(task.name))
    return msgspec.json.decode(marker.read_bytes())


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
                f"{video.name}: {error} Try it quickly with: bench check "
                f"{shlex.quote(ticket.method)}"
            ) from error
    check_alike(predictions.values(), task)
    write_predictions(path, predictions, {of.footage.name: of.keyframes for of in videos})


def _cost_if_possible(method: Method, run: Run) -> list[StageCost]:
    if method.stages is None:
        return []
    run.progress(0, 0, "measuring cost")
    try:
        from surgboard.cost.measure import measure

        return [measure(stage, run.device) for stage in resolved(method.stages)(run)]
    except Exception:
        # Days of training must not be lost to this. The cost is then shown as unknown.
        print("Cost could not be measured:", traceback.format_exc(), sep="\n", file=sys.stderr)
        return []
