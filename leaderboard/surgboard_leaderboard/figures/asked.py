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
        """The boards that have the chosen task. They must all be of one dataset."""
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
        """The named rows, in that order. By default, all rows of the dataset's main board."""
        if not self.rows:
            return self.boards[0].tasks[self.only_task].entries
        everyone, named = entries_on(self.boards, self.only_task), []
        for name in self.rows:
            if (entry := find_entry(everyone, name)) is None:
                dataset = self.boards[0].dataset.name
                raise InputError(f"{name} has no {self.only_task} result on {dataset}.")
            named.append(entry)
        return list(dict.fromkeys(named))

    @property
    def used_boards(self) -> list[Board]:
        drawn = set(self.entries)
        return [board for board in self.boards if drawn & set(board.tasks[self.only_task].entries)]

    @property
    def task(self) -> TaskBoard:
        return self.used_boards[0].tasks[self.only_task]

    def with_means(self) -> list[Entry]:
        return self._those_that(lambda entry: entry.summary)

    def _those_that(self, can_be_drawn: Callable[[Entry], object]) -> list[Entry]:
        """The entries that can be drawn. Any other is left out, or refused if it was named."""
        for entry in self.entries:
            if self.rows and not can_be_drawn(entry):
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
        if self.rows:
            return dict(found)
        ranked_first = sorted(found, key=lambda pair: not pair[0].rank)
        return dict(ranked_first[:count])

    def names(self, entries: Sequence[Entry]) -> list[str]:
        """Each with its marks, and with its regime where those differ."""
        names = []
        for entry in entries:
            regime = entry.standing and entry.standing.regime
            name = marked_name(entry, self.gate)
            if regime and len(self.used_boards) > 1 and "[" not in entry.name:
                name += f" ({self.gate.text(str(regime))})"
            names.append(name)
        return names

    def notes(self, entries: Sequence[Entry], *sentences: str) -> list[str]:
        """The figure's own sentences, and then the caveats of its entries."""
        board, *others = self.used_boards
        notes = list(sentences)
        if others:
            board = replace(board, regime=None)
            notes.append("Each row is ranked only among those that were trained alike.")
        return notes + chart_caveats([board], entries, self.gate)

    def about_panels(self, measured: dict[Entry, Standing]) -> str:
        note = self.gate.text(f"{self.task.title} on {self.boards[0].dataset.label}.")
        if any(standing.seeds > 1 for standing in measured.values()):
            note += " Each method's first seed is shown."
        return note
