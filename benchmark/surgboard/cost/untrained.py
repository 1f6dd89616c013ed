"""A method's cost without training it."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from surgboard.cost.pipeline import first_of_each, with_total
from surgboard.datasets.dataset import Dataset, Surgery
from surgboard.errors import InputError
from surgboard.jobs.devices import Device
from surgboard.jobs.inputs import ticket_for, write_ticket
from surgboard.jobs.obstacles import missing_software
from surgboard.jobs.process import Watch, run_worker
from surgboard.jobs.recipes import Fit, Fits
from surgboard.jobs.ticket import Need
from surgboard.store.manifest import Cell, StageCost
from surgboard.tasks import Task
from surgboard.workspace import Workspace

_PSI_AVA_CLASSES = {"phase": 11, "step": 21, "instrument": 7, "action": 16}
COST_COLUMNS = ("method", *StageCost.__struct_fields__)


def cost_rows(
    workspace: Workspace, methods: Sequence[str], dataset: str | None, device: Device
) -> list[dict[str, Any]]:
    """For a dataset's classes and frame size; by default PSI-AVA's, which needs no files."""
    data = workspace.dataset(dataset) if dataset else _shaped_like_psi_ava()
    measurer, rows = _Measurer(Fits(workspace), device), []
    for variant in [workspace.variant(method) for method in methods]:
        if variant.method.stages is None:
            raise InputError(f"{variant.name} offers no modules to measure. Give it stages=.")
        # Two fits of one kind differ only in their last layer.
        kinds = {data.task(of[-1]).has_boxes: of for of in reversed(variant.fits(data.task_names))}
        fits = [measurer.fits.of(variant.name, data, kinds[kind]) for kind in sorted(kinds)]
        stages = first_of_each(stage for fit in fits for stage in measurer.stages(fit))
        costs = with_total(stages).values()
        rows += [{"method": variant.name, **msgspec.structs.asdict(cost)} for cost in costs]
    return rows


class _Measurer:
    def __init__(self, fits: Fits, device: Device) -> None:
        self.fits, self.device = fits, device
        self.measured: dict[Fit, list[StageCost]] = {}

    def stages(self, fit: Fit, above: tuple[Fit, ...] = ()) -> Iterator[StageCost]:
        if fit in above:
            raise InputError(f"{fit.variant.name} needs itself, through the fits that it needs.")
        needed = {at: self.fits.covering(row, fit.dataset, at[1]) for at, row in fit.needs.items()}
        present = {at: of for at, of in needed.items() if of and not of.variant.method.floor}
        if fit not in self.measured:
            self.measured[fit] = self._measure(fit, present)
        yield from self.measured[fit]
        for other in present.values():
            if other.variant is not fit.variant:
                yield from self.stages(other, (*above, fit))

    def _measure(self, fit: Fit, needed: dict[tuple[str, str], Fit]) -> list[StageCost]:
        if fit.variant.method.stages is None:
            raise InputError(f"{fit.variant.name} offers no modules, so the total is unknown.")
        if reason := missing_software(fit.workspace, fit.variant):
            raise InputError(f"{fit.variant.name} cannot run: {reason}")
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary, "job")
            needs = [
                Need(name, of.variant.name, of.params, Cell("", task), temporary, temporary)
                for (name, task), of in needed.items()
            ]
            size = fit.dataset.surgeries[0].footage.size
            ticket = ticket_for(fit, "", 0, self.device, folder / "work", size, needs)
            write_ticket(folder, msgspec.structs.replace(ticket, mode="cost"))
            return run_worker(fit.workspace, fit.variant, folder, self.device, Watch()).cost


def _shaped_like_psi_ava() -> Dataset:
    tasks = [Task(name, tuple(map(str, range(count)))) for name, count in _PSI_AVA_CLASSES.items()]
    surgery = Surgery(name="", numbers=np.arange(1), times=np.zeros(1), labels={}, size=(1280, 800))
    return Dataset(name="psi-ava", tasks=tasks, surgeries=[surgery], folds=[])
