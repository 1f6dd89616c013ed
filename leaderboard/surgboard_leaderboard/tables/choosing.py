"""The tables that `bench table` is asked for."""

from collections.abc import Callable, Mapping, Sequence

from surgboard.errors import InputError, look_up
from surgboard_leaderboard.boards import Board
from surgboard_leaderboard.breakdown import metrics_by_class
from surgboard_leaderboard.choosing import by_dataset, entries_on, find_entry
from surgboard_leaderboard.tables.building import Source
from surgboard_leaderboard.tables.table import PaperTable

Boards = Callable[[str | None], Sequence[Board]]
"""The chosen datasets' boards, ranked by a metric or by each task's own."""


def sources_by_dataset(
    boards: Boards, tasks: Sequence[str], metrics: Sequence[str], *, per_class: bool
) -> list[list[Source]]:
    """Task by task, and then metric by metric. Each has the rows of all regimes."""
    found = []
    for usual in by_dataset(boards(None)):
        dataset, sources = usual[0].dataset, []
        for task in dict.fromkeys(tasks or dataset.task_names):
            if not (entries := entries_on(usual, task)):
                continue
            definition = dataset.task(task)
            asked = dict.fromkeys(metrics or [definition.metric])
            wanted = [name for name in asked if name in definition.rules.metrics]
            if per_class:
                known = metrics_by_class([entry.standing for entry in entries if entry.standing])
                wanted = [name for name in wanted if name in known]
                if not wanted and not metrics:
                    wanted = known[:1]
            for metric in wanted:
                ranked = usual if metric == definition.metric and not metrics else boards(metric)
                having = [
                    board for board in ranked if board.dataset is dataset and task in board.tasks
                ]
                if having:
                    first = having[0]
                    sources.append(Source(first, first.tasks[task], entries_on(having, task)))
        if sources:
            found.append(sources)
    shown = {source.task.metric_name for sources in found for source in sources}
    if unused := [name for name in metrics if name not in shown]:
        what = "a figure for each class" if per_class else "a figure"
        raise InputError(f"No result on these tasks has {what} in {unused[0]}.")
    return found


def parse_titles(
    given: Mapping[str, str] | Sequence[str], boards: Sequence[Board]
) -> dict[str, str]:
    """From each NAME=TITLE. The name of a row may hold = itself."""
    known = _titled_names(boards)
    if isinstance(given, Mapping):
        given = [f"{name}={title}" for name, title in given.items()]
    titles = {}
    for text in given:
        if "=" not in text:
            raise InputError(f"{text!r} is not a title. Write it as NAME=TITLE.")
        names = [name for name in known if text.startswith(f"{name}=")]
        name = max(names, key=len, default=text.partition("=")[0])
        look_up(name, known, "row, task or metric to give a title")
        titles[name] = text[len(name) + 1 :]
    return titles


def _titled_names(boards: Sequence[Board]) -> dict[str, None]:
    names = []
    for board in boards:
        for row in board.rows:
            names += [row.first.method, f"{row.first.origin}:{row.first.method}"]
        for task in board.tasks.values():
            names += [task.task, *task.metrics]
    return dict.fromkeys(names)


def refuse_rows_left_out(
    rows: Sequence[str], tables: Sequence[PaperTable], boards: Sequence[Board]
) -> None:
    """A row that was asked for by name must not vanish without a word."""
    shown = [
        figure.entry
        for table in tables
        for column in table.columns
        for figure in column.figures.values()
    ]
    for name in (name for name in rows if not find_entry(shown, name)):
        entries = [
            entry for board in boards for task in board.tasks.values() for entry in task.entries
        ]
        without_mean = [entry for entry in entries if entry.standing and not entry.summary]
        entry = find_entry(without_mean, name)
        cause = f": {entry.unranked_because}" if entry else ""
        raise InputError(
            f"{name} has no score for this table{cause}. Leave it out, or see: bench results"
        )
