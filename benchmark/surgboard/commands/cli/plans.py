"""Showing a plan, and carrying it out here or on Slurm."""

import contextlib
from collections.abc import Mapping, Sequence

from surgboard.commands.cli.progress import Display, in_words
from surgboard.commands.cli.tables import print_standings
from surgboard.errors import counted, first_few
from surgboard.execution.devices import Device
from surgboard.execution.local import run_plan
from surgboard.execution.process import read_progress
from surgboard.execution.slurm import node_faults, queued, submit_plan
from surgboard.execution.unfinished import has_model, is_running
from surgboard.files.atomic import readable_size
from surgboard.planning.plan import Job, Plan, Request
from surgboard.planning.snapshot import Snapshot
from surgboard.records.runs import slot_of
from surgboard.results.indexing import index_runs
from surgboard.results.rows import readable_time
from surgboard.results.standings import current_standings


def run_here(
    snapshot: Snapshot, plan: Plan, devices: Sequence[Device], *, validate: bool, debug: bool
) -> bool:
    """Whether every job succeeded."""
    print_skipped(plan)
    display = Display(len(plan.todo))
    if plan.todo:
        print_what_can_be_kept(plan)
        with contextlib.nullcontext() if debug else display.bars:
            run_plan(plan, devices, display, debug=debug)
        snapshot = index_runs(snapshot.workspace)
    else:
        print("Nothing to run.")
    touched = {job.fit.dataset.name for job in plan.todo + plan.fresh}
    print_standings(
        snapshot.workspace,
        [
            standing
            for standing in current_standings(snapshot, validate=validate)
            if standing.dataset.name in touched
        ],
    )
    return not display.failed


def send_to_slurm(plan: Plan) -> None:
    print_skipped(plan)
    for job, id, known in submit_plan(plan):
        print(f"{'Already queued' if known else 'Submitted'} as {id}: {job}", flush=True)
    print("You can log out. Later: bench status, bench results" if plan.todo else "Nothing to run.")


def print_estimate(plan: Plan, devices: Sequence[Device]) -> None:
    from surgboard.execution.estimate import estimate

    if not plan.todo:
        print_plan(plan)
        return
    found = estimate(plan, devices[0])
    print_plan(
        plan,
        {
            job: f"; about {readable_time(seconds)}"
            for job, seconds in found.seconds.items()
            if seconds
        },
    )
    total = sum(filter(None, found.seconds.values())) / len(devices) + found.decoding_seconds
    unknown = dict.fromkeys(
        job.fit.variant.name for job, seconds in found.seconds.items() if seconds is None
    )
    without = f", without {', '.join(unknown)}, which could not be timed" if unknown else ""
    print(f"Time: about {readable_time(total)} on this machine's {devices[0].name}{without}.")
    sizes = map(readable_size, (found.cache_bytes, found.run_bytes, found.free_bytes))
    print("Disk: about {} of cached frames and {} of results; {} are free.".format(*sizes))
    if found.cache_bytes > found.free_bytes:
        print("The frames will not fit, which makes training slow. See: bench cache move")


def print_skipped(plan: Plan) -> None:
    for (dataset, reason), methods in plan.skipped.items():
        which = f"{', '.join(methods)} on {dataset}" if any(methods) else dataset
        print(f"Skipped {which}: {reason}")


def print_what_can_be_kept(plan: Plan) -> None:
    """Said before hours of training begin again."""
    trained = []
    for job in plan.todo:
        store = job.fit.workspace.store
        folders = [store.pending / job.folder_name, *(store.runs / run.id for run in job.earlier)]
        if job.earlier and any(map(has_model, folders)):
            trained.append(job.fit.variant.name)
    if trained:
        names = first_few(dict.fromkeys(trained))
        print(
            f"The earlier models of {names} are not deleted. If a change since then does not "
            "matter to training, see: bench store keep --help",
            flush=True,
        )


def print_plan(plan: Plan, remarks: Mapping[Job, str] | None = None) -> None:
    on_slurm, faults = queued(plan.todo), node_faults(plan.todo)
    for job in plan.todo:
        folder = job.fit.workspace.store.pending / job.folder_name
        state = (
            f"queued on Slurm as {on_slurm[job]}"
            if job in on_slurm
            else faults.get(job, job.reason)
        )
        if folder.exists() and is_running(folder):
            progress = read_progress(folder)
            state = f"running: {in_words(progress)}" if progress else "running"
        print(f"{job}: {state}{(remarks or {}).get(job, '')}")
    print_skipped(plan)
    print_what_can_be_kept(plan)
    print(f"{counted(len(plan.todo), 'job')} to run, {len(plan.fresh):,} up to date.")


def print_stale(snapshot: Snapshot, plan: Plan, request: Request) -> None:
    """Stored results that no longer count, and that the plan does not mention."""
    planned = {job.slot for job in plan.todo}
    lines = [
        f"{run.method}, {run.dataset}, {', '.join(dict.fromkeys(cell.fold for cell in run.cells))}"
        f"{f', seed {run.seed}' if run.seed else ''}: "
        + (
            f"failed: {run.error}"
            if run.error
            else f"stale: {'; '.join(snapshot.freshness.reasons(run))}"
        )
        for run in snapshot.freshness.not_counted(validate=request.validate)
        if slot_of(run) not in planned
        and run.method in (request.methods or [run.method])
        and run.dataset in (request.datasets or [run.dataset])
    ]
    if lines:
        print("\nOutside this plan:", *dict.fromkeys(lines), sep="\n")
