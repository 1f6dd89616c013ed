"""Tables for papers: LaTeX with booktabs, Markdown and CSV."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from surgboard.files.csv_text import as_csv
from surgboard.results.interface import ONE_FILE
from surgboard_leaderboard.boards import Board, Entry, Row, TaskBoard
from surgboard_leaderboard.cross_dataset import CrossTask
from surgboard_leaderboard.jackknife import Interval
from surgboard_leaderboard.privacy.gate import Gate

MARKS = {
    "†": "Quoted from its paper, not measured here.",
    "‡": "Test data shaped this result.",
    "§": "A seed failed. The figure is that of the other seeds, which flatters it.",
    "¶": ONE_FILE,
}
OTHER_METRIC = "*"
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
    **{
        "*": "{*}",
        "±": r"$\pm$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "§": r"$^\S$",
        "¶": r"$^\P$",
        "–": "--",
        "’": "'",
        "…": r"\ldots{}",
    },
    **{"\n": " ", "-": "-{}"},
}


@dataclass(frozen=True)
class Line:
    method: Entry
    scores: list[Entry | None]
    cost: Sequence[float | None] = ()

    @cached_property
    def row(self) -> Row:
        return Row.from_entries(self.scores)


@dataclass(frozen=True)
class PaperTable:
    subject: str
    caption: str
    columns: list[str]
    lines: list[Line]
    cost_columns: Sequence[str] = ()

    @property
    def shows_settings(self) -> bool:
        return any(line.row.settings_tried > 1 for line in self.lines)

    @property
    def header(self) -> list[str]:
        header = ["Method", *self.columns, *self.cost_columns, "Seeds"]
        return [*header, "Settings"] if self.shows_settings else header

    def text_rows(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        """The header first. Only a ranked result can be the bold one."""
        rows = [[escape(name) for name in self.header]]
        for line in self.lines:
            cells = [escape(line.method.name + _marks(line))]
            for entry in line.scores:
                is_best = entry and entry.rank and entry.rank.place == 1
                cells.append(bold % escape(_score(entry)) if is_best else escape(_score(entry)))
            cells += [escape("–" if cost is None else f"{cost:.4g}") for cost in line.cost]
            cells.append(escape(line.row.seeds))
            if self.shows_settings:
                cells.append(escape(str(line.row.settings_tried or "–")))
            rows.append(cells)
        return rows

    @property
    def notes(self) -> str:
        notes, used = [self.caption], "".join(_marks(line) for line in self.lines)
        if self.shows_settings:
            notes.append("Settings: how many of that method were tried on the test set.")
        return " ".join(notes + [f"{mark} {note}" for mark, note in MARKS.items() if mark in used])


def board_table(board: Board, gate: Gate) -> PaperTable:
    lines = []
    for row in filter(_has_a_figure, board.rows):
        total = row.cost.get("total")
        counts = zip([*row.paper_cost, total.macs if total else None], (1e6, 1e9, 1e9), strict=True)
        cost = [None if count is None else count / unit for count, unit in counts]
        lines.append(Line(row.first, [row.entries.get(task) for task in board.tasks], cost))
    label, folds = gate.text(board.label), len(board.dataset.folds)
    spread = f", as mean ± deviation over {folds} folds" if folds > 1 else ""
    caption = f"Results on {label}{_units(board.tasks.values())}{spread}."
    caption += _remarks([(board, task) for task in board.tasks.values()], gate)
    columns = [gate.text(task.heading) for task in board.tasks.values()]
    if not any(count for line in lines for count in line.cost):
        return PaperTable(
            label, caption, columns, [Line(line.method, line.scores) for line in lines]
        )
    caption += (
        " Parameters and MACs (multiply-accumulates per keyframe, which the TAPIR paper "
        "calls FLOPs) "
        "are of the video model alone, or of a detector alone; the total is of the whole pipeline."
    )
    return PaperTable(label, caption, columns, lines, ("Params (M)", "MACs (G)", "Total MACs (G)"))


def _has_a_figure(row: Row) -> bool:
    """A paper may be quoted only in metrics that the table does not show."""
    return not row.first.reported or any(entry.summary for entry in row.entries.values())


def cross_table(tasks: Sequence[CrossTask], gate: Gate) -> PaperTable:
    columns = [
        gate.text(f"{board.dataset.label} {board.tasks[cross.task].heading}")
        for cross in tasks
        for board in cross.boards
    ]
    lines = []
    for key in dict.fromkeys(key for cross in tasks for key in cross.rows):
        scores = [
            entry for cross in tasks for entry in cross.rows.get(key, [None] * len(cross.boards))
        ]
        lines.append(Line(next(filter(None, scores)), scores))
    shown = [(board, board.tasks[cross.task]) for cross in tasks for board in cross.boards]
    return PaperTable(
        "across datasets",
        f"Cross-dataset validation{_units(task for _, task in shown)}. Each dataset is trained "
        f"and tested on separately.{_remarks(shown, gate)}",
        columns,
        lines,
    )


def _units(tasks: Iterable[TaskBoard]) -> str:
    shares = [task.metric.is_share for task in tasks]
    if all(shares):
        return ", in %"
    return ", with shares in %" if any(shares) else ""


def _remarks(tasks: Sequence[tuple[Board, TaskBoard]], gate: Gate) -> str:
    remarks = []
    for board, task in tasks:
        if not task.metric.higher_is_better:
            remarks.append(f"{task.heading}: lower is better.")
        for figure in filter(None, (entry.quoted_as for entry in task.entries)):
            remarks.append(
                f"{OTHER_METRIC} Quoted as {figure.metric.title}, not {task.metric.title}."
            )
        if task.dataset is not board.dataset:
            have, total = len(task.dataset.surgeries), len(board.dataset.surgeries)
            remarks.append(f"{task.title} has labels in {have} of {total} surgeries.")
    return "".join(f" {gate.text(remark)}" for remark in dict.fromkeys(remarks))


def as_latex(table: PaperTable) -> str:
    header, *rows = (
        " & ".join(row) + r" \\" for row in table.text_rows(latex_text, r"\textbf{%s}")
    )
    alignment = "l" + "r" * (len(table.header) - 1)
    lines = [r"% Needs \usepackage{booktabs}", r"\begin{table*}", r"\centering", r"\footnotesize"]
    lines += [
        rf"\caption{{{latex_text(table.notes)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
    ]
    lines += [header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table*}"]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    """A character that pdfLaTeX has no glyph for is written as its code point."""

    def one(character: str) -> str:
        plain = character.isascii() or unicodedata.normalize("NFD", character)[0].isascii()
        known = (plain and character < "Ā") or character in "ßæÆøØłŁčČšŠžŽřŘćĆńŃśŚ"
        return _LATEX.get(character, character if known else f"U+{ord(character):04X}")

    written = "".join(map(one, unicodedata.normalize("NFC", text)))
    return re.sub(r"-\{\}(?!-)", "-", written)  # only two hyphens together would become a dash


def as_markdown(table: PaperTable) -> str:
    header, *rows = table.text_rows(markdown_text, "**%s**")
    rule = [":--", *["--:"] * (len(header) - 1)]
    return (
        "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
        + f"\n{markdown_text(table.notes)}\n"
    )


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text.replace("\n", " "))


def as_spreadsheet(table: PaperTable) -> str:
    parts = ("", " deviation", " low", " high", " rank")
    header = [
        f"Method ({table.subject})",
        "Origin",
        "Saw test data",
        *(name + part for name in table.columns for part in parts),
    ]
    rows = [
        [line.method.name, line.method.origin, "‡" in _marks(line)]
        + [number for entry in line.scores for number in _numbers(entry)]
        + [*line.cost, line.row.seeds, line.row.settings_tried or None]
        + [len(line.row.failed_seeds), line.row.facts.one_file, _other_metrics(table, line)]
        for line in table.lines
    ]
    tries = ("Seeds", "Settings tried", "Failed seeds", "One file for several folds")
    return as_csv([*header, *table.cost_columns, *tries, "Quoted in another metric"], rows)


def _other_metrics(table: PaperTable, line: Line) -> str:
    return "; ".join(
        f"{column}: {entry.quoted_as.metric_name}"
        for column, entry in zip(table.columns, line.scores, strict=True)
        if entry and entry.quoted_as
    )


def _numbers(entry: Entry | None) -> list[float | None]:
    if not (entry and entry.summary):
        return [None] * 5
    bounds = (
        (entry.interval.low, entry.interval.high)
        if isinstance(entry.interval, Interval)
        else (None, None)
    )
    figures = (entry.summary.mean, entry.summary.spread, *bounds)
    return [
        *(None if figure is None else round(entry.metric.factor * figure, 6) for figure in figures),
        entry.rank.place if entry.rank else None,
    ]


def _score(entry: Entry | None) -> str:
    if not (entry and entry.summary):
        return "–"
    score = entry.metric.shown(entry.summary.mean, entry.summary.spread)
    return score + OTHER_METRIC if entry.quoted_as else score


def _marks(line: Line) -> str:
    row = line.row
    applies = (line.method.reported, row.facts.saw_test_data, row.failed_seeds, row.facts.one_file)
    return "".join(mark for mark, applied in zip(MARKS, applies, strict=True) if applied)


FORMATS = {
    "latex": (".tex", as_latex),
    "markdown": (".md", as_markdown),
    "csv": (".csv", as_spreadsheet),
}
