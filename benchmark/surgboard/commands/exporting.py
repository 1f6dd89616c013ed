"""A stored result, or an empty template, as files in another format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from surgboard.commands.exporting_features import FEATURES, export_features
from surgboard.commands.submission import declared_facts
from surgboard.data.dataset import Dataset
from surgboard.errors import look_up
from surgboard.files.atomic import write_bytes, write_new
from surgboard.files.digests import slug
from surgboard.planning.snapshot import Snapshot
from surgboard.records.combining import combined_facts, one_regime, with_all_pretraining
from surgboard.records.facts_note import NOTE, facts_note
from surgboard.records.manifest import Facts
from surgboard.results.facts import known_regime, run_facts
from surgboard.results.standings import Result, current_standings, seeds_in_words
from surgboard.tasks.archive import Keyed, read_predictions
from surgboard.tasks.formats.format import Destination, NamedFile
from surgboard.tasks.task import Task


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    notes: list[str]


def export_results(
    snapshot: Snapshot, results: Sequence[Result], format: str | None, folder: Path
) -> Exported:
    """Each fold and task that the format is made for, by default in the usual one of its kind.

    What the result has declared goes into a `method.toml` beside them, which `bench submit` reads.
    """
    if format == FEATURES:
        return Exported(export_features(snapshot, results[0].run, folder), [])
    workspace = snapshot.workspace
    dataset, files = workspace.dataset(results[0].run.dataset), {}
    writers = {result.cell.task: _writers(dataset.task(result.cell.task)) for result in results}
    if format:
        known = {name: None for own in writers.values() for name in own}
        look_up(format, known, f"format for {', '.join(writers)}")
    for result in results:
        task, own = dataset.task(result.cell.task), writers[result.cell.task]
        if write := own.get(format or next(iter(own))):
            stored = read_predictions(workspace.store.runs / result.run.id / result.cell.file, task)
            for name, data in write(stored, _destination(dataset, result.cell.fold, task)):
                files[folder / slug(result.cell.fold) / name] = data
    notes = [
        f"left out {task}, whose formats are {', '.join(own)}."
        for task, own in writers.items()
        if format and format not in own
    ]
    facts = combined_facts([run_facts(snapshot, result.run) for result in results])
    facts = replace(
        facts,
        notes=list(dict.fromkeys([*facts.notes, *_what_was_tried(snapshot, results)])),
        regime=known_regime(results[0].run),
    )
    # The folder may hold other tasks or folds already, and what is said of those stays.
    stated = declared_facts([folder], {}) if (folder / NOTE).exists() else Facts()
    note = facts_note(
        replace(
            with_all_pretraining(stated, facts),
            one_file=stated.one_file or facts.one_file,
            regime=one_regime([stated, facts]),
        )
    )
    written = write_new(files)
    if note != facts_note(stated):
        write_bytes(folder / NOTE, note)
    return Exported(written, notes)


def _writers(task: Task) -> dict[str, Callable[[Keyed, Destination], Iterable[NamedFile]]]:
    return {name: own.write for name, own in task.rules.formats(task).items() if own.write}


def _destination(dataset: Dataset, fold: str, task: Task) -> Destination:
    truth = dataset.truth(dataset.fold(fold), task.name)
    return Destination(
        task,
        {name: labels.keyframes for name, labels in truth.items()},
        {name: dataset.by_name[name].size for name in truth},
        dataset.image_ids.get(fold, {}),
    )


def _what_was_tried(snapshot: Snapshot, results: Sequence[Result]) -> Iterator[str]:
    """The files hold one seed of one setting, so what else there was is said in words."""
    ids = {result.run.id for result in results}
    for standing in current_standings(snapshot):
        if not any(result.run.id in ids for result in standing.listed):
            continue
        yield from standing.facts.notes
        if standing.failed_seeds:
            yield f"Where it was run, {seeds_in_words(standing.failed_seeds)} failed."
        if standing.settings_tried > 1:
            count = standing.settings_tried
            yield f"It is one of {count} settings that were tried on the test set."


def export_templates(
    dataset: Dataset, task: str | None, fold: str | None, folder: Path
) -> list[Path]:
    files = {}
    folds = [dataset.fold(fold).name] if fold else [own.name for own in dataset.folds]
    for own in [dataset.task(task)] if task else dataset.tasks:
        templates = [format.template for format in own.rules.formats(own).values()]
        template = next(filter(None, templates), None)
        for tested in dataset.for_task(own.name).folds:
            if template and tested.name in folds:
                for file, data in template(_destination(dataset, tested.name, own)):
                    files[folder / slug(tested.name) / file] = data
    return write_new(files)
