"""A method's cost without training it."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from surgboard.data.dataset import Dataset, Surgery
from surgboard.errors import InputError
from surgboard.execution.devices import Device
from surgboard.execution.gpu_check import check_gpus
from surgboard.execution.inputs import ticket_for, write_ticket
from surgboard.execution.process import Watch, run_worker
from surgboard.execution.ticket import Mode, Need
from surgboard.planning.obstacles import missing_software
from surgboard.planning.recipes import Fit, Fits
from surgboard.planning.workspace import Workspace
from surgboard.records.manifest import Outcome, StageCost
from surgboard.results.cost import with_total
from surgboard.tasks.labels import FrameLabels
from surgboard.tasks.task import Task

_PSI_AVA_CLASSES = {"phase": 11, "step": 21, "instrument": 7, "action": 16}
COST_COLUMNS = ("method", *StageCost.__struct_fields__)


def cost_rows(
    workspace: Workspace,
    methods: Sequence[str],
    dataset: str | None,
    task: str | None,
    device: Device,
) -> list[dict[str, Any]]:
    """For a dataset's classes and frame size; by default PSI-AVA's, which needs no files."""
    data = workspace.dataset(dataset) if dataset else _shaped_like_psi_ava()
    measurer, fits, rows = _Measurer(device), Fits(workspace), []
    for variant in [workspace.variant(method) for method in methods]:
        # Two fits of one kind differ only in their last layer.
        own = variant.fits(data, [task] if task else [])
        kinds = {data.task(tasks[-1]).kind: tasks for tasks in reversed(own)}
        chosen = [fits.get(variant.name, data, tasks) for tasks in own if tasks in kinds.values()]
        if not chosen:
            raise InputError(f"{variant.name} has no such task on {data.name}.")
        check_gpus(chosen, [device])
        pipelines = [measurer.pipeline(fit, fits) for fit in chosen]
        stages = [stage for pipeline in pipelines for stage in pipeline]
        costs = with_total(_shared_once(pipelines))
        found = {stage: msgspec.structs.asdict(cost) for stage, cost in costs.items()}
        if None in stages:
            found["total"] = dict.fromkeys(StageCost.__struct_fields__) | {"stage": "total"}
        rows += [{"method": variant.name, **cost} for cost in found.values()]
    return rows


def _shared_once(pipelines: list[list[StageCost | None]]) -> list[StageCost]:
    """A method's fits for several kinds of task have the same video model, which counts once."""
    stages: list[StageCost] = []
    for pipeline in pipelines:
        known = {stage.stage for stage in stages}
        stages += [stage for stage in pipeline if stage and stage.stage not in known]
    return stages


class _Measurer:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.measured: dict[Fit, list[StageCost]] = {}

    def pipeline(self, fit: Fit, fits: Fits) -> list[StageCost | None]:
        """None stands for a part that offers no modules, and so leaves the total unknown."""
        stages: list[StageCost | None] = []
        for part in dict.fromkeys(self._parts(fit, fits)):
            if part not in self.measured and part.variant.method.stages:
                self.measured[part] = untrained_outcome(part, self.device, "cost").cost
            stages += self.measured.get(part) or [None]
        return stages

    def _parts(self, fit: Fit, fits: Fits, above: tuple[Fit, ...] = ()) -> Iterator[Fit]:
        """The fit, and those whose predictions it uses."""
        if fit in above:
            raise InputError(f"{fit.variant.name} needs itself, through the fits that it needs.")
        yield fit
        for need, row in fit.needs.items():
            other = None if need in fit.starts_from else fits.covering(row, fit.dataset, need[1])
            if other and not other.variant.method.floor:
                yield from self._parts(other, fits, (*above, fit))


def untrained_outcome(fit: Fit, device: Device, mode: Mode) -> Outcome:
    """Has a job build the method's stages and measure them."""
    workspace = fit.workspace
    if reason := missing_software(workspace, fit.variant):
        raise InputError(f"{fit.variant.name} cannot run: {reason}")
    with tempfile.TemporaryDirectory() as temporary:
        folder, needs = Path(temporary, "job"), []
        for (name, task), row in fit.needs.items():
            params = workspace.variant(row).params(fit.dataset.name, (task,))
            needs.append(Need(name, row, params, "", fit.dataset.task(task), temporary, temporary))
        size = fit.dataset.surgeries[0].footage.size
        write_ticket(folder, ticket_for(mode, fit, "", 0, device, folder / "work", size, needs))
        return run_worker(workspace, fit.variant, folder, device, Watch())


def _shaped_like_psi_ava() -> Dataset:
    tasks = [Task(name, tuple(map(str, range(count)))) for name, count in _PSI_AVA_CLASSES.items()]
    labels = dict.fromkeys(_PSI_AVA_CLASSES, FrameLabels(np.arange(1), np.zeros(1)))  # never read
    surgery = Surgery(
        name="", numbers=np.arange(1), times=np.zeros(1), labels=labels, size=(1280, 800)
    )
    return Dataset(name="psi-ava", tasks=tasks, surgeries=[surgery], folds=[])
