"""Each method's place on each of several datasets."""

from dataclasses import dataclass

from surgboard_leaderboard.caveats import chart_caveats, marks_of
from surgboard_leaderboard.cross_dataset import CrossTask
from surgboard_leaderboard.privacy.gate import Gate


@dataclass(frozen=True)
class Places:
    name: str
    places: dict[int, int]
    """Its place on each dataset, by that dataset's position in the chart."""
    unranked: dict[int, str]
    """For each dataset where it has a result but no place, the marks that say why."""


@dataclass(frozen=True)
class PlaceChart:
    title: str
    datasets: list[str]
    methods: list[Places]
    notes: list[str]

    @property
    def last_place(self) -> int:
        return max(place for method in self.methods for place in method.places.values())


def place_chart(cross: CrossTask, gate: Gate) -> PlaceChart | None:
    """None if fewer than two methods have a place."""
    methods = []
    for key, places in cross.places().items():
        entries = {at: entry for at, entry in enumerate(cross.rows[key]) if entry}
        ranked = {at: place for at, place in enumerate(places) if place}
        unranked = {at: marks_of(entry) for at, entry in entries.items() if at not in ranked}
        first = next(iter(entries.values()))
        name = gate.approve(f"{first.name}†" if first.reported else first.name)
        methods.append(Places(name, ranked, unranked))
    placed = [method for method in methods if method.places]
    if len(placed) < 2:
        return None
    # By the first dataset on which each has a place, and then by that place.
    placed.sort(key=lambda method: min(method.places.items()))
    methods = placed + [method for method in methods if not method.places]
    return PlaceChart(
        gate.text(f"Place on {cross.task} among these methods"),
        [gate.text(board.label) for board in cross.boards],
        methods,
        chart_caveats(cross.boards, cross.entries, gate),
    )
