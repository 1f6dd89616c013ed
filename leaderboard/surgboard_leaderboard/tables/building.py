"""From boards, and what an author asks for, to a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from surgboard.errors import InputError, look_up
from surgboard.results.interface import MACS_NOTE, Regime
from surgboard_leaderboard.boards import Board, Entry, Key, Row, TaskBoard
from surgboard_leaderboard.breakdown import SPREADS, class_scores, spread_of
from surgboard_leaderboard.caveats import SETTINGS_TRIED, chart_caveats, source_of, task_caveats
from surgboard_leaderboard.choosing import find_entry
from surgboard_leaderboard.cross_dataset import CrossTask
from surgboard_leaderboard.privacy.gate import Gate
from surgboard_leaderboard.tables.table import DECLARED, Column, Figure, Line, PaperTable

NO_SPREAD = "none"


@dataclass(frozen=True)
class Choices:
    rows: Sequence[str] = ()
    """In their order. By default all, the best first."""
    spread: str = "folds"
    per_class: bool = False
    titles: Mapping[str, str] = field(default_factory=dict)
    """For rows, tasks and metrics, by name."""

    def __post_init__(self) -> None:
        look_up(self.spread, {**SPREADS, NO_SPREAD: ""}, "spread")
        if self.per_class and self.spread == "surgeries":
            raise InputError("A class has a spread over folds or seeds, but not over surgeries.")


@dataclass(frozen=True)
class Source:
    """What one column is made from: a task of a dataset, in one metric."""

    board: Board
    task: TaskBoard
    entries: Sequence[Entry]
    prefix: str = ""


def board_table(board: Board, gate: Gate) -> PaperTable:
    sources = [Source(board, task, task.entries) for task in board.tasks.values()]
    table = dataset_table(sources, Choices(), gate)
    assert table is not None
    return table


def dataset_table(sources: Sequence[Source], choices: Choices, gate: Gate) -> PaperTable | None:
    """None if it has none of the chosen rows."""
    if not (table := _table(sources, choices, gate)):
        return None
    board, costs = sources[0].board, [line.row.cost for line in table.lines]
    regimes = {_regime(entry) for line in table.lines for entry in line.row.entries.values()}
    board = replace(board, regime=regimes.pop() if len(regimes) == 1 else None)
    label, notes = gate.text(board.label), _notes([board], sources, table, gate)
    has_cost = any(costs) and not choices.per_class
    if has_cost:
        notes.append(f"{MACS_NOTE} A row gives the highest among its tasks.")
        if any(cost and cost.is_partial for cost in costs):
            notes.append("≥ Only one stage's cost is quoted.")
        if any(cost and cost.source == "declared" for cost in costs):
            notes.append(f"{DECLARED} Declared by its authors, not measured here.")
    caption = (
        f"Results on {label}{_units(table)}. {_legend(table, choices, len(board.dataset.folds))}"
    )
    return replace(table, subject=label, caption=caption.strip(), notes=notes, has_cost=has_cost)


def cross_table(tasks: Sequence[CrossTask], choices: Choices, gate: Gate) -> PaperTable | None:
    sources = [
        Source(
            board,
            board.tasks[cross.task],
            [entry for entries in cross.rows.values() if (entry := entries[at])],
            f"{gate.text(board.label)} ",
        )
        for cross in tasks
        for at, board in enumerate(cross.boards)
    ]
    if not (table := _table(sources, choices, gate)):
        return None
    boards = list(dict.fromkeys(source.board for source in sources))
    caption = (
        f"Cross-dataset validation{_units(table)}. Each dataset is trained and tested on "
        f"separately. {_legend(table, choices, None)}"
    )
    notes = _notes(boards, sources, table, gate)
    if not choices.rows:
        verdicts = [
            f"{gate.text(cross.title)}: {said}"
            for cross in tasks
            for said in cross.statements(gate)
        ]
        notes = verdicts + notes
    return replace(table, subject="across datasets", caption=caption.strip(), notes=notes)


def _table(sources: Sequence[Source], choices: Choices, gate: Gate) -> PaperTable | None:
    # A paper may be quoted only in metrics that the table does not show.
    entries = [entry for source in sources for entry in source.entries]
    entries = [entry for entry in entries if entry.standing or entry.summary]
    if choices.per_class:
        entries = [entry for entry in entries if entry.standing]
    chosen = [find_entry(entries, name) for name in choices.rows] if choices.rows else entries
    lines = []
    for key, first in {entry.key: entry for entry in chosen if entry}.items():
        row = Row.from_entries([entry for entry in entries if entry.key == key])
        lines.append(Line(key, _title(first, choices, gate), row, source_of(first, gate)))
    keys, columns = {line.key for line in lines}, []
    for source in sources:
        shown = [entry for entry in source.entries if entry.key in keys and entry.summary]
        columns += _columns(source, shown, choices, gate)
    if choices.rows or choices.per_class:
        columns = [column for column in columns if column.figures]
    return PaperTable("", "", columns, lines) if lines and columns else None


def _title(entry: Entry, choices: Choices, gate: Gate) -> str:
    names = [f"{entry.origin}:{entry.method}", entry.method]
    title = next(
        (gate.text(choices.titles[name]) for name in names if name in choices.titles), entry.name
    )
    regime = _regime(entry)
    is_told = regime is None or all(f"{key}=" in title for key in regime.overrides())
    return title if is_told else f"{title} ({gate.text(str(regime))})"


def _regime(entry: Entry) -> Regime | None:
    return entry.standing.regime if entry.standing else None


def _columns(
    source: Source, entries: Sequence[Entry], choices: Choices, gate: Gate
) -> list[Column]:
    task, titles = source.task, choices.titles
    parts = (titles.get(task.task, task.title), titles.get(task.metric_name, task.metric.title))
    heading = source.prefix + gate.text(" ".join(parts).strip())
    means = {entry: entry.summary.mean for entry in entries if entry.summary}
    whole = Column(heading, task.metric, _figures(means, task, choices.spread, None))
    if not choices.per_class:
        return [whole]
    by_entry = {
        entry: class_scores(entry.standing, task.metric_name) for entry in entries if entry.standing
    }
    columns = []
    for position, name in enumerate(task.dataset.task(task.task).classes):
        known = {
            entry: score
            for entry, scores in by_entry.items()
            if (score := scores[name]) is not None
        }
        figures = _figures(known, task, choices.spread, position)
        columns.append(Column(gate.text(name), task.metric, figures, heading))
    return [*columns, replace(whole, heading="Whole task", block=heading)]


def _figures(
    means: Mapping[Entry, float], task: TaskBoard, over: str, position: int | None
) -> dict[Key, Figure]:
    """Only a ranked result can be the best, and only among those that were trained alike."""
    best: dict[Regime | None, float] = {}
    for entry in (entry for entry in means if entry.rank):
        merit = task.metric.merit(means[entry])
        best[_regime(entry)] = max(merit, best.get(_regime(entry), merit))
    figures = {}
    for entry, mean in means.items():
        spread = entry.summary.spread if entry.summary and over == "folds" else None
        if entry.standing and over != NO_SPREAD:
            spread = spread_of(entry.standing, task.metric_name, over, position)
        is_best = bool(entry.rank) and task.metric.merit(mean) >= best[_regime(entry)] - 1e-12
        figures[entry.key] = Figure(entry, mean, spread, is_best, is_whole=position is None)
    return figures


def _units(table: PaperTable) -> str:
    shares = [column.metric.is_share for column in table.columns]
    if all(shares):
        return ", in %"
    return ", with shares in %" if any(shares) else ""


def _legend(table: PaperTable, choices: Choices, folds: int | None) -> str:
    figures = [figure for column in table.columns for figure in column.figures.values()]
    sentences = []
    if any(figure.spread is not None for figure in figures):
        meaning = SPREADS[choices.spread]
        if choices.spread == "folds" and folds:
            meaning = meaning.replace("folds", f"{folds} folds")
        sentences.append(f"± is {meaning}.")
    elif choices.spread in ("seeds", "surgeries"):
        sentences.append(f"No row has several {choices.spread}, so there is no ±.")
    if any(figure.is_best for figure in figures):
        is_mixed = len({_regime(figure.entry) for figure in figures}) > 1
        among = ", among rows that were trained alike" if is_mixed else ""
        sentences.append(f"Bold is the best ranked result shown{among}.")
    return " ".join(sentences)


def _notes(
    boards: Sequence[Board], sources: Sequence[Source], table: PaperTable, gate: Gate
) -> list[str]:
    entries = [entry for line in table.lines for entry in line.row.entries.values()]
    notes = chart_caveats(boards, entries, gate)
    for source in sources:
        notes += [source.prefix + note for note in task_caveats(source.board, source.task, gate)]
        if not source.task.metric.higher_is_better:
            notes.append(f"{gate.text(source.task.heading)}: lower is better.")
    for line in table.lines:
        missing = {
            standing.unranked_because for standing in line.row.standings if standing.mean is None
        }
        notes += [f"{line.name}: {gate.text(str(reason))}." for reason in sorted(map(str, missing))]
    if table.shows_settings:
        notes = [note for note in notes if not note.startswith(SETTINGS_TRIED)]
        notes.append("Settings: how many of that method were tried on the test set.")
    return list(dict.fromkeys(notes))
