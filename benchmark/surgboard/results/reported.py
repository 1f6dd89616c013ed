"""Results quoted from papers. They have no predictions to check, so they are never ranked."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from surgboard.data.dataset import Dataset
from surgboard.errors import InputError, look_up
from surgboard.files.settings import read_toml, typed
from surgboard.planning.workspace import Workspace
from surgboard.results.cost import Cost
from surgboard.results.standings import Summary
from surgboard.tasks.metrics import Metric
from surgboard.tasks.task import USUAL_KINDS, Task

PAPER = "https://arxiv.org/abs/2212.04582"
_PAPERS_DATASETS = {
    "psi-ava": ("PSI-AVA", ["phase", "step", "instrument"]),
    "misaw": ("MISAW", ["phase", "step"]),
    "endovis2017": ("EndoVis 2017", ["instrument"]),
}
Figures = Annotated[list[float], Meta(min_length=1, max_length=2)]
"""A mean, and perhaps its standard deviation. In percent if the metric runs from 0 to 1."""


class Quote(Struct, frozen=True, forbid_unknown_fields=True):
    method: str
    dataset: str
    """A kind of dataset, or the name of one in this workspace."""
    scores: dict[str, Figures]
    metric: str = "map"
    beside: str | None = None
    """A metric so close to its own that the figures may stand in that column, marked."""
    split: str | None = None
    rate: str | None = None
    release: str | None = None
    parameters: float | None = None
    macs: float | None = None
    note: str = ""

    def joins(self, dataset: Dataset, kinds: Collection[str]) -> bool:
        """Whether it was measured on this dataset.

        A public dataset's name means that kind of dataset, and never a lab's folder of that name.
        """
        meant = dataset.kind if self.dataset in kinds else dataset.name
        if self.dataset != meant or dataset.lacks or dataset.synthetic:
            return False
        stated = {"split": self.split, "rate": self.rate, "release": self.release}
        return all(stated.get(key) in (None, value) for key, value in dataset.edition.items())


class _Source(Struct, forbid_unknown_fields=True):
    title: str
    result: list[Quote]
    link: str | None = None


class _File(Struct, forbid_unknown_fields=True):
    source: list[_Source]


@dataclass(frozen=True)
class QuotedFigure:
    metric_name: str
    metric: Metric
    summary: Summary
    """In the metric's own unit."""
    beside: str | None
    note: str

    def __str__(self) -> str:
        return f"{self.metric.title} {self.metric.shown(self.summary.mean, self.summary.spread)}"


@dataclass(frozen=True)
class Reported:
    quote: Quote
    """The first of this method on this dataset."""
    source: str
    link: str | None
    figures: dict[str, dict[str, QuotedFigure]]
    """By task, then by metric."""
    costs: dict[str, Cost]
    """For the tasks of each result that states one."""

    def cost(self, task: str) -> Cost | None:
        """What is quoted for another task leaves out any further stage, such as a detector."""
        other = next((replace(cost, is_partial=True) for cost in self.costs.values()), None)
        return self.costs.get(task, other)

    def in_column(self, task: str, metric: str) -> QuotedFigure | None:
        """The figure in this metric, or else one that may stand beside it."""
        own = self.figures.get(task, {})
        beside = (figure for figure in own.values() if figure.beside == metric)
        return own.get(metric) or next(beside, None)


def reported_on(
    workspace: Workspace, dataset: Dataset, metric: str | None = None
) -> list[Reported]:
    """With all their figures, or with those in the given metric alone."""
    return _joining(_quotes(workspace), workspace, dataset, metric)


def paper_validation(
    workspace: Workspace, metric: str | None
) -> list[tuple[Dataset, list[Reported]]]:
    """The three datasets of the TAPIR paper, without any surgery, and its results on each."""
    quotes = [found for found in _quotes(workspace) if found[1].link == PAPER]
    found = []
    for kind, (title, names) in _PAPERS_DATASETS.items():
        tasks = [Task(name, metric="map") for name in names]
        dataset = Dataset(name=title, kind=kind, title=title, tasks=tasks, surgeries=[], folds=[])
        found.append((dataset, _joining(quotes, workspace, dataset, metric)))
    return found


def _joining(
    quotes: Iterable[tuple[Path, _Source, Quote]],
    workspace: Workspace,
    dataset: Dataset,
    metric: str | None,
) -> list[Reported]:
    found: dict[str, Reported] = {}
    for path, source, quote in quotes:
        if not quote.joins(dataset, workspace.catalogue.readers):
            continue
        # A paper may give several metrics, each in a result of its own.
        paper = found.setdefault(quote.method, Reported(quote, source.title, source.link, {}, {}))
        for task, figure in _figures(path, quote, dataset).items():
            if paper.source != source.title or quote.metric in paper.figures.get(task, {}):
                raise InputError(
                    f"{path}: {quote.method} is already quoted on {dataset.name}. Rename it."
                )
            if quote.parameters or quote.macs:
                paper.costs[task] = Cost(quote.parameters, quote.macs, "quoted")
            if metric in (None, quote.metric):
                paper.figures.setdefault(task, {})[quote.metric] = figure
    return [paper for paper in found.values() if paper.figures]


def _quotes(workspace: Workspace) -> Iterator[tuple[Path, _Source, Quote]]:
    built_in = Path(__file__).with_suffix(".toml")
    for path in [built_in, *map(workspace.path, workspace.settings.reported)]:
        for source in typed(read_toml(path), _File, "", path).source:
            for quote in source.result:
                yield path, source, quote


def _figures(path: Path, quote: Quote, dataset: Dataset) -> dict[str, QuotedFigure]:
    figures = {}
    place = f"{path}, {quote.method}"
    for name, given in quote.scores.items():
        if name not in dataset.task_names and name in USUAL_KINDS:
            continue
        task = look_up(name, {task.name: task for task in dataset.tasks}, f"task ({place})")
        metric = look_up(quote.metric, task.rules.metrics, f"{name} metric ({place})")
        if quote.beside:
            look_up(quote.beside, task.rules.metrics, f"{name} metric ({place})")
        mean, *spread = (figure / metric.factor for figure in given)
        low, high = metric.range or (-math.inf, math.inf)
        if not (low <= mean <= high and math.isfinite(mean) and min(spread, default=0) >= 0):
            raise InputError(f"{place}: {given} is outside the range of {quote.metric}.")
        summary = Summary(mean, spread[0] if spread else None)
        figures[name] = QuotedFigure(quote.metric, metric, summary, quote.beside, quote.note)
    return figures
