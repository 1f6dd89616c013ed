"""Applying a trained run to a new, unlabelled video."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from surgboard.arrays import IntArray
from surgboard.data.dataset import Surgery
from surgboard.data.frames.images import ImageFiles
from surgboard.data.frames.video_file import VideoFile
from surgboard.data.timelines import Clock
from surgboard.errors import InputError
from surgboard.execution.devices import Device
from surgboard.execution.gpu_check import check_gpus
from surgboard.execution.inputs import need, ticket_for, write_ticket
from surgboard.execution.process import Watch, run_worker
from surgboard.execution.ticket import Unlabelled, test_file
from surgboard.files.packing import pack
from surgboard.planning.obstacles import missing_software
from surgboard.planning.recipes import Fit
from surgboard.planning.snapshot import Snapshot
from surgboard.records.manifest import PRUNED, WORKDIR, Manifest
from surgboard.results.standings import Result
from surgboard.tasks.archive import read_predictions
from surgboard.tasks.kind import Prediction
from surgboard.tasks.task import Task


@dataclass(frozen=True)
class Applied:
    surgery: Surgery
    keyframes: IntArray
    predictions: dict[Task, Prediction]


def new_surgery(path: Path, fps: float | None) -> Surgery:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        video = VideoFile(str(path.resolve()))
        times = video.times()
        return Surgery(
            name=path.stem, numbers=np.arange(len(times)), times=times, labels={}, frames=video
        )
    images = ImageFiles.in_folder(path.resolve())
    if not images.names or not fps:
        raise InputError(
            f"{path}: a folder needs frames, and --fps: how many frame numbers make a second."
        )
    name, numbers = path.resolve().name, images.numbers
    return Surgery(name=name, numbers=numbers, times=numbers / fps, labels={}, frames=images)


def apply_runs(
    snapshot: Snapshot,
    results: list[Result],
    surgery: Surgery,
    rate: float,
    device: Device,
    watch: Watch,
) -> Applied:
    if len(folds := dict.fromkeys(result.cell.fold for result in results)) > 1:
        raise InputError(
            f"Each fold has a model of its own. Say which with --fold: {', '.join(folds)}."
        )
    keyframes = surgery.numbers[Clock(surgery.numbers, surgery.times).sampled(rate)]
    predictions = {}
    with tempfile.TemporaryDirectory() as temporary:
        applier = _Applier(
            snapshot, Unlabelled(surgery.footage, keyframes), Path(temporary), device, watch
        )
        for result in results:
            task = snapshot.workspace.dataset(result.run.dataset).task(result.cell.task)
            stored = read_predictions(applier.apply(result.run) / result.cell.file, task)
            predictions[task] = stored[surgery.name][1]
    return Applied(surgery, keyframes, predictions)


@dataclass(frozen=True)
class _Applier:
    snapshot: Snapshot
    video: Unlabelled
    scratch: Path
    device: Device
    watch: Watch

    def apply(self, run: Manifest) -> Path:
        """The folder with its predictions. A detector that it needs is applied first."""
        folder, workspace = self.scratch / run.id, self.snapshot.workspace
        if folder.exists():
            return folder
        runs, fit = workspace.store.runs, loadable_fit(self.snapshot, run)
        needs = []
        for declared, id in zip(fit.needs, run.needs, strict=True):
            other = self.snapshot.runs.by_id[id]
            shares = workspace.variant(other.method).method.shares_predictions
            its_fit = self.snapshot.fits.get(
                other.method, workspace.dataset(other.dataset), other.tasks
            )
            needs.append(
                need(fit, declared, other, its_fit, self.apply(other) if shares else folder)
            )
        size, workdir = self.video.footage.size, runs / run.id / WORKDIR
        ticket = ticket_for(
            "predict", fit, run.cells[0].fold, run.seed, self.device, workdir, size, needs
        )
        # The new video's frames stay out of the workspace's cache.
        scratch = str(self.scratch)
        write_ticket(folder, msgspec.structs.replace(ticket, cache=scratch, frame_cache=scratch))
        for task in run.tasks:
            (folder / test_file(task)).write_bytes(pack([self.video]))
        check_gpus([fit], [self.device])
        run_worker(workspace, fit.variant, folder, self.device, self.watch)
        return folder


def loadable_fit(snapshot: Snapshot, run: Manifest) -> Fit:
    """The fit of a run. It refuses a run whose model cannot be loaded here."""
    workspace = snapshot.workspace
    if run.origin != "run" or workspace.variant(run.method).method.load is None:
        raise InputError(
            f"{run.method} keeps no model, so it cannot be applied. Its Method needs "
            "load=, which rebuilds the model from run.workdir."
        )
    if (workspace.store.runs / run.id / PRUNED).exists():
        raise InputError(
            f"The model of {run.id} has been pruned. Remove the run, and run it again."
        )
    if reason := missing_software(workspace, workspace.variant(run.method)):
        raise InputError(f"{run.method} cannot run: {reason}")
    return snapshot.fits.get(run.method, workspace.dataset(run.dataset), run.tasks)
