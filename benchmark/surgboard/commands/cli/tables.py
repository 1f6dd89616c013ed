"""The tables of scores that commands print."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from surgboard.commands.cli.terminal import print_table, width
from surgboard.data.dataset import Dataset
from surgboard.methods.regime import with_regime
from surgboard.planning.workspace import Workspace
from surgboard.results.cost import MACS_NOTE, Cost, dearest
from surgboard.results.reported import QuotedFigure, Reported, reported_on
from surgboard.results.rows import seed_count
from surgboard.results.standings import Standing, Summary, seeds_in_words, summarise
from surgboard.tasks.metrics import DASH, SHARE, Metric, Scores
from surgboard.tasks.task import Task

_FURTHER_METRIC = Metric("", "", range=SHARE)
_OTHER_METRIC = "*"
_DEVIATION = "_deviation"
"""A metric's name with this after it is that metric's standard deviation."""


def print_standings(
    workspace: Workspace, standings: Sequence[Standing], *, metric: str | None = None
) -> None:
    """`metric` is the one that the user asked for, if any."""
    for (name, regime), group in groupby(standings, key=attrgetter("dataset.name", "regime")):
        dataset, own = workspace.dataset(name), list(group)
        quoted = [] if own[0].validate or regime else reported_on(workspace, dataset, metric)
        _print_dataset(dataset, own, quoted)


def _print_dataset(dataset: Dataset, standings: list[Standing], quoted: list[Reported]) -> None:
    validate = standings[0].validate
    tasks = {standing.task: standing.metrics[standing.metric] for standing in standings}
    has_room = width() >= 53 + 16 * len(tasks)
    with_cost = has_room and any(standing.total_cost for standing in standings)
    methods: dict[str, dict[str, Standing]] = {}
    for standing in standings:
        methods.setdefault(_name(standing), {})[standing.task] = standing
    header = ["method", *(_heading(task, metric) for task, metric in tasks.items())]
    if with_cost:
        header += ["params (M)", "MACs (G)"]
    header.append("seeds")
    rows = []
    for name, own in methods.items():
        cells = [name, *(_cell(own.get(task)) for task in tasks)]
        if with_cost:
            cells += _cost([standing.total_cost for standing in own.values()])
        cells.append(seed_count(own.values()))
        summaries = {task: standing.summary() for task, standing in own.items()}
        rows.append((_order(summaries, tasks), cells))
    quoted = [paper for paper in quoted if paper.figures.keys() & set(tasks)]
    columns = {standing.task: standing.metric for standing in standings}
    for paper in quoted:
        figures = {task: paper.in_column(task, metric) for task, metric in columns.items()}
        if summaries := {task: figure.summary for task, figure in figures.items() if figure}:
            cells = [f"{paper.quote.method} (reported)"]
            cells += [_quoted_cell(figures[task], metric) for task, metric in columns.items()]
            if with_cost:
                cells += _cost([paper.cost(task) for task in summaries])
            rows.append((_order(summaries, tasks), cells + [DASH] * (len(header) - len(cells))))
    subject = with_regime(dataset.label, standings[0].regime)
    if validate:
        subject += ", held-out training surgeries"
    print_table(
        f"{subject}: {_unit(dataset, list(tasks.values()))}",
        header,
        [cells for _, cells in sorted(rows)],
    )
    _print_training_sizes(standings)
    _print_notes(methods)
    _print_quoted_notes(quoted, columns)
    if with_cost:
        print("Cost is per keyframe, for the whole pipeline. The paper's FLOPs are one stage's.")
    if validate and _another_fold_tests_them(dataset):
        print(
            "Another fold tests these held-out surgeries, so a setting that is chosen here for "
            "all folds has been chosen partly on test data."
        )


def _name(standing: Standing) -> str:
    remarks = [] if standing.title == standing.method else [standing.method]
    if standing.origin != "run":
        remarks.append(standing.origin)
    return f"{standing.title} ({', '.join(remarks)})" if remarks else standing.title


def _another_fold_tests_them(dataset: Dataset) -> bool:
    tested = {name for fold in dataset.folds for name in fold.test}
    held_out = {name for fold in dataset.folds for name in fold.for_validation(dataset.groups).test}
    return bool(tested & held_out)


def _print_training_sizes(standings: Sequence[Standing]) -> None:
    """A share is rounded to whole groups, so with few surgeries it can be far off."""
    sizes = {own.task: own.training_size for own in standings if own.training_size != DASH}
    if sizes:
        listed = ", ".join(f"{size} for {task}" for task, size in sizes.items())
        print(f"Training surgeries in a fold: {listed}.")


def _print_notes(methods: Mapping[str, Mapping[str, Standing]]) -> None:
    folds: dict[str, dict[str, Scores]] = {}
    for name, own in methods.items():
        if remarks := _remarks(list(own.values())):
            print(f"{name}: {remarks}.")
        for standing in own.values():
            for fold, results in standing.folds.items():
                folds.setdefault(standing.task, {})[fold] = results[0].evaluation.scores
    for task, scores in folds.items():
        _print_absent_classes(task, scores)


def _quoted_cell(figure: QuotedFigure | None, column: str) -> str:
    if figure is None:
        return DASH
    cell = _summary(figure.summary, figure.metric)
    return cell if figure.metric_name == column else cell + _OTHER_METRIC


def _print_quoted_notes(quoted: Sequence[Reported], columns: Mapping[str, str]) -> None:
    """`columns` has the metric that is shown for each task."""
    if sources := "; ".join(dict.fromkeys(paper.source for paper in quoted)):
        print(f"Reported rows are quoted, not measured here: {sources}.")
    beside: dict[str, Metric] = {}
    for paper in quoted:
        for task in (task for task in columns if task in paper.figures):
            if (figure := paper.in_column(task, columns[task])) is None:
                listed = ", ".join(map(str, paper.figures[task].values()))
                print(
                    f"{paper.quote.method} (reported) has only other {task} metrics: {listed}. "
                    f"See it with: bench results --metric {next(iter(paper.figures[task]))}"
                )
            elif figure.metric_name != columns[task]:
                beside[figure.metric_name] = figure.metric
    for name, metric in beside.items():
        print(
            f"{_OTHER_METRIC} This is {metric.title}. See every row in that metric with: "
            f"bench results --metric {name}"
        )


def _heading(task: str, metric: Metric) -> str:
    return f"{task} {metric.title}" + ("" if metric.higher_is_better else " ↓")


def _order(summaries: Mapping[str, Summary | None], tasks: Mapping[str, Metric]) -> list[float]:
    """The best on the first task comes first."""
    return [
        -metric.merit(summary.mean) if (summary := summaries.get(task)) else math.inf
        for task, metric in tasks.items()
    ]


def _summary(summary: Summary | None, metric: Metric) -> str:
    return metric.shown(summary.mean, summary.spread) if summary else DASH


def _cell(standing: Standing | None) -> str:
    if standing is None:
        return DASH
    metric = standing.metrics[standing.metric]
    if summary := standing.summary():
        return _summary(summary, metric)
    folds = standing.fold_scores()
    return "; ".join(f"{fold} {metric.shown(value)}" for fold, value in folds.items()) or DASH


def _cost(costs: Sequence[Cost | None]) -> list[str]:
    """The highest among the row's tasks."""
    if (cost := dearest(costs)) is None:
        return [DASH, DASH]
    sign, counts = "≥ " if cost.is_partial else "", [(cost.parameters, 1e6), (cost.macs, 1e9)]
    return [f"{sign}{count / unit:.4g}" if count else DASH for count, unit in counts]


def _remarks(standings: Sequence[Standing]) -> str:
    remarks = []
    for standing in standings:
        if standing.unranked_because:
            remarks.append(f"unranked: {standing.unranked_because}")
        if standing.facts.saw_test_data and "test data" not in str(standing.unranked_because):
            remarks.append("test data shaped it")
        if standing.facts.has_seen_tested:
            remarks.append(f"its weights have seen {', '.join(standing.facts.has_seen)}")
        if standing.complete_seeds and standing.incomplete_seeds:
            remarks.append(
                f"{seeds_in_words(standing.incomplete_seeds)} left out for lack of a fold"
            )
        if standing.removed_seeds:
            remarks.append(f"{seeds_in_words(standing.removed_seeds)} removed")
        if standing.total_cost and standing.total_cost.source == "declared":
            remarks.append("its cost is declared, not measured")
        if standing.facts.one_file:
            remarks.append("one file held the predictions of several folds")
    if (seeds := max(len(standing.complete_seeds) for standing in standings)) > 1:
        spreads = ", ".join(
            standing.metrics[standing.metric].shown(standing.seed_spread())
            for standing in standings
        )
        remarks.append(f"{seeds} seeds, deviation {spreads}")
    if (tried := max(standing.settings_tried for standing in standings)) > 1:
        remarks.append(f"{tried} settings of its method were tried on the test set")
    return "; ".join(dict.fromkeys(remarks))


def _unit(dataset: Dataset, metrics: Sequence[Metric]) -> str:
    parts = [_in_percent(metrics)]
    if len(dataset.folds) > 1:
        parts.append(f"mean ± standard deviation over {len(dataset.folds)} folds")
    if not all(metric.higher_is_better for metric in metrics):
        parts.append("↓ lower is better")
    return ", ".join(filter(None, parts)) or "scores"


def _in_percent(metrics: Iterable[Metric]) -> str:
    shares = [metric.is_share for metric in metrics]
    if all(shares):
        return "%"
    return "shares in %" if any(shares) else ""


def _print_absent_classes(task: str, folds: Mapping[str, Scores]) -> None:
    short = [
        f"{scores.classes_scored} of {len(scores.instances)} classes in {fold}"
        for fold, scores in folds.items()
        if scores.classes_scored < len(scores.instances)
    ]
    if short:
        print(f"{task}: {', '.join(short)}; the others have no true instance.")


def print_scores(
    dataset: Dataset, task: str, folds: Mapping[str, Scores], by_class: str | None
) -> None:
    """Every metric of one task, with a column for each fold, and one of them class by class."""
    own, lines = dataset.task(task), dict[tuple[str, str], dict[str, float]]()
    for fold, scores in folds.items():
        for metric, value in scores.metrics.items():
            lines.setdefault((metric, metric), {})[fold] = value
    for fold, scores in folds.items():
        if by_class and (shown := scores.shown_by_class(by_class)):
            for name, figure in zip(own.classes, scores.by_class[shown], strict=True):
                if figure is not None:
                    title = f"{'AP' if shown == 'map' else shown} {name}"
                    lines.setdefault((shown, title), {})[fold] = figure
    # With several folds, ± is kept for the deviation over folds.
    paired = [name for name, _ in lines if (name + _DEVIATION,) * 2 in lines and len(folds) == 1]
    deviations = {name: lines.pop((name + _DEVIATION,) * 2) for name in dict.fromkeys(paired)}
    header = ["metric", *folds]
    if with_mean := len(folds) == len(dataset.folds) > 1:
        header.append("mean")
    metrics = {name: own.rules.metrics.get(name, _FURTHER_METRIC) for name, _ in lines}
    rows = []
    for (name, title), values in lines.items():
        spreads = deviations.get(title, {})
        cells = [metrics[name].shown(values.get(fold), spreads.get(fold)) for fold in folds]
        rows.append([title, *cells])
        if with_mean:
            rows[-1].append(_summary(summarise(values, dataset), metrics[name]))
    unit = _in_percent(metrics.values())
    print_table(f"{dataset.label}, {task}" + (f" ({unit})" if unit else ""), header, rows)
    _explain_deviations(own, deviations)
    _print_absent_classes(task, folds)
    if missing := [fold.name for fold in dataset.folds if fold.name not in folds]:
        print(f"No mean and no rank without {', '.join(missing)}.")
    if by_class and len(folds) == 1:
        _print_class_report(own, *folds.values())


def _explain_deviations(task: Task, names: Iterable[str]) -> None:
    by_definition: dict[str, list[str]] = {}
    for name in names:
        by_definition.setdefault(task.rules.metrics[name + _DEVIATION].definition, []).append(name)
    for definition, alike in by_definition.items():
        print(f"± after {', '.join(alike)}: {definition}")


def _print_class_report(task: Task, scores: Scores) -> None:
    """As papers print it: for each class, the metrics that have a deviation for each class."""
    names = [name for name in scores.by_class if name + _DEVIATION in scores.by_class]
    if not names:
        return
    columns = [
        map(
            task.rules.metrics[name].shown,
            scores.by_class[name],
            scores.by_class[name + _DEVIATION],
        )
        for name in names
    ]
    print_table(
        f"Each {task.name} class: mean ± deviation over the surgeries that have it",
        ["class", *(task.rules.metrics[name].title for name in names)],
        zip(task.classes, *columns, strict=True),
    )


def print_details(standings: Sequence[Standing]) -> None:
    """Each method's scores in full, seed by seed."""
    for standing in standings:
        for seed in sorted({result.run.seed for result in standing.listed}):
            print(f"\n{standing.method}, seed {seed}", end="")
            own = [result for result in standing.listed if result.run.seed == seed]
            folds = {result.cell.fold: result.evaluation.scores for result in own}
            print_scores(standing.dataset, standing.task, folds, standing.metric)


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
    units = {
        "parameters": 1e6,
        "macs": 1e9,
        "latency_ms": 1,
        "latency_p95_ms": 1,
        "per_second": 1,
        "peak_memory": 1e6,
    }
    lines = [
        [row["method"], row["stage"], row["precision"] or DASH]
        + [DASH if row[key] is None else f"{row[key] / unit:.5g}" for key, unit in units.items()]
        for row in rows
    ]
    places = dict.fromkeys(
        f" on {row['device']}, torch {row['torch']}" for row in rows if row["device"]
    )
    print_table(f"Cost per keyframe{';'.join(places)}", header, lines, left=3)
    print(MACS_NOTE)
