"""A run's frozen features, as the files that a row can take in place of its encoder."""

import tempfile
from pathlib import Path

import numpy as np

from surgboard.data.dataset import Surgery
from surgboard.errors import InputError, first_few
from surgboard.execution.applying import loadable_fit
from surgboard.execution.devices import choose_devices
from surgboard.execution.holes import asked_frames, footage_without_holes
from surgboard.execution.inputs import ticket_for, write_ticket
from surgboard.execution.process import Watch, run_worker
from surgboard.execution.ticket import Unlabelled, features_file, test_file
from surgboard.files.atomic import write_bytes
from surgboard.files.packing import pack
from surgboard.planning.snapshot import Snapshot
from surgboard.records.facts_note import NOTE, facts_note
from surgboard.records.manifest import WORKDIR, Facts, Manifest
from surgboard.results.facts import own_facts
from surgboard.tasks.labels import FrameLabels

FEATURES = "features"
"""The name of this format."""


def export_features(snapshot: Snapshot, run: Manifest, folder: Path) -> list[Path]:
    """A file for each surgery of the run's dataset, with every frame that a job may ask for."""
    fit, workspace = loadable_fit(snapshot, run), snapshot.workspace
    if run.needs:
        raise InputError(
            f"{run.method} rests on a trained model. Its features hold one fold's labels, and "
            "would leak those into the other folds, so they are not exported."
        )
    dataset = workspace.dataset(run.dataset)
    if not fit.needs_frames or dataset.without_frames():
        raise InputError(f"{run.method} has no frames here to compute features from.")
    if odd := [name for name in dataset.by_name if Path(name).name != name]:
        raise InputError(f"No file can be named after {first_few(odd)}.")
    videos = [
        video for video in map(_with_all_keyframes, dataset.surgeries) if len(video.keyframes)
    ]
    paths = [folder / f"{video.footage.name}.npz" for video in videos]
    if taken := [path for path in (*paths, folder / NOTE) if path.exists()]:
        raise InputError(f"{first_few(taken, 3)} would be overwritten. Choose another --out.")
    with tempfile.TemporaryDirectory() as temporary:
        job, device = Path(temporary, "job"), choose_devices(jobs=1)[0]
        workdir, size = workspace.store.runs / run.id / WORKDIR, dataset.surgeries[0].footage.size
        write_ticket(
            job, ticket_for("features", fit, run.cells[0].fold, run.seed, device, workdir, size, [])
        )
        for task in run.tasks:
            (job / test_file(task)).write_bytes(pack(videos))
        run_worker(workspace, fit.variant, job, device, Watch())
        # The note comes first, so that no features are ever there without their marks.
        write_bytes(folder / NOTE, facts_note(_of_the_encoder(own_facts(snapshot, run))))
        for position, path in enumerate(paths):
            write_bytes(path, (job / features_file(position)).read_bytes())
    return paths


def _with_all_keyframes(surgery: Surgery) -> Unlabelled:
    tasks = [labels for labels in surgery.labels.values() if isinstance(labels, FrameLabels)]
    series = [frames for labels in tasks for frames in asked_frames(surgery, labels)]
    frames = np.unique(np.concatenate([surgery.numbers[:0], *series]))
    return Unlabelled(footage_without_holes(surgery, surgery.footage), frames)


def _of_the_encoder(facts: Facts) -> Facts:
    return Facts(
        pretraining=facts.pretraining,
        has_seen=facts.has_seen,
        saw_test_data=facts.saw_test_data,
        lookahead=0,
    )
