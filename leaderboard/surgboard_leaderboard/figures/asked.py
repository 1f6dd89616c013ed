"""The dataset, task and rows that a figure is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from surgboard.errors import InputError, look_up
from surgboard.results.interface import Standing
from surgboard_leaderboard.boards import Board, Entry, TaskBoard
from surgboard_leaderboard.caveats import chart_caveats, marked_name
from surgboard_leaderboard.choosing import by_dataset, check_rows, entries_on, find_entry
from surgboard_leaderboard.privacy.gate import Gate


@dataclass(frozen=True)
class Asked:
    all_boards: Sequence[Board]
    """Of the chosen dataset, or of all."""
    gate: Gate
    rows: Sequence[str] = ()
    task_name: str | None = None
    metric: str | None = None
    surgeries: Sequence[str] = ()
    cost: str = "macs"

    @cached_property
    def having(self) -> list[list[Board]]:
        """The boards of each dataset that has the task and any of the rows."""
        check_rows(self.all_boards, self.rows)
        if self.task_name:
            known = dict.fromkeys(task for board in self.all_boards for task in board.tasks)
            look_up(self.task_name, known, "task with results")
        return [alike for alike in by_dataset(self.all_boards) if self._tasks_of(alike)]

    def _tasks_of(self, boards: Sequence[Board]) -> list[str]:
        def has_rows(task: str) -> bool:
            entries = entries_on(boards, task)
            return (
                any(find_entry(entries, name) for name in self.rows) if self.rows else bool(entries)
            )

        names = boards[0].dataset.task_names
        return [task for task in names if self.task_name in (None, task) and has_rows(task)]

    @cached_property
    def boards(self) -> list[Board]:
        """Those of the one dataset that have the one task."""
        if not self.having:
            raise InputError("There are no such results yet.")
        if len(self.having) > 1:
            names = ", ".join(alike[0].dataset.name for alike in self.having)
            raise InputError(f"Say which dataset, with --dataset: {names}.")
        return [board for board in self.having[0] if self.only_task in board.tasks]

    @cached_property
    def only_task(self) -> str:
        tasks = list(dict.fromkeys(task for alike in self.having for task in self._tasks_of(alike)))
        if len(tasks) != 1:
            raise InputError(f"Say which task, with --task: {', '.join(tasks) or 'there is none'}.")
        return tasks[0]

    @cached_property
    def entries(self) -> list[Entry]:
        """Those that were named, in that order. By default those of the usual board."""
        everyone = entries_on(self.boards, self.only_task)
        for name in (name for name in self.rows if not find_entry(everyone, name)):
            raise InputError(
                f"{name} has no {self.only_task} result on {self.boards[0].dataset.name}."
            )
        named = [find_entry(everyone, name) for name in self.rows]
        return (
            list(dict.fromkeys(filter(None, named))) or self.boards[0].tasks[self.only_task].entries
        )

    @property
    def used_boards(self) -> list[Board]:
        return [
            own for own in self.boards if set(own.tasks[self.only_task].entries) & set(self.entries)
        ]

    @property
    def task(self) -> TaskBoard:
        return self.used_boards[0].tasks[self.only_task]

    def with_means(self) -> list[Entry]:
        return self._those_that(lambda entry: entry.summary)

    def _those_that(self, can_be_drawn: Callable[[Entry], object]) -> list[Entry]:
        """Any other is left out, or refused if it was named."""
        for entry in self.entries if self.rows else ():
            if not can_be_drawn(entry):
                raise InputError(f"{entry.method} cannot be drawn: {entry.unranked_because}.")
        return list(filter(can_be_drawn, self.entries))

    def measured(self, count: int) -> dict[Entry, Standing]:
        """Those that were named, or else the best few that have predictions."""
        if quoted := [entry.method for entry in self.entries if self.rows and not entry.standing]:
            raise InputError(f"{quoted[0]} is quoted, so it has no predictions to draw.")
        whole = self._those_that(lambda entry: entry.standing and entry.standing.complete_seeds)
        found = [(entry, entry.standing) for entry in whole if entry.standing]
        if not found:
            raise InputError(f"No {self.only_task} result here has predictions to draw.")
        return dict(found if self.rows else sorted(found, key=lambda own: not own[0].rank)[:count])

    def names(self, entries: Sequence[Entry]) -> list[str]:
        """Each with its marks, and with its regime where those differ."""
        names = []
        for entry in entries:
            regime = entry.standing and entry.standing.regime
            is_told = not regime or len(self.used_boards) == 1 or "[" in entry.name
            names.append(
                marked_name(entry, self.gate)
                + ("" if is_told else f" ({self.gate.text(str(regime))})")
            )
        return names

    def notes(self, entries: Sequence[Entry], *own: str) -> list[str]:
        first, *others = self.used_boards
        board = replace(first, regime=None) if others else first
        if others:
            own = (*own, "Each row is ranked only among those that were trained alike.")
        return [*own, *chart_caveats([board], entries, self.gate)]

    def about_panels(self, measured: dict[Entry, Standing]) -> str:
        seed = (
            " Each method's first seed is shown."
            if any(own.seeds > 1 for own in measured.values())
            else ""
        )
        return self.gate.text(f"{self.task.title} on {self.boards[0].dataset.label}.") + seed
