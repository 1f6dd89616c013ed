"""A table as Markdown, and as CSV."""

import re
from collections.abc import Sequence

from surgboard.files.csv_text import as_csv
from surgboard_leaderboard.caveats import marks_of
from surgboard_leaderboard.tables.table import Cell, Figure, Line, PaperTable


def as_markdown(table: PaperTable) -> str:
    parts = []
    for grid in table.grids():
        rule = [":--", *["--:"] * (len(grid.header) - 1)]
        rows = [map(_text, grid.header), rule, *(map(_cell, row) for row in grid.rows)]
        parts.append("".join(f"| {' | '.join(row)} |\n" for row in rows))
    return "\n".join([*parts, _text(" ".join([table.caption, *table.notes])) + "\n"])


def _cell(cell: Cell) -> str:
    return (f"**{_text(cell.text)}**" if cell.is_bold else _text(cell.text)) + _text(cell.after)


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text.replace("\n", " "))


def as_spreadsheet(table: PaperTable) -> str:
    """Each line has the caveats too, so that they stay with it when it is copied."""
    headings = [
        f"{column.block}: {column.heading}" if column.block else column.heading
        for column in table.columns
    ]
    parts = ("", " deviation", " low", " high", " rank")
    records = [_record(table, line, headings) for line in table.lines]
    header = [f"Method ({table.subject})", "Origin", "Saw test data"]
    header += [heading + part for heading in headings for part in parts]
    rows = []
    for line, record in zip(table.lines, records, strict=True):
        numbers = [
            number for column in table.columns for number in _numbers(column.figures.get(line.key))
        ]
        rows.append(
            [line.name, line.key[1], line.row.facts.saw_test_data, *numbers, *record.values()]
        )
    return as_csv([*header, *records[0]], rows)


def _record(table: PaperTable, line: Line, headings: Sequence[str]) -> dict[str, object]:
    row, cost, record = line.row, line.row.cost, dict[str, object]()
    if table.has_cost:
        record["Params (M)"] = cost and cost.parameters and cost.parameters / 1e6
        record["MACs (G)"] = cost and cost.macs and cost.macs / 1e9
        record["Cost is"] = cost and cost.source + (", of one stage" if cost.is_partial else "")
    quoted_as, marked = [], []
    figures = [column.figures.get(line.key) for column in table.columns]
    entries = {
        heading: figure.entry for heading, figure in zip(headings, figures, strict=True) if figure
    }
    for heading, entry in entries.items():
        if entry.quoted_as:
            quoted_as.append(f"{heading}: {entry.quoted_as.metric_name}")
        if marks_of(entry) != line.marks:
            marked.append(f"{heading}: {marks_of(entry)}")
    return record | {
        "Seeds": row.seeds,
        "Settings tried": row.settings_tried or None,
        "Failed seeds": len(row.failed_seeds),
        "One file for several folds": row.facts.one_file,
        "Quoted in another metric": "; ".join(quoted_as),
        "Marks": "; ".join(filter(None, [line.marks, *marked])),
        "Source": line.source.removeprefix("from "),
        "Notes": " ".join([table.caption, "Low and high are the 95% interval.", *table.notes]),
    }


def _numbers(figure: Figure | None) -> list[float | None]:
    if figure is None:
        return [None] * 5
    entry, factor = figure.entry, figure.entry.metric.factor
    spread = None if figure.spread is None else factor * figure.spread
    bounds = entry.bounds if figure.is_whole and entry.bounds else (None, None)
    exact = (factor * figure.mean, spread, *bounds)
    numbers = [None if number is None else round(number, 6) for number in exact]
    return [*numbers, entry.rank.place if entry.rank and figure.is_whole else None]
