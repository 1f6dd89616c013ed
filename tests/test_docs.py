"""The manual is complete, and its samples run as they are written."""

import ast
import re
import shutil
import subprocess
import sys

import pytest
import typer.main

import surgboard
from support import generated, reference
from support.manual import blocks, follow
from support.needs import ROOT, shared
from support.workspace import SMALL, Workspace, wait_until
from surgboard.commands.cli.app import build_app


@pytest.mark.parametrize("page", reference.PAGES)
def test_the_reference_says_what_the_code_does(page):
    assert (ROOT / "docs" / page).read_text() == reference.PAGES[page](), "Run: make reference"


def test_help_fits_one_screen_and_lists_every_command(workspace):
    said = workspace.bench("--help").stdout
    assert len(said.splitlines()) <= 40 and max(map(len, said.splitlines())) <= 80
    assert set(re.findall(r"^  ([a-z]+) ", said, flags=re.MULTILINE)) == set(
        typer.main.get_command(build_app()).commands
    )


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = (
                re.findall(r"^#+ (.*)", target.read_text(), flags=re.MULTILINE) if anchor else [""]
            )
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ], (page, anchor)


def test_plugins_and_baselines_import_only_documented_names():
    manual = "".join(
        (ROOT / f"docs/{page}.md").read_text() for page in ("plugins", "python", "tasks")
    )
    assert [
        name for name in dir(surgboard) if not re.search(rf"`{name}\b|import .*\b{name}\b", manual)
    ] == []
    for file in [*ROOT.glob("plugins/*/surgboard_*/*.py"), *ROOT.glob("baselines/**/*.py")]:
        own = next(part for part in file.relative_to(ROOT).parts if part.startswith("surgboard_"))
        for node in ast.walk(ast.parse(file.read_text())):
            if (
                isinstance(node, ast.ImportFrom)
                and node.module.startswith("surgboard")
                and not node.module.startswith(own)
            ):
                assert node.module in (
                    "surgboard",
                    "surgboard_baselines",
                    "surgboard_baselines.toolkit",
                ), file
                assert all(f"`{name.name}" in manual for name in node.names), file


def test_a_researcher_follows_the_plugin_guide(tmp_path):
    workspace = Workspace(tmp_path, None)
    of_a_kind = blocks("docs/plugins.md", "A new kind of task")
    follow(workspace, [block for block in blocks("docs/plugins.md") if block not in of_a_kind])
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "test_my_prior.py"], cwd=tmp_path, check=True
    )
    scores = workspace.results()
    assert scores["my-prior", "phase", "fold1"] == pytest.approx(1 / 4)
    for task in ("phase", "step", "instrument", "action"):
        assert scores["my-net", task, "fold1"] > 0.35
    assert all(run["outcome"]["cost"] for run in workspace.manifests("my-net*"))

    workspace.write(
        "bench.toml", (tmp_path / "bench.toml").read_text() + "[methods.my-net]\nepochs = 1"
    )
    assert "epochs changed from 8 to 1" in workspace.bench("status").stdout
    command = ("run", "my-net", "--task=phase", "--fold=fold1", "--seed=0", "--seed=1", "--seed=2")
    interrupted = workspace.start(*command)
    wait_until(lambda: len(workspace.runs("my-net*")) == 5 and workspace.workers())
    interrupted.kill()
    interrupted.communicate()
    assert "[2/2] done" in workspace.bench(*command).stdout
    workspace.bench("publish")
    assert "3 seeds" in (tmp_path / "site/index.html").read_text()


def test_a_hospital_follows_the_page_on_its_own_data(tmp_path):
    import openpyxl

    workspace, book = Workspace(tmp_path, None), openpyxl.Workbook()
    book.active.append(["Video", "Start", "End", "Phase"])
    for case in range(1, 5):
        generated.write_video(
            tmp_path / f"recordings/case {case}.mp4", generated.drawn(str(case), 60)[1], rate=5
        )
        book.active.append([f"case {case}.mp4", "0:00", f"0:0{case + 2}", "Exposure"])
        book.active.append([f"case {case}.mp4", f"0:0{case + 2}", "0:12", "Dissection"])
    book.save(tmp_path / "recordings/Phase times.xlsx")
    assert "recordings: 0 problems" in follow(
        workspace, blocks("docs/datasets.md", "Your own data")
    )
    assert workspace.results()["elapsed-time", "phase", "fold1"] > 0.9
    assert "elapsed-time" in (tmp_path / "site/index.html").read_text()


def test_an_author_follows_the_page_on_scoring(tmp_path, simulated):
    workspace = Workspace(tmp_path, None)
    # With the files in place, fetching only checks them.
    (tmp_path / "data").mkdir()
    shutil.copytree(shared("data/psi-ava"), tmp_path / "data/psi-ava")
    shutil.copytree(simulated(), tmp_path / "predictions")
    said = follow(workspace, blocks("docs/scoring.md"))
    assert "ahead of tapir (reported)" in said and r"mine & \textbf{61.11" in said


def test_the_python_samples_run(workspace):
    for _, code in blocks("docs/python.md"):
        subprocess.run([sys.executable, "-c", code], cwd=workspace.root, check=True)
    assert len(workspace.runs()) == 8 and (workspace.root / "site/index.html").exists()


def test_the_rest_of_the_python_interface(workspace, tmp_path):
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
