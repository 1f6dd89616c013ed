"""Notes in each run folder what has become known of it, so that this travels with the folder."""

import contextlib
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from surgboard.errors import InputError
from surgboard.methods.tracking.journal import PARSED_SUFFIXES
from surgboard.planning.recipes import FRAME_CONTENTS
from surgboard.planning.snapshot import Snapshot
from surgboard.records.amending import amend, amended
from surgboard.records.combining import filled_in
from surgboard.records.manifest import Amendments, Cell, Manifest
from surgboard.results.facts import own_facts, passes_mark


def catch_up(snapshot: Snapshot) -> dict[str, Manifest]:
    """Returns the runs that were amended. In a read-only workspace that happens in memory alone."""
    changed = {}
    for run, news in _news(snapshot):
        with contextlib.suppress(OSError):
            amend(snapshot.workspace.store.runs / run.id, partial(with_news, news=news))
        changed[run.id] = amended(run, with_news(run.amendments, news))
    return changed


def with_news(known: Amendments, news: Amendments) -> Amendments:
    facts = news.facts or known.facts
    if facts and known.facts:
        facts = filled_in(facts, known.facts)
    removed = {
        task: sorted({*known.removed_settings.get(task, []), *settings})
        for task, settings in news.removed_settings.items()
    }
    return replace(
        known,
        facts=facts,
        replaced=list(dict.fromkeys([*known.replaced, *news.replaced])),
        removed_settings=known.removed_settings | removed,
        removed_seeds=sorted({*known.removed_seeds, *news.removed_seeds}),
        meanings=news.meanings | known.meanings,
        data=news.data | known.data,
        dataset_tasks=known.dataset_tasks or news.dataset_tasks,
    )


def _news(snapshot: Snapshot) -> Iterator[tuple[Manifest, Amendments]]:
    replaced, nothing = _newly_replaced(snapshot), Amendments()
    marked = [run for run in snapshot.runs if run.facts.saw_test_data]
    for run in snapshot.runs:
        news = Amendments(replaced=replaced.get(run.id, []))
        with contextlib.suppress(InputError):  # the run is then stale, with this as its reason
            facts = own_facts(snapshot, run)
            if any(_is_marked(snapshot, id) for id in run.needs):
                facts = replace(facts, saw_test_data=True)
            # What is declared today says nothing about a run that was made from other inputs.
            if facts != run.facts and snapshot.freshness.is_fresh(run):
                news = replace(news, facts=facts)
            if not run.facts.saw_test_data and any(_inherits(run, earlier) for earlier in marked):
                news = replace(news, facts=replace(news.facts or run.facts, saw_test_data=True))
            if run.format == 1 and run.recipe:
                news = _with_later_digests(snapshot, run, news)
        if news != nothing:
            yield run, news


def _inherits(run: Manifest, earlier: Manifest) -> bool:
    same_row = (run.method, run.dataset) == (earlier.method, earlier.dataset)
    return same_row and passes_mark(earlier, run)


def _is_marked(snapshot: Snapshot, id: str) -> bool:
    return id in snapshot.runs.by_id and own_facts(snapshot, snapshot.runs.by_id[id]).saw_test_data


def _newly_replaced(snapshot: Snapshot) -> dict[str, list[Cell]]:
    """For each submission, the parts that a later one has too."""
    replaced: dict[str, list[Cell]] = {}
    taken = set()
    for run in reversed(snapshot.runs):
        if run.origin != "submitted" or run.error:
            continue
        for cell in run.cells:
            place = (run.method, run.dataset, run.seed, cell, run.fingerprint_of(cell.task))
            if cell in run.amendments.replaced:
                continue
            if place in taken:
                replaced.setdefault(run.id, []).append(cell)
            taken.add(place)
    return replaced


def _with_later_digests(snapshot: Snapshot, run: Manifest, news: Amendments) -> Amendments:
    """Format 1 has no digest of what code means, and none of every frame.

    They are taken while the older digests still agree, so that from then on a comment is no change.
    """
    assert run.recipe is not None
    meanings, data = {}, {}
    for name, content in run.sources.items():
        if name in run.meanings or not name.endswith(PARSED_SUFFIXES):
            continue
        path = snapshot.sources.path(run, name)
        if path and snapshot.sources.content(path) == content:
            meanings[name] = snapshot.sources.meaning(path) or content
    fit = snapshot.fits.of_run(run)
    for label, content in run.recipe.files.items():
        if fit and label not in run.meanings and fit.recipe.files.get(label) == content:
            meanings[label] = fit.meanings.get(label, content)
    if (
        fit
        and "frames" in run.data
        and FRAME_CONTENTS not in run.data
        and snapshot.freshness.is_fresh(run)
    ):
        data = {part: value for part, value in fit.data.items() if part.startswith(FRAME_CONTENTS)}
    return replace(news, meanings=meanings, data=data)
