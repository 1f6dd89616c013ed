"""Each method's place on each of several datasets."""

from dataclasses import dataclass

from surgboard_leaderboard.caveats import chart_caveats, marks_of
from surgboard_leaderboard.cross_dataset import CrossTask
from surgboard_leaderboard.privacy.gate import Gate


@dataclass(frozen=True)
class Places:
    name: str
    places: dict[int, int]
    """By the position of each dataset on which it has a place."""
    unranked: dict[int, str]
    """Likewise where it has a result but no place: the marks that say why."""


@dataclass(frozen=True)
class PlaceChart:
    title: str
    datasets: list[str]
    methods: list[Places]
    notes: list[str]

    @property
    def last_place(self) -> int:
        return max(place for own in self.methods for place in own.places.values())


def place_chart(cross: CrossTask, gate: Gate) -> PlaceChart | None:
    """None if fewer than two methods have a place."""
    methods = []
    for key, places in cross.places().items():
        entries = {at: entry for at, entry in enumerate(cross.rows[key]) if entry}
        ranked = {at: place for at, place in enumerate(places) if place}
        unranked = {at: marks_of(entry) for at, entry in entries.items() if at not in ranked}
        first = next(iter(entries.values()))
        methods.append(
            Places(
                gate.approve(f"{first.name}†" if first.reported else first.name), ranked, unranked
            )
        )
    if sum(bool(own.places) for own in methods) < 2:
        return None
    methods.sort(key=lambda own: (not own.places, next(iter(own.places.items()), (0, 0))))
    return PlaceChart(
        gate.text(f"Place on {cross.task} among these methods"),
        [gate.text(board.label) for board in cross.boards],
        methods,
        chart_caveats(cross.boards, cross.entries, gate),
    )
