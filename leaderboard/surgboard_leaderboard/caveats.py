"""What a reader must be told beside a score, on a page and in every file that leaves it."""

from collections.abc import Iterable, Sequence

from surgboard.results.interface import ONE_FILE
from surgboard_leaderboard.boards import Board, Entry, TaskBoard
from surgboard_leaderboard.privacy.gate import Gate

MARKS = {
    "†": "Quoted from its paper, not measured here.",
    "‡": "Test data shaped this result.",
    "§": "A seed failed. The figure is that of the other seeds, so it may be too good.",
    "¶": ONE_FILE,
}
OTHER_METRIC = "*"
SETTINGS_TRIED = "Several settings were tried on the test set for"


def marks_of(entry: Entry) -> str:
    facts, has_failed = entry.facts, entry.standing and entry.standing.failed_seeds
    applies = (entry.reported, facts.saw_test_data, has_failed, facts.one_file)
    return "".join(mark for mark, applied in zip(MARKS, applies, strict=True) if applied)


def marked_name(entry: Entry, gate: Gate) -> str:
    return gate.approve(entry.name + marks_of(entry) + (OTHER_METRIC if entry.quoted_as else ""))


def dataset_caveats(board: Board, gate: Gate) -> dict[str, str]:
    """Warnings about a whole board. Each maps its first words, which are bold, to the rest."""
    dataset, caveats = board.dataset, {}
    if dataset.synthetic:
        caveats["Synthetic data."] = "These scores say nothing about surgery."
    if dataset.lacks:
        lacks = gate.lacks(dataset)
        caveats["Partial copy:"] = f"{lacks}. These scores cannot be set beside published ones."
    if board.regime:
        regime = gate.text(str(board.regime))
        caveats[f"{regime[0].upper()}{regime[1:]}."] = "Only rows trained this way are ranked here."
    return {gate.approve(start): gate.approve(rest) for start, rest in caveats.items()}


def task_caveats(board: Board, task: TaskBoard, gate: Gate) -> list[str]:
    dataset, title = task.dataset, gate.text(task.title)
    definition = dataset.task(task.task)
    caveats = []
    if dataset is not board.dataset:
        have, total = len(dataset.surgeries), len(board.dataset.surgeries)
        caveats.append(f"{title} has labels in {have} of {total} surgeries.")
    short = []
    for fold in dataset.folds:
        present = sum(count > 0 for count in dataset.class_counts(definition, fold.test))
        if present < len(definition.classes):
            name = gate.name(fold.name, "the name of a fold")
            short.append(f"{present} of {len(definition.classes)} classes in {name}")
    if short:
        caveats.append(f"{title} is scored on {', '.join(short)}.")
    return list(map(gate.approve, caveats))


def entry_caveats(entries: Iterable[Entry], gate: Gate) -> list[str]:
    """What their marks mean, and where their quoted figures come from."""
    entries = list(entries)
    used = "".join(map(marks_of, entries))
    caveats = [f"{mark} {meaning}" for mark, meaning in MARKS.items() if mark in used]
    for entry in entries:
        if figure := entry.quoted_as:
            titles = f"{gate.text(figure.metric.title)}, not {gate.text(entry.metric.title)}"
            caveats.append(f"{OTHER_METRIC} Quoted as {titles}.")
    caveats += _by_name((entry, source_of(entry, gate)) for entry in entries if entry.reported)
    return [*map(gate.approve, dict.fromkeys(caveats)), *quoted_notes(entries, gate)]


def source_of(entry: Entry, gate: Gate) -> str:
    if entry.reported is None:
        return ""
    link = gate.link(entry.reported.link)
    return f"from {gate.text(entry.reported.source)}" + (f" ({link})." if link else ".")


def quoted_notes(entries: Iterable[Entry], gate: Gate) -> list[str]:
    notes = [(entry, figure.note) for entry in entries for figure in entry.quoted.values()]
    public = [(entry, gate.text(note)) for entry, note in notes if note]
    return list(map(gate.approve, _by_name(public)))


def _by_name(notes: Iterable[tuple[Entry, str]]) -> list[str]:
    """Each note once, after the rows that have it."""
    names: dict[str, dict[str, None]] = {}
    for entry, note in notes:
        names.setdefault(note, {})[entry.name] = None
    return [f"Quoted {', '.join(rows)}: {note}" for note, rows in names.items()]


def chart_caveats(boards: Sequence[Board], entries: Sequence[Entry], gate: Gate) -> list[str]:
    caveats = []
    for board in boards:
        where = f"{gate.text(board.dataset.name)}: " if len(boards) > 1 else ""
        caveats += [
            f"{where}{start} {rest}" for start, rest in dataset_caveats(board, gate).items()
        ]
    tried = {entry.name: entry.standing.settings_tried for entry in entries if entry.standing}
    if several := [f"{name} ({count})" for name, count in tried.items() if count > 1]:
        caveats.append(f"{SETTINGS_TRIED} {', '.join(several)}.")
    return [*map(gate.approve, dict.fromkeys(caveats)), *entry_caveats(entries, gate)]
