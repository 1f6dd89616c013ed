"""What happens inside a job: fit, predict, measure."""

import importlib.util
import platform
import shlex
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import InputError, look_up
from surgboard.execution import ticket as files
from surgboard.execution.fitting import fitted_model, loaded_model, training_videos
from surgboard.execution.job_kinds import JobKinds
from surgboard.execution.predicting import predict_video
from surgboard.execution.ticket import Ticket, Unlabelled
from surgboard.files.atomic import write_bytes
from surgboard.files.packing import unpack
from surgboard.methods.method import Method, Model
from surgboard.methods.plugins.loading import imported, resolved
from surgboard.methods.plugins.sources import BUILT_IN
from surgboard.methods.run import NeededFit, Run
from surgboard.methods.tracking import journal
from surgboard.methods.tracking.features import FeatureCache
from surgboard.methods.tracking.reads import FITTED, USED
from surgboard.methods.video import Video
from surgboard.records.manifest import (
    MODEL_FILES,
    Cell,
    Outcome,
    StageCost,
    asked_file,
    shared_file,
)
from surgboard.tasks.archive import read_predictions, write_predictions
from surgboard.tasks.kind import Prediction
from surgboard.tasks.task import Task

_LIBRARIES = ("numpy", "torch", "torchvision", "timm", "transformers", "detectron2")


def work(folder: Path) -> None:
    ticket = unpack((folder / files.TICKET).read_bytes(), Ticket)
    kinds = JobKinds(ticket.kinds)
    with _recorded(ticket, folder), imported(ticket.plugin) as plugin:
        methods = {method.name: method for method in plugin.methods()}
        run = _run(ticket, folder, kinds)
        outcome = _Work(look_up(ticket.base, methods, "method"), run, ticket, folder, kinds).do()
    versions = {
        name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules
    }
    versions = {"python": platform.python_version(), **versions}
    outcome = msgspec.structs.replace(outcome, device=run.device, versions=versions)
    write_bytes(folder / files.OUTCOME, msgspec.json.encode(outcome))


def _recorded(ticket: Ticket, folder: Path) -> AbstractContextManager[None]:
    own = [ticket.roots.workspace]
    if not ticket.plugin.built_in:
        # Beside an installed plugin lie the other libraries, so only its own package is the user's.
        own.append(ticket.roots.plugin if ticket.plugin.path else str(ticket.plugin.location()))
    specs = filter(None, map(importlib.util.find_spec, BUILT_IN))
    built_in = [place for spec in specs for place in spec.submodule_search_locations or ()]
    foreign = [*ticket.foreign, *built_in, str(folder), ticket.workdir]
    return journal.recording(folder / files.JOURNAL, own, foreign)


def _run(ticket: Ticket, folder: Path, kinds: JobKinds) -> Run:
    notes = folder / files.JOURNAL
    # Boxes and masks lie on chosen keyframes. A list of those could reveal another task's labels.
    without_rows = [
        task.name for task in map(kinds.for_job, ticket.tasks) if not task.rules.has_rows
    ]
    needs = {}
    for position, need in enumerate(ticket.needs):
        task = kinds.for_job(need.task)
        names = (asked_file(task.name), Cell(need.fold, task.name).file, shared_file(task.name))
        needs[need.declared_as, task.name] = NeededFit(
            need.method,
            need.params,
            need.fold,
            task,
            Path(need.workdir),
            _files=[Path(need.folder, name) for name in names],
            _shown_during=None if task.rules.has_rows else [task.name, *without_rows],
            _on_use=partial(journal.append, notes, USED, str(position)),
        )
    Path(ticket.workdir).mkdir(exist_ok=True)
    return Run(
        name=ticket.method,
        dataset=ticket.dataset,
        fold=ticket.fold,
        tasks=list(map(kinds.for_method, ticket.tasks)),
        seed=ticket.seed,
        device=ticket.device,
        params=ticket.params,
        workdir=Path(ticket.workdir),
        frame_size=ticket.frame_size,
        needs=needs,
        _cache=Path(ticket.frame_cache),
        _features=FeatureCache(Path(ticket.cache), notes, ticket.roots, ticket.files),
        _progress_file=folder / files.PROGRESS,
    )


@dataclass(frozen=True)
class _Work:
    method: Method
    run: Run
    ticket: Ticket
    folder: Path
    kinds: JobKinds

    @property
    def tasks(self) -> list[Task]:
        """Those with a row for each keyframe come first, before any other keyframes are read."""
        tasks = map(self.kinds.for_job, self.ticket.tasks)
        return sorted(tasks, key=lambda task: not task.rules.has_rows)

    def do(self) -> Outcome:
        method, run, mode = self.method, self.run, self.ticket.mode
        if mode == "fit":
            seconds = self._fit_and_predict()
            return Outcome(seconds, _cost_if_possible(method, run))
        if mode == "predict":
            self._predict_test(loaded_model(method, run))
            return Outcome()
        if mode == "features":
            self._save_features(loaded_model(method, run))
            return Outcome()
        if mode == "check":
            from surgboard.execution.trial import Trial

            trial = Trial(method, run, self.tasks, self.folder, self.kinds)
            return Outcome(problems=trial.find_problems())
        from surgboard.execution.measure import measure, measure_pace

        assert method.stages is not None
        stages = resolved(method.stages)(run)
        if mode == "pace":
            return Outcome(pace=measure_pace(stages, run.device))
        return Outcome(cost=[measure(stage, run.device) for stage in stages])

    def _fit_and_predict(self) -> float | None:
        """Returns how long the training took, if that is known."""
        method, run, folder = self.method, self.run, self.folder
        train = training_videos(run, folder, self.kinds)
        marker, resumed = folder / files.FITTED, any(run.workdir.iterdir())

        def note_fitted(seconds: float) -> None:
            # Only this attempt was timed. After an interruption, that is less than the whole.
            write_bytes(marker, msgspec.json.encode(None if resumed else seconds))
            if not (folder / MODEL_FILES).exists():
                saved = [str(file.relative_to(run.workdir)) for file in run.workdir.rglob("*")]
                write_bytes(folder / MODEL_FILES, msgspec.json.encode(saved))
            journal.append(folder / files.JOURNAL, FITTED)

        if method.load and marker.exists():
            journal.append(folder / files.JOURNAL, FITTED)
            model = loaded_model(method, run)
        else:
            model = fitted_model(method, train, run, note_fitted)
        self._predict_test(model)
        if method.shares_predictions:
            shown = [*train, *run._validation]
            for task in self.tasks:
                videos = [Unlabelled(video.footage, video.keyframes(task)) for video in shown]
                self._predict(model, task, videos, folder / shared_file(task.name))
        return msgspec.json.decode(marker.read_bytes())

    def _save_features(self, model: Model) -> None:
        if not hasattr(model, "features"):
            raise InputError(
                "its model has no features(video, numbers). Only a frozen encoder's features are "
                "exported, since those of a trained encoder would reveal its training labels."
            )
        asked = (self.folder / files.test_file(self.tasks[0].name)).read_bytes()
        for position, own in enumerate(unpack(asked, list[Unlabelled])):
            rows = model.features(Video(own.footage, {}, self.run._cache), own.keyframes)
            path = self.folder / files.features_file(position)
            path.parent.mkdir(exist_ok=True)
            np.savez(path, features=rows, frames=own.keyframes)

    def _predict_test(self, model: Model) -> None:
        for task in self.tasks:
            asked = (self.folder / files.test_file(task.name)).read_bytes()
            path = self.folder / Cell(self.run.fold, task.name).file
            self._predict(model, task, unpack(asked, list[Unlabelled]), path)

    def _predict(self, model: Model, task: Task, videos: Sequence[Unlabelled], path: Path) -> None:
        def one_by_one() -> Iterator[tuple[str, IntArray, Prediction]]:
            for done, video in enumerate(videos):
                self.run.progress(done, len(videos), f"predicting {task.name}")
                try:
                    predicted = predict_video(model, self.run, task, video)
                except InputError as error:
                    check = f"bench check {shlex.quote(self.ticket.method)}"
                    raise InputError(
                        f"{video.footage.name}: {error} Try it quickly with: {check}"
                    ) from error
                yield video.footage.name, predicted.keyframes, predicted.checked

        write_predictions(path, task, one_by_one())
        written = read_predictions(path, task).values()
        task.rules.check_together([prediction for _, prediction in written], task)


def _cost_if_possible(method: Method, run: Run) -> list[StageCost]:
    if method.stages is None:
        return []
    run.progress(0, 0, "measuring cost")
    try:
        from surgboard.execution.measure import measure

        return [measure(stage, run.device) for stage in resolved(method.stages)(run)]
    except Exception:
        # Days of training must not be lost to this. The cost is then shown as unknown.
        print("Cost could not be measured:", traceback.format_exc(), sep="\n", file=sys.stderr)
        return []
