"""Showing jobs as they run."""

import shlex
import time

from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

from surgboard.execution.local import Report
from surgboard.methods.progress import Progress
from surgboard.planning.plan import Job
from surgboard.records.manifest import Manifest

_QUIET_SECONDS = 60
_MOST_VALUES = 4


def in_words(progress: Progress) -> str:
    parts = [progress.doing]
    if progress.total:
        parts.append(f"{progress.done:,} of {progress.total:,}")
    parts += [f"{name} {value:.4g}" for name, value in progress.values.items()][:_MOST_VALUES]
    return ", ".join(parts)


class Display(Report):
    """Bars on a terminal; in a log file, a line now and then."""

    def __init__(self, total: int) -> None:
        super().__init__()
        self.total, self.count = total, 0
        self.console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self.bars = Bars(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TimeRemainingColumn(),
            console=self.console,
            transient=True,
            disable=not self.console.is_terminal,
            speed_estimate_period=300,
        )
        self.active: dict[Job, tuple[TaskID, float]] = {}
        self.last: dict[Job, tuple[str, float]] = {}
        self.warned: set[str] = set()

    def started(self, job: Job) -> None:
        self.active[job] = self.bars.add_task(str(job), total=None), time.monotonic()
        self.last[job] = "", time.monotonic()

    def progressed(self, job: Job, progress: Progress) -> None:
        (bar, _), (doing, said) = self.active[job], self.last[job]
        for warning in (own for own in progress.warnings if own not in self.warned):
            self.warned.add(warning)
            self.console.print(f"Warning from {job}: {warning}", style="yellow")
        if doing != progress.doing:
            self.bars.reset(bar, completed=progress.done)
        text = f"{job}: {in_words(progress)}"
        self.bars.update(
            bar, description=text, completed=progress.done, total=progress.total or None
        )
        if not self.console.is_terminal and time.monotonic() - said > _QUIET_SECONDS:
            left = next(task.time_remaining for task in self.bars.tasks if task.id == bar)
            self.console.print(text + (f", {left / 60:,.0f} min left" if left else ""))
            said = time.monotonic()
        self.last[job] = progress.doing, said

    def ended(self, job: Job, run: Manifest) -> None:
        super().ended(job, run)
        took = ""
        if job in self.active:
            bar, since = self.active.pop(job)
            self.bars.remove_task(bar)
            took = f" in {time.monotonic() - since:,.1f} s"
        if run.error:
            self._say(f"failed  {job}: {run.error}", "red")
            self.console.print(f"      Its log: bench logs {shlex.quote(run.id)}")
        else:
            self._say(f"done    {job}{took}", "")

    def passed_over(self, job: Job, needed: Job) -> None:
        super().passed_over(job, needed)
        self._say(f"skipped {job}: it needs {needed}, which did not finish.", "yellow")

    def _say(self, text: str, style: str) -> None:
        self.count += 1
        self.console.print(f"[{self.count}/{self.total}] {text}", style=style)
