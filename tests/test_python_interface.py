"""All that a command does can be done from Python."""

import inspect
from dataclasses import fields

import pytest

import surgboard
from support import reference
from support.workspace import SMALL, Workspace
from surgboard import Bench, InputError, Method, check_plugin
from surgboard.planning.plan import Request
from surgboard.records.manifest import Facts
from surgboard.tasks.formats.parsed import Hints
from surgboard_leaderboard.api import Leaderboard

OTHER_NAMES = {
    "data add": [Bench.add_dataset],
    "data check": [Bench.check_dataset],
    "data fetch": [Bench.fetch_dataset],
    "new": [Bench.new_plugin],
    "check": [check_plugin],
    "list": [Bench.methods, Bench.params],
    "status": [Bench.plan],
    "logs": [Bench.log],
    "cache list": [Bench.cache_sizes],
    "cache move": [Bench.move_cache],
    "cache clear": [Bench.clear_cache],
}
AS_FUNCTIONS = {
    "--dry-run": Bench.estimate,
    "--slurm": Bench.send_to_slurm,
    "--template": Bench.export_templates,
    "--key": Leaderboard.key,
}
ONLY_IN_A_TERMINAL = {"--json", "--csv", "--yes", "--follow", "--all"}
KEYWORDS = {
    "selection": {own.name for own in fields(Request)} | {"overrides"},
    "hints": {own.name for own in fields(Hints)},
    "facts": set(Facts.__struct_fields__),
    "grid": {"overrides"},
}


@pytest.mark.parametrize("name", reference.commands())
def test_each_command_has_a_function_that_takes_its_options(name):
    word = name.split()[-1]
    functions = OTHER_NAMES.get(name) or [getattr(Bench, word, None) or getattr(Leaderboard, word)]
    taken = {key for function in functions for key in inspect.signature(function).parameters}
    taken |= {keyword for key in taken for keyword in KEYWORDS.get(key, ())}
    options = [own for own in reference.commands()[name].params if own.param_type_name == "option"]
    lacking = {own.opts[0] for own in options if not {own.name, own.name.removesuffix("s")} & taken}
    # check_plugin takes settings in the row's name, and predict returns what --out would hold.
    otherwise = {"check": {"--set"}, "predict": {"--out"}}.get(name, set())
    assert lacking <= {*AS_FUNCTIONS, *ONLY_IN_A_TERMINAL, *otherwise}


def test_a_notebook_sets_up_runs_and_filters(tmp_path):
    bench = Bench.init(tmp_path)
    assert bench.datasets().name.tolist() == ["synthetic"] and "Then: " in bench.fetch_dataset(
        "misaw"
    )
    bench.new_plugin("mine")
    assert bench.methods().set_index("name").runs_on["mine"] == ["synthetic"]
    assert bench.params("elapsed-time[bandwidth=0.5]")["bandwidth"] == 0.5
    assert bench.estimate("class-prior", tasks="phase").fold.tolist() == ["fold1", "fold2"]
    bench.run("class-prior", "elapsed-time", tasks=["phase", "tool"], seeds=[0, 1])
    found = bench.results(
        "class-prior", datasets="synthetic", tasks="phase", folds="fold2", seeds=1
    )
    assert set(zip(found.method, found.task, found.fold, found.seed, strict=True)) == {
        ("class-prior", "phase", "fold2", 1)
    }
    assert bench.log("class-prior").name == "log.txt"
    assert [
        path.name for path in bench.export_templates("synthetic", tmp_path / "out", task="phase")
    ] == ["phase.csv"] * 2
    bench.move_cache(tmp_path / "fast")
    assert bench.cache_sizes()["synthetic"] > 0
    bench.clear_cache()
    assert bench.cache_sizes() == {}
    with pytest.raises(InputError, match="Did you mean datasets"):
        bench.results(dataset="synthetic")


def test_a_method_from_a_notebook_is_told_how_to_run(workspace):
    bench = Bench(workspace.root)
    with pytest.raises(InputError, match="%%writefile my_method"):
        bench.run(Method(name="m", tasks=["phase"], fit=print))
    workspace.add_plugin("m", file="my_method.py")
    workspace.plugins.clear(), workspace.configure(SMALL)
    for _ in range(2):
        bench.add_plugin(workspace.root / "my_method.py")
    assert set(bench.run("m").method) == {"m"} and bench.workspace.settings.plugins == [
        "my_method.py"
    ]


def test_results_are_exported_applied_merged_and_kept(workspace, tmp_path):
    bench = surgboard.Bench(workspace.root)
    assert set(bench.plan("elapsed-time").state) == {"new"}
    scores = bench.run("elapsed-time").value.tolist()
    bench.export("elapsed-time", tmp_path / "out")
    assert bench.submit(tmp_path / "out", "synthetic", "copy").value.tolist() == scores
    frames = next(workspace.root.glob("results/cache/synthetic/*"))
    assert len(bench.predict("elapsed-time", frames, fps=1, fold="fold1")["phase"]) == 24
    assert "problem" not in bench.check_dataset("synthetic").kind.tolist()
    other = surgboard.Bench(Workspace(tmp_path / "other").root)
    assert len(other.merge(workspace.root)) == 3
    other.rename("copy", "spare"), other.remove("spare"), other.rebuild()
    Workspace(tmp_path / "other", SMALL + "[methods.elapsed-time]\nbandwidth = 0.5")
    assert len(list(tmp_path.glob("other/results/runs/*/work/*"))) == 6
    other.prune()
    assert not list(tmp_path.glob("other/results/runs/*/work/*")) and other.results().empty
    other.keep("elapsed-time")
    assert other.results().value.tolist() == scores
    workspace.add_plugin("bad", fit="1 / 0")
    with pytest.raises(surgboard.JobFailed, match="ZeroDivisionError"):
        bench.run("bad", folds=["fold1"])
