"""Running a plan on this machine, with one job at a time on each device."""

import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial

from surgboard.execution.attempt import attempt
from surgboard.execution.devices import Device
from surgboard.execution.gpu_check import check_gpus
from surgboard.execution.process import Watch
from surgboard.methods.progress import Progress
from surgboard.planning.features import feature_files_of
from surgboard.planning.obstacles import refuse_unusable_frames
from surgboard.planning.plan import Job, Plan
from surgboard.records.manifest import Manifest


@dataclass
class Report:
    """How the jobs ended. A display overrides the methods to show it as it happens."""

    failed: dict[Job, str] = field(default_factory=dict)
    blocked: list[Job] = field(default_factory=list)

    def started(self, job: Job) -> None: ...

    def progressed(self, job: Job, progress: Progress) -> None: ...

    def ended(self, job: Job, run: Manifest) -> None:
        if run.error:
            self.failed[job] = run.error
        else:
            job.run = run

    def passed_over(self, job: Job, needed: Job) -> None:
        self.blocked.append(job)


def check_inputs(plan: Plan) -> None:
    """Missing frames and feature files that do not match are refused before any job starts."""
    fits = dict.fromkeys(job.fit for job in plan.todo)
    for fit in fits:
        feature_files_of(fit)
    names = {
        name
        for fit in fits
        if fit.needs_frames
        for name in (fit.dataset.name, fit.training.name, *fit.pretrain_on)
    }
    for name in sorted(names):
        refuse_unusable_frames(plan.todo[0].fit.workspace.dataset(name))


def run_plan(plan: Plan, devices: Sequence[Device], report: Report, *, debug: bool = False) -> None:
    check_inputs(plan)
    check_gpus((job.fit for job in plan.todo), devices)
    if debug:
        for job in plan.todo:
            report.ended(job, attempt(job, devices[0], Watch(in_this_process=True)))
            if report.failed:
                break
        return
    waiting, free, stop = list(plan.todo), list(devices), threading.Event()
    running: dict[Future[Manifest], tuple[Job, Device]] = {}
    with ThreadPoolExecutor(len(devices)) as threads:
        try:
            while waiting or running:
                while free and (job_ready := _next_ready(waiting, report)):
                    report.started(job_ready)
                    watch, device = Watch(stop, partial(report.progressed, job_ready)), free.pop(0)
                    running[threads.submit(attempt, job_ready, device, watch)] = job_ready, device
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    job, device = running.pop(future)
                    free.append(device)
                    report.ended(job, future.result())
        finally:
            stop.set()


def _next_ready(waiting: list[Job], report: Report) -> Job | None:
    for job in list(waiting):
        lost = [
            needed
            for needed in job.needs.values()
            if needed in report.failed or needed in report.blocked
        ]
        if lost:
            waiting.remove(job)
            report.passed_over(job, lost[0])
        elif all(needed.run for needed in job.needs.values()):
            waiting.remove(job)
            return job
    return None
