"""Accuracy against multiply-accumulates, parameters and latency."""

from collections.abc import Callable

from surgboard.files.digests import digest
from surgboard.results.interface import StageCost
from surgboard_leaderboard.boards import Board, Entry, TaskBoard
from surgboard_leaderboard.jackknife import Interval
from surgboard_leaderboard.site.charts import Point, Scatter, scatter

Costs = dict[Entry, StageCost]


def cost_charts(board: Board, task: TaskBoard) -> dict[str, Scatter]:
    """By file name. Times are set side by side only where they were measured alike."""
    costs = {
        entry: entry.standing.cost["total"]
        for entry in task.ranked
        if entry.standing and entry.standing.cost
    }
    best = task.best_floor
    floor = (best.name, task.metric.factor * best.summary.mean) if best and best.summary else None
    y_title = f"{task.heading}{' (%)' if task.metric.is_share else ''} on {board.label}"

    def chart(
        title: str, x_title: str, chosen: Costs, value: Callable[[StageCost], float]
    ) -> Scatter | None:
        points = [_point(entry, value(cost)) for entry, cost in chosen.items() if value(cost) > 0]
        return scatter(title, x_title, y_title, points, floor) if points else None

    charts = {
        "macs": chart(
            "Multiply-accumulates",
            "MACs per keyframe, whole pipeline (G)",
            costs,
            lambda cost: cost.macs / 1e9,
        ),
        "parameters": chart(
            "Parameters",
            "Parameters, whole pipeline (M)",
            costs,
            lambda cost: cost.parameters / 1e6,
        ),
    }
    alike: dict[str, Costs] = {}
    for entry, cost in costs.items():
        conditions = (
            f"{cost.device}, {cost.precision}, input {cost.input_shape}, torch {cost.torch}"
        )
        alike.setdefault(conditions, {})[entry] = cost
    for conditions, group in alike.items():
        if len(group) > 1 or len(alike) == 1:
            latency = chart(
                f"Latency on {conditions}",
                "Median latency at batch 1 (ms)",
                group,
                lambda cost: cost.latency_ms,
            )
            charts[f"latency-{digest(conditions)[:8]}"] = latency
    return {name: found for name, found in charts.items() if found}


def _point(entry: Entry, cost: float) -> Point:
    assert entry.summary is not None
    known, factor = entry.interval, entry.metric.factor
    bounds = (factor * known.low, factor * known.high) if isinstance(known, Interval) else None
    return Point(entry.name, cost, factor * entry.summary.mean, entry.merit, bounds)
