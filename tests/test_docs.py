"""The manual is complete, and its samples run as they are written."""

import ast
import re
import shutil
import subprocess
import sys

import openpyxl
import pytest
import typer.main

from support import generated, reference
from support.manual import follow
from support.needs import ROOT, backbone_download, shared
from support.workspace import Workspace, wait_until
from surgboard import Bench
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
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = (
                re.findall(r"^#+ (.*)", target.read_text(), flags=re.MULTILINE) if anchor else [""]
            )
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ], (page, anchor)


def test_plugins_and_baselines_import_only_public_names():
    public = reference.public_names()
    for file in [*ROOT.glob("plugins/*/surgboard_*/*.py"), *ROOT.glob("baselines/**/*.py")]:
        own = next(part for part in file.relative_to(ROOT).parts if part.startswith("surgboard_"))
        for node in ast.walk(ast.parse(file.read_text())):
            if (
                isinstance(node, ast.ImportFrom)
                and node.module.startswith("surgboard")
                and not node.module.startswith(own)
            ):
                assert {name.name for name in node.names} <= public.get(node.module, {}).keys(), (
                    file
                )


def prepare(workspace, page):
    """What the page takes its reader to have."""
    if page in ("tutorials/score-my-files.md", "scoring.md"):
        # With the files in place, fetching only checks them.
        shutil.copytree(shared("data/psi-ava"), workspace.root / "data/psi-ava")
    if page == "scoring.md":
        tool = shared("tools/simulate_predictions.py")
        command = [sys.executable, tool, "data/psi-ava", "predictions", "--seed", "1"]
        subprocess.run(command, cwd=workspace.root, check=True)
    if page == "datasets.md":
        (workspace.root / "JIGSAWS").mkdir()
        for path in shared("data/jigsaws").iterdir():
            if path.is_dir():
                shutil.copytree(
                    path,
                    workspace.root / "JIGSAWS" / path.name,
                    ignore=shutil.ignore_patterns("video"),
                )
    if page == "tutorials/benchmark-an-encoder.md":
        backbone_download("resnet18.a1_in1k")
    if page == "tutorials/my-hospital.md":
        book = openpyxl.Workbook()
        book.active.append(["Video", "Start", "End", "Phase"])
        for case in range(1, 5):
            frames = generated.drawn(str(case), 60)[1]
            generated.write_video(workspace.root / f"recordings/case {case}.mp4", frames, rate=5)
            book.active.append([f"case {case}.mp4", "0:00", f"0:0{case + 2}", "Exposure"])
            book.active.append([f"case {case}.mp4", f"0:0{case + 2}", "0:12", "Dissection"])
        book.save(workspace.root / "recordings/Phase times.xlsx")


WITH_SAMPLES = [
    str(path.relative_to(ROOT / "docs"))
    for path in sorted(ROOT.glob("docs/**/*.md"))
    if "```console" in path.read_text() and path.name not in ("plugins.md", "new-kinds.md")
]


@pytest.mark.parametrize("page", WITH_SAMPLES)
def test_a_reader_follows_a_page_and_sees_what_it_shows(tmp_path, page):
    workspace = Workspace(tmp_path, None)
    prepare(workspace, page)
    assert follow(workspace, f"docs/{page}")


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("guide"), None)
    workspace.forks = False  # one page is typed into the installed command
    follow(workspace, "docs/plugins.md")
    workspace.forks = True
    return workspace


def test_a_researcher_follows_the_plugin_guide(guide):
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "test_my_prior.py"], cwd=guide.root, check=True
    )
    Bench(guide.root).add_plugin(guide.root / "my_head.py")
    head = "my-head[backbone=test_resnet,side=32,weights=none]"
    guide.bench("run", head, "--dataset=synthetic", "--task=phase", "--fold=fold1")
    scores = guide.results("--dataset=synthetic")
    assert scores["my-prior", "phase", "fold1"] == pytest.approx(1 / 4)
    assert scores["my-net", "step", "fold1"] > 0.35 and scores[head, "phase", "fold1"] > 0.35
    assert all(run["outcome"]["cost"] for run in guide.manifests("my-net*"))


@pytest.mark.full
def test_the_guides_backbone_learns_all_four_tasks_and_goes_on_after_a_kill(guide, tmp_path):
    workspace = Workspace(shutil.copytree(guide.root, tmp_path / "copy"), None)
    command = ("run", "my-net", "--dataset=synthetic", "--fold=fold1")
    workspace.bench(*command)
    scores = workspace.results("--dataset=synthetic")
    for task in ("phase", "step", "instrument", "action"):
        assert scores["my-net", task, "fold1"] > 0.35
    workspace.write(
        "bench.toml", (workspace.root / "bench.toml").read_text() + "[methods.my-net]\nepochs = 1"
    )
    assert "epochs changed from 8 to 1" in workspace.bench("status").stdout
    command += ("--task=phase", "--seed=0", "--seed=1", "--seed=2")
    interrupted = workspace.start(*command)
    wait_until(lambda: len(workspace.runs("my-net*")) == 5 and workspace.workers())
    interrupted.kill()
    interrupted.communicate()
    assert "[2/2] done" in workspace.bench(*command).stdout
    workspace.bench("publish")
    assert "3 seeds" in (workspace.root / "site/index.html").read_text()
