"""From what `bench figure` is asked for to a figure and its notes."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from surgboard import Timelines
from surgboard.errors import InputError, first_few, look_up
from surgboard.files.surgery_names import SurgeryNames
from surgboard_leaderboard.breakdown import class_scores, metrics_by_class
from surgboard_leaderboard.charts.cost import cost_charts
from surgboard_leaderboard.charts.lines import curve_of, share_chart
from surgboard_leaderboard.charts.panels import by_title, confusions
from surgboard_leaderboard.charts.places import place_chart
from surgboard_leaderboard.charts.timelines import timelines
from surgboard_leaderboard.choosing import entries_on, find_entry
from surgboard_leaderboard.cross_dataset import CrossTask, cross_tasks
from surgboard_leaderboard.figures import mistakes, scores
from surgboard_leaderboard.figures.asked import Asked
from surgboard_leaderboard.figures.canvas import format_of, save, styled

_MOST_SURGERIES = 4
Drawn = tuple[Figure, list[str]]


def _timelines(asked: Asked) -> Drawn:
    measured, dataset, gate = asked.measured(3), asked.task.dataset, asked.gate
    panels = [
        next(iter(by_title(standing.panels(), Timelines).values()), [])
        for standing in measured.values()
    ]
    methods = dict(zip(asked.names(list(measured)), panels, strict=True))
    found = timelines(dataset, asked.only_task, methods, with_truth=True)
    if not found:
        raise InputError(
            f"{asked.only_task} has no timelines. They need one class for each keyframe."
        )
    finder, public = SurgeryNames(found), gate.cases.names(dataset)
    known = {public[name]: name for name in found} | {name: name for name in found}
    chosen = [finder.find(name) or look_up(name, known, "test surgery") for name in asked.surgeries]
    notes = [asked.about_panels(measured)]
    if not chosen and len(found) > _MOST_SURGERIES:
        notes.append(f"These are the first {_MOST_SURGERIES} of {len(found)} test surgeries.")
    shown = {public[name]: found[name] for name in chosen or list(found)[:_MOST_SURGERIES]}
    if any(timeline.has_gaps for timeline in shown.values()):
        notes.append("A thin line is time with no label.")
    task = dataset.task(asked.only_task)
    return mistakes.timelines_figure(shown, task, gate), asked.notes(list(measured), *notes)


def _confusion(asked: Asked) -> Drawn:
    measured = asked.measured(1)
    found = [confusions(standing.panels()) for standing in measured.values()]
    if not all(found):
        raise InputError(f"{asked.only_task} has no confusion matrix. Try: bench figure classes")
    matrices = dict(zip(asked.names(list(measured)), (first for first, *_ in found), strict=True))
    notes = (asked.about_panels(measured), asked.gate.text(found[0][0].note))
    return mistakes.confusion_figure(matrices, asked.gate), asked.notes(list(measured), *notes)


def _classes(asked: Asked) -> Drawn:
    measured, task, gate = asked.measured(4), asked.task, asked.gate
    each = [metrics_by_class([standing]) for standing in measured.values()]
    known = [name for name in each[0] if all(name in metrics for metrics in each)]
    if not known or (asked.metric and asked.metric not in known):
        others = f"Choose from: {', '.join(known)}." if known else ""
        problem = f"Not all of these {task.task} results have {task.metric_name} for each class."
        raise InputError(f"{problem} {others}".strip())
    name = task.metric_name if task.metric_name in known else known[0]
    metric, by_method = task.metrics[name], {}
    for label, standing in zip(asked.names(list(measured)), measured.values(), strict=True):
        by_class = class_scores(standing, name)
        by_method[label] = {
            gate.text(key): value and metric.factor * value for key, value in by_class.items()
        }
    what = "AP" if name == "map" else metric.title
    unit = " (%)" if metric.is_share else ""
    title = gate.text(f"{what}{unit} of each {task.task} class on {task.dataset.label}")
    return scores.class_figure(by_method, title), asked.notes(list(measured))


def _cost(asked: Asked) -> Drawn:
    look_up(asked.cost, dict.fromkeys(["macs", "parameters", "latency"]), "cost")
    charts = cost_charts(asked.used_boards[0], asked.task, asked.with_means(), asked.gate)
    found = [chart for name, chart in charts.items() if name.startswith(asked.cost)]
    if not found:
        methods = first_few(entry.method for entry in asked.entries)
        raise InputError(f"The {asked.cost} of {methods} is not known.")
    chart = max(found, key=lambda chart: len(chart.points))
    figure, unnamed = scores.cost_figure(chart)
    notes = [f"{chart.title}."] if asked.cost == "latency" else []
    notes.append("Cost is of the whole pipeline. Bars are 95% intervals.")
    if unnamed:
        names = ", ".join(point.name for point in sorted(unnamed, key=lambda point: point.cost))
        notes.append(f"The points without a name are, from left to right: {names}.")
    return figure, [*notes, *chart.notes]


def _ranks(asked: Asked) -> Drawn:
    """On several datasets, each method's places. On one, its interval and its range of ranks."""
    if len(asked.having) > 1:
        return _places(asked)
    entries = asked.with_means()
    if not entries:
        raise InputError("None of these results has a mean.")
    title = asked.task.axis_title(asked.used_boards[0], asked.gate)
    note = "Bars are 95% intervals. Brackets give the best and worst rank that the data allow."
    by_name = dict(zip(asked.names(entries), entries, strict=True))
    return scores.ranking_figure(by_name, title), asked.notes(entries, note)


def _places(asked: Asked) -> Drawn:
    crossed = cross_tasks(asked.all_boards)
    crossed = [cross for cross in crossed if asked.task_name in (None, cross.task)]
    tasks = dict.fromkeys(cross.task for cross in crossed)
    if len(tasks) > 1:
        raise InputError(f"Say which task, with --task: {', '.join(tasks)}.")
    for cross in crossed:
        keys = [entry.key for name in asked.rows if (entry := find_entry(cross.entries, name))]
        rows = {key: cross.rows[key] for key in keys} if asked.rows else cross.rows
        if rows and (chart := place_chart(CrossTask(cross.task, cross.boards, rows), asked.gate)):
            return scores.places_figure(chart), chart.notes
    raise InputError("No two of these methods are ranked on two datasets. Name one with --dataset.")


def _train_share(asked: Asked) -> Drawn:
    entries = entries_on(asked.boards, asked.only_task)
    wanted = {curve_of(entry) for entry in asked.entries} if asked.rows else None
    chosen = [entry for entry in entries if wanted is None or curve_of(entry) in wanted]
    if (chart := share_chart(asked.boards, asked.only_task, chosen, asked.gate)) is None:
        raise InputError(
            "None was trained on a share. Add rows with: bench run METHOD --train-share 0.25"
        )
    return scores.lines_figure(chart), chart.notes


KINDS: dict[str, Callable[[Asked], Drawn]] = {
    "timelines": _timelines,
    "confusion": _confusion,
    "classes": _classes,
    "cost": _cost,
    "ranks": _ranks,
    "train-share": _train_share,
}


def write_figure(kind: str, asked: Asked, path: Path) -> None:
    draw = look_up(kind, KINDS, "kind of figure")
    format_of(path)
    with styled():
        save(*draw(asked), path)
