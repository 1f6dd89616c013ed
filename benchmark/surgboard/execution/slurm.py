"""Sending a plan's jobs to Slurm. They write run folders, which any later command collects."""

import platform
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from surgboard.errors import InputError, JobFailed
from surgboard.execution.attempt import attempt
from surgboard.execution.devices import Device, choose_devices
from surgboard.execution.gpu_check import check_gpus
from surgboard.execution.local import check_inputs
from surgboard.execution.process import Watch
from surgboard.files.atomic import write_bytes
from surgboard.planning.plan import Job, Plan, Request, make_plan
from surgboard.planning.snapshot import Snapshot
from surgboard.planning.workspace import Workspace
from surgboard.records.runs import Slot

_DEFAULTS = {"time": 12 * 60, "cpus_per_task": 8}
_GPU_KEYS = ("gpus_per_node", "gpus_per_task", "gres")
_MOST_REQUEUES = 100
_NO_GPU_ON_NODE = (
    "The job asked Slurm for a GPU, but none was found. Check that nvidia-smi is on the node's "
    "PATH, and that CUDA_VISIBLE_DEVICES is not empty there."
)


@dataclass(frozen=True)
class SlurmJob:
    """What runs on the node: the same attempt as here, without touching the database."""

    root: str
    slot: Slot

    def __call__(self) -> str:
        method, dataset, fold, seed, validate, tasks = self.slot
        workspace = Workspace.find(self.root)
        snapshot = Snapshot(workspace, workspace.store.read_folders(workspace.store.run_ids()))
        plan = make_plan(
            snapshot, Request([method], [dataset], tasks, [fold], [seed], validate), has_gpu=True
        )
        if not plan.todo:
            return "up to date"
        if len(plan.todo) > 1:
            raise JobFailed(f"It needs {plan.todo[0]}, which is {plan.todo[0].reason}.")
        run = attempt(plan.todo[0], _device_of_node(plan.todo[0]), Watch())
        if run.error:
            raise JobFailed(run.error)
        return run.id

    def checkpoint(self) -> Any:
        """At the time limit, or when pre-empted: the job goes on from its own last checkpoint."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _device_of_node(job: Job) -> Device:
    """If the node's GPU is unusable, this is noted for `bench status`, and no run has failed."""
    try:
        (device,) = choose_devices(jobs=1)
        if not _has_gpus(_resources(job)):
            device = replace(device, instead_of_gpu="")
        elif not device.is_or_should_be_gpu:
            device = replace(device, instead_of_gpu=_NO_GPU_ON_NODE)
        check_gpus([job.fit], [device])
    except InputError as error:
        write_bytes(_fault_file(job), f"did not start on {platform.node()}: {error}".encode())
        raise
    return device


def node_faults(jobs: list[Job]) -> dict[Job, str]:
    """Why the last Slurm job of each did not start."""
    return {job: _fault_file(job).read_text() for job in jobs if _fault_file(job).exists()}


def _fault_file(job: Job) -> Path:
    return _id_file(job).with_suffix(".slurm-fault")


def asks_for_gpus(workspace: Workspace) -> bool:
    return _has_gpus(workspace.settings.slurm)


def _has_gpus(resources: Mapping[str, Any]) -> bool:
    return any(resources.get(key) for key in _GPU_KEYS)


def submit_plan(plan: Plan) -> Iterator[tuple[Job, str, bool]]:
    """Yields each job with its Slurm id, and whether it was in the queue already."""
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Use --slurm on a cluster's login node.")
    check_inputs(plan)
    executors = {job: _executor(job) for job in plan.todo}
    ids = queued(plan.todo)
    for job, executor in executors.items():
        was_queued = job in ids
        if not was_queued:
            _fault_file(job).unlink(missing_ok=True)
            after = [ids[needed] for needed in job.needs.values() if not needed.run]
            ids[job] = _submit(job, executor, after)
            write_bytes(_id_file(job), ids[job].encode())
        yield job, ids[job], was_queued


def queued(jobs: list[Job]) -> dict[Job, str]:
    """The Slurm ids of those that are waiting or running."""
    noted = {job: _id_file(job).read_text() for job in jobs if _id_file(job).exists()}
    if not noted or not shutil.which("squeue"):
        return {}
    command = ["squeue", "--noheader", "--format=%i", "--states=PD,R,S,CF,RQ,RH,RF"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False)
    if listing.returncode:
        raise InputError(f"squeue failed: {listing.stderr.strip()}")
    return {job: id for job, id in noted.items() if id in listing.stdout.split()}


def _id_file(job: Job) -> Path:
    return job.fit.workspace.store.pending / f"{job.folder_name}.slurm"


def _resources(job: Job) -> dict[str, Any]:
    shared, variant = job.fit.workspace.settings.slurm, job.fit.variant
    if not (variant.method.needs_frames or variant.method.needs_gpu):
        shared = {key: value for key, value in shared.items() if key not in _GPU_KEYS}
    return {"job_name": job.folder_name, **_DEFAULTS, **shared, **variant.settings.slurm}


def _executor(job: Job) -> Any:
    import submitit

    workspace, resources = job.fit.workspace, _resources(job)
    # From Slurm 22.05 to 23.02, srun would give the job one core, whatever sbatch was told.
    cores = f"--cpus-per-task={resources['cpus_per_task']}"
    resources["srun_args"] = [cores, *resources.get("srun_args", [])]
    extra = {"kill-on-invalid-dep": "yes", **resources.pop("additional_parameters", {})}
    executor = submitit.SlurmExecutor(
        workspace.store.folder / "slurm", max_num_timeout=_MOST_REQUEUES
    )
    try:
        executor.update_parameters(**resources, additional_parameters=extra)
    except ValueError as error:
        raise InputError(f"bench.toml, slurm: {' '.join(str(error).split())}") from None
    return executor


def _submit(job: Job, executor: Any, after: list[str]) -> str:
    from submitit.core.utils import FailedJobError

    if after:
        executor.update_parameters(dependency=f"afterok:{':'.join(after)}")
    try:
        return str(executor.submit(SlurmJob(str(job.fit.workspace.root), job.slot)).job_id)
    except FailedJobError as error:
        raise InputError(f"Slurm refused {job}: {error}") from None
