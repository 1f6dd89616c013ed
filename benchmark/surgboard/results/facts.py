"""What a reader must know of a result, from what it and the runs that it needs have declared."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from surgboard.errors import InputError
from surgboard.files.settings import FILE_NAME, MethodSettings, Table, read_settings
from surgboard.methods.known_weights import named_in
from surgboard.methods.regime import Regime
from surgboard.methods.variants import stated_settings
from surgboard.planning.overlap import check_has_seen
from surgboard.planning.snapshot import Snapshot
from surgboard.records.amending import read_run
from surgboard.records.combining import built_on, each_once, filled_in
from surgboard.records.manifest import Facts, Manifest
from surgboard.records.store import Store


def own_facts(snapshot: Snapshot, run: Manifest) -> Facts:
    """As they were stored, with what its plugin and `bench.toml` add today."""
    workspace = snapshot.workspace
    stated = stated_settings(workspace.settings.methods, run.method)
    if unchecked := set(stated.has_seen) - set(run.facts.has_seen):
        check_has_seen(workspace, unchecked, run.method)
    facts = with_stated(run.facts, stated)
    if fit := snapshot.fits.of_run(run):
        facts = filled_in(facts, fit.facts)
        if stated.pretraining:  # the fit adds the datasets of pretrain_on
            facts = replace(facts, pretraining=fit.facts.pretraining)
    known = named_in(facts.pretraining or "")
    has_seen = each_once(facts.has_seen, *(weights.has_seen for weights in known))
    dataset = workspace.dataset_if_present(run.dataset) if has_seen else None
    if dataset is None or facts.has_seen_tested:
        return replace(facts, has_seen=has_seen)
    overlap = snapshot.seen_tests.overlap(has_seen, dataset, run.tasks)
    return replace(facts, has_seen=has_seen, has_seen_tested=overlap)


def with_stated(facts: Facts, stated: MethodSettings) -> Facts:
    """`bench.toml` may correct what was declared, but cannot remove a test-data mark."""
    own = Facts(
        description=stated.description or "",
        link=stated.link,
        pretraining=stated.pretraining,
        has_seen=each_once(facts.has_seen, stated.has_seen),
        saw_test_data=stated.saw_test_data,
    )
    return replace(filled_in(own, facts), floor=facts.floor, one_file=facts.one_file)


def run_facts(snapshot: Snapshot, run: Manifest) -> Facts:
    """The facts of a run together with those of all the runs that it needs."""
    return _pipeline_facts(
        run,
        snapshot.runs.by_id,
        own=lambda link: own_facts(snapshot, link),
        used=lambda link: used_runs(snapshot, link),
        row=lambda link: snapshot.runs.rows[link.method, link.dataset],
    )


def used_runs(snapshot: Snapshot, run: Manifest) -> list[str]:
    """The needed runs whose predictions it uses. From the others it takes weights alone."""
    if run.uses is not None or not run.needs:
        return run.uses or []
    if (fit := snapshot.fits.of_run(run)) is None:
        return run.needs
    pairs = zip(fit.needs, run.needs, strict=False)
    return [id for need, id in pairs if need not in fit.starts_from]


def facts_in_folder(folder: Path) -> Facts:
    """Of a run folder from anywhere, as its own workspace shows them. No plugin is run."""
    run, tables = read_run(folder), tables_around(folder)
    runs = {run.id: run}
    if folder.resolve().parent.name == "runs":
        store = Store(folder.resolve().parent.parent)
        runs = {other.id: other for other in store.read_folders(store.run_ids())} | runs
    facts = _pipeline_facts(
        run,
        runs,
        own=lambda link: with_stated(link.facts, stated_settings(tables, link.method)),
        used=lambda link: link.needs if link.uses is None else link.uses,
        row=lambda link: [
            other
            for other in runs.values()
            if (other.method, other.dataset) == (link.method, link.dataset)
        ],
    )
    return replace(facts, regime=known_regime(run))


def known_regime(run: Manifest) -> Regime | None:
    """None for a submission whose files did not say what it was trained on."""
    if run.recipe is None:
        return run.facts.regime
    return run.recipe.regime or Regime()


def tables_around(folder: Path) -> Mapping[str, Table]:
    """The methods' tables in the `bench.toml` of the workspace that a run folder lies in."""
    runs = folder.absolute().parent
    settings = runs.parent.parent / FILE_NAME
    if runs.parts[-2:] != ("results", "runs") or not settings.is_file():
        return {}
    try:
        return read_settings(settings).methods
    except InputError as error:
        raise InputError(
            f"{settings} may say that these runs saw test data, but cannot be read: {error}"
        ) from None


def _pipeline_facts(
    run: Manifest,
    runs: Mapping[str, Manifest],
    *,
    own: Callable[[Manifest], Facts],
    used: Callable[[Manifest], list[str]],
    row: Callable[[Manifest], Sequence[Manifest]],
    above: tuple[str, ...] = (),
) -> Facts:
    facts = own(run)
    needed = {}
    for id in run.needs:
        needed[id] = Facts()  # of a run that is not here, nothing is disclosed
        if id in runs and id not in above:
            path = (*above, run.id)
            needed[id] = _pipeline_facts(runs[id], runs, own=own, used=used, row=row, above=path)
    whole = built_on(facts, list(needed.values()), [needed[id] for id in used(run) if id in needed])
    inherits_mark = any(passes_mark(other, run) for other in row(run))
    return replace(
        whole, saw_test_data=whole.saw_test_data or whole.has_seen_tested or inherits_mark
    )


def passes_mark(earlier: Manifest, run: Manifest) -> bool:
    """Whether `run` inherits the test-data mark of an earlier run of its row.

    It does so even if that run is stale or replaced, since its author has seen the test data.
    """
    return (
        earlier.facts.saw_test_data
        and earlier.created < run.created
        and not (earlier.error or earlier.validate)
        and bool(set(earlier.tasks) & set(run.tasks))
    )
