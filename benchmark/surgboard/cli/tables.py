"""The tables of scores that commands print."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from surgboard.cli.terminal import DASH, percent, print_table
from surgboard.cost.pipeline import MACS_NOTE
from surgboard.datasets.dataset import Dataset
from surgboard.results.standings import Standing, summarise
from surgboard.scoring.fold import Scores

METRIC_NAMES = {"map": "mAP"}


def print_standings(standings: Sequence[Standing], *, metric: str | None = None) -> None:
    for _, group in groupby(standings, key=lambda standing: standing.dataset.name):
        _print_dataset(list(group), metric)


def _print_dataset(standings: list[Standing], metric: str | None) -> None:
    dataset = standings[0].dataset
    tasks = list(dict.fromkeys(standing.task for standing in standings))
    cells: dict[tuple[str, str], dict[str, Standing]] = {}
    for standing in standings:
        cells.setdefault((standing.method, standing.origin), {})[standing.task] = standing
    has_cost = any(standing.cost for standing in standings)
    rows = [
        (
            [-(of[task].mean or 0) if task in of else 1 for task in tasks],
            [method, origin, *(_cell(of.get(task), metric) for task in tasks)]
            + _cost(of.values()) * has_cost
            + [_remarks(of)],
        )
        for (method, origin), of in cells.items()
    ]
    metrics = [metric or dataset.ranking_metric(task) for task in tasks]
    header = [f"{task} {METRIC_NAMES.get(of, of)}" for task, of in zip(tasks, metrics, strict=True)]
    header += ["params (M)", "MACs (G)"] * has_cost
    kind = ", held-out training surgeries" if standings[0].results[0].run.tuning else ""
    title = f"{dataset.label}{kind}: {_unit(dataset)}"
    print_table(title, ["method", "origin", *header, ""], [row for _, row in sorted(rows)], left=2)
    if has_cost:
        print(
            "Cost is per keyframe, for the whole pipeline. The paper's FLOPs are one stage's MACs."
        )
    for task in tasks:
        first = next(standing for standing in standings if standing.task == task)
        _print_absent_classes(task, {f: of[0].evaluation.scores for f, of in first.folds.items()})


def _cell(standing: Standing | None, metric: str | None) -> str:
    if standing is None:
        return DASH
    if summary := standing.summary(metric):
        return percent(summary.mean, summary.spread)
    folds = standing.fold_scores(metric)
    return "; ".join(f"{fold} {percent(value)}" for fold, value in folds.items()) or DASH


def _cost(standings: Iterable[Standing]) -> list[str]:
    """Of the row's dearest pipeline."""
    totals = [standing.cost["total"] for standing in standings if standing.cost]
    if not totals:
        return [DASH, DASH]
    total = max(totals, key=lambda cost: cost.macs)
    return [f"{total.parameters / 1e6:.4g}", f"{total.macs / 1e9:.4g}"]


def _remarks(standings: Mapping[str, Standing]) -> str:
    remarks = [f"unranked: {why}" for of in standings.values() if (why := of.unranked_because)]
    if (seeds := max(len(standing.seeds) for standing in standings.values())) > 1:
        spreads = ", ".join(percent(standing.seed_spread()) for standing in standings.values())
        remarks.append(f"{seeds} seeds, deviation {spreads}")
    return "; ".join(dict.fromkeys(remarks))


def _unit(dataset: Dataset) -> str:
    folds = len(dataset.folds)
    return f"%, mean ± deviation over {folds} folds" if folds > 1 else "%"


def _print_absent_classes(task: str, folds: Mapping[str, Scores]) -> None:
    short = [
        f"{scores.classes_scored} of {len(scores.instances)} classes in {fold}"
        for fold, scores in folds.items()
        if scores.classes_scored < len(scores.instances)
    ]
    if short:
        print(f"{task}: {', '.join(short)}; the others have no true instance.")


def print_scores(dataset: Dataset, task: str, folds: Mapping[str, Scores], per_class: bool) -> None:
    """Every metric of one task, with a column for each fold."""
    lines: dict[str, dict[str, float]] = {}
    for fold, scores in folds.items():
        classes = zip(dataset.task(task).classes, scores.class_ap, strict=False)
        class_ap = {f"AP {name}": ap for name, ap in classes if per_class and ap is not None}
        for name, value in (scores.metrics | class_ap).items():
            lines.setdefault(name, {})[fold] = value
    with_mean = len(folds) == len(dataset.folds) > 1
    rows = []
    for name, values in lines.items():
        summary = summarise(values, dataset)
        mean = percent(summary.mean, summary.spread) if summary else DASH
        rows.append([name, *(percent(values.get(fold)) for fold in folds), *[mean] * with_mean])
    print_table(f"{dataset.label}, {task} (%)", ["metric", *folds, *["mean"] * with_mean], rows)
    _print_absent_classes(task, folds)
    if missing := [fold.name for fold in dataset.folds if fold.name not in folds]:
        print(f"No mean and no rank without {', '.join(missing)}.")


def print_details(standings: Sequence[Standing]) -> None:
    """Each method's scores in full, seed by seed."""
    for standing in standings:
        for seed in standing.seeds:
            print(f"\n{standing.method}, seed {seed}", end="")
            own = [result for result in standing.results if result.run.seed == seed]
            folds = {result.cell.fold: result.evaluation.scores for result in own}
            print_scores(standing.dataset, standing.task, folds, per_class=True)


def print_cost(rows: Sequence[Mapping[str, Any]]) -> None:
    header = [
        "method",
        "stage",
        "precision",
        "parameters (M)",
        "MACs (G)",
        "ms",
        "95%",
        "per s",
        "MB",
    ]
    lines = [
        [row["method"], row["stage"], row["precision"]]
        + [f"{row['parameters'] / 1e6:,.2f}", f"{row['macs'] / 1e9:,.2f}"]
        + [f"{row[key]:,.1f}" for key in ("latency_ms", "latency_p95_ms", "per_second")]
        + [f"{row['peak_memory'] / 1e6:,.0f}"]
        for row in rows
    ]
    where = ", ".join(dict.fromkeys(f"{row['device']}, torch {row['torch']}" for row in rows))
    print_table(f"Cost per keyframe on {where}", header, lines, left=3)
    print(MACS_NOTE)
