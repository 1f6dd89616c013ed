"""Score against multiply-accumulates, parameters and latency."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from surgboard.errors import first_few
from surgboard.files.digests import digest
from surgboard_leaderboard.boards import Board, Entry, TaskBoard
from surgboard_leaderboard.caveats import chart_caveats, marked_name
from surgboard_leaderboard.privacy.gate import Gate

FORMS = {
    "measured": "Measured",
    "declared": "Declared by its authors",
    "quoted": "Quoted from its paper",
    "partial": "Quoted for one stage, so at least this",
}
"""How a point's cost is known."""
FRONT_MEANS = "No cheaper ranked method scores as well"
Costs = Mapping[Entry, tuple[float, str]]
"""The cost of each entry that has one, and its form."""


@dataclass(frozen=True)
class Point:
    name: str
    cost: float
    form: str
    score: float
    bounds: tuple[float, float] | None
    on_front: bool
    """Whether it is ranked, and no other ranked point is at least as cheap and as good."""


@dataclass(frozen=True)
class CostChart:
    title: str
    x_title: str
    y_title: str
    points: list[Point]
    """In the order in which they deserve a label."""
    floor: tuple[str, float] | None
    notes: list[str]

    @property
    def forms(self) -> dict[str, str]:
        used = {point.form for point in self.points}
        return {form: meaning for form, meaning in FORMS.items() if form in used}

    @property
    def front(self) -> list[Point]:
        on_front = [point for point in self.points if point.on_front]
        return sorted(on_front, key=lambda point: point.cost)

    @property
    def scores(self) -> list[float]:
        """All that the axis must cover. A floor that is far away would squeeze the points."""
        values = [value for point in self.points for value in (point.score, *(point.bounds or ()))]
        margin = max(max(values) - min(values), 0.2 * max(map(abs, values))) / 2
        if self.floor and min(values) - margin < self.floor[1] < max(values) + margin:
            values.append(self.floor[1])
        return values


def cost_charts(
    board: Board, task: TaskBoard, entries: Sequence[Entry], gate: Gate
) -> dict[str, CostChart]:
    """The charts, by file name. Latencies share a chart only if they were measured alike."""
    models = [entry for entry in entries if entry.summary and not entry.facts.floor]
    floors = [entry for entry in entries if entry.rank and entry.facts.floor]
    floor = min(floors, key=lambda entry: -entry.merit, default=None)

    def chart(title: str, x_title: str, costs: Costs) -> CostChart:
        notes = []
        if lacking := [entry.name for entry in models if entry not in costs]:
            notes.append(f"Not drawn, since this cost is unknown: {first_few(lacking, 100)}.")
        if floor and floor.summary:
            notes.append(
                f"The best floor is {floor.name}, at {task.metric.shown(floor.summary.mean)}."
            )
        notes = [*map(gate.approve, notes), *chart_caveats([board], list(costs), gate)]
        line = (floor.name, floor.figure) if floor else None
        return CostChart(
            title, x_title, task.axis_title(board, gate), _points(costs, gate), line, notes
        )

    axes = {
        "macs": ("Multiply-accumulates", "MACs per keyframe (G)", _counts(models, "macs", 1e9)),
        "parameters": ("Parameters", "Parameters (M)", _counts(models, "parameters", 1e6)),
    }
    alike = _latencies(models)
    for conditions, costs in alike.items():
        if len(costs) > 1 or len(alike) == 1:
            title = gate.text(f"Latency on {conditions}")
            name = f"latency-{digest(conditions)[:8]}"
            axes[name] = (title, "Median latency at batch 1 (ms)", costs)
    return {
        name: chart(title, x_title, costs)
        for name, (title, x_title, costs) in axes.items()
        if costs
    }


def _counts(entries: Sequence[Entry], what: str, unit: float) -> Costs:
    return {
        entry: (count / unit, "partial" if entry.cost.is_partial else entry.cost.source)
        for entry in entries
        if entry.cost and (count := getattr(entry.cost, what))
    }


def _latencies(entries: Sequence[Entry]) -> dict[str, Costs]:
    alike: dict[str, dict[Entry, tuple[float, str]]] = {}
    for entry in entries:
        if cost := entry.standing and entry.standing.cost.get("total"):
            conditions = (
                f"{cost.device}, {cost.precision}, input {cost.input_shape}, torch {cost.torch}"
            )
            alike.setdefault(conditions, {})[entry] = cost.latency_ms, "measured"
    return dict(alike)


def _points(costs: Costs, gate: Gate) -> list[Point]:
    ranked = [(cost, entry.merit) for entry, (cost, _) in costs.items() if entry.rank]
    points = []
    for entry in sorted(costs, key=lambda entry: -entry.merit):
        cost, form = costs[entry]
        is_beaten = any(
            other != (cost, entry.merit) and other[0] <= cost and other[1] >= entry.merit
            for other in ranked
        )
        on_front = bool(entry.rank) and not is_beaten
        points.append(
            Point(marked_name(entry, gate), cost, form, entry.figure, entry.bounds, on_front)
        )
    return sorted(points, key=lambda point: not point.on_front)
