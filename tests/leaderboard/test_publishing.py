import csv
import getpass
import re
import shutil
import socket
import subprocess
import textwrap
from xml.etree import ElementTree

from support.crowd import HOSTILE
from support.needs import program
from support.workspace import BENCH, Workspace


def site_text(workspace, pattern="*"):
    files = [path for path in (workspace.root / "site").rglob(pattern) if path.is_file()]
    return "\n".join(f"{path.relative_to(workspace.root)}\n{path.read_text()}" for path in files)


def test_a_site_holds_no_frame_path_user_host_or_case_name(published):
    text = site_text(published)
    for private in (published.root.parent.name, "private/", "base64", "Jane", "Smith"):
        assert private not in text
    for name in (socket.gethostname(), getpass.getuser()):
        assert not re.search(rf"(?<![\w:-]){re.escape(name)}(?![\w-])", text)
    assert "trained[weights=…/w.bin]" in text and "Surgery 1" in text


def test_true_timelines_of_private_labels_are_published_only_on_request(published, tmp_path):
    page = "site/datasets/lab/run/class-prior.html"
    assert (
        "Predicted phase of" in (text := (published.root / page).read_text())
        and "True phase of" not in text
    )
    copy = Workspace(shutil.copytree(published.root, tmp_path / "copy"), None)
    copy.write(
        "bench.toml",
        (copy.root / "bench.toml").read_text().replace("fps = 1", "fps = 1\npublish_labels = true"),
    )
    copy.bench("publish")
    assert "True phase of Jane" in (copy.root / page).read_text()


def test_publishing_touches_only_its_own_files(workspace):
    workspace.bench("run", "class-prior", "elapsed-time")
    workspace.write("site/index.html", "mine")
    assert "did not write" in workspace.refusal("publish")
    (workspace.root / "site/index.html").rename(workspace.root / "site/CNAME")
    workspace.bench("publish")
    workspace.write("site/datasets/synthetic/run/notes.txt", "mine")
    workspace.bench("store", "remove", "elapsed-time", "--yes")
    workspace.bench("publish")
    left = sorted(path.name for path in (workspace.root / "site/datasets/synthetic/run").iterdir())
    assert [name for name in left if ".class-prior." not in name] == [
        "class-prior.html",
        "notes.txt",
    ] and (workspace.root / "site/CNAME").read_text() == "mine"
    assert "holds the results" in workspace.refusal("publish", "--out", ".")


def test_synthetic_data_is_marked_on_each_of_its_pages(published):
    for page in (published.root / "site/datasets/second").rglob("*.html"):
        assert "Synthetic data." in page.read_text()
    assert "second (synthetic)" in published.bench("table", "--dataset", "second").stdout


def test_charts_are_svg_files_and_the_pareto_front_is_marked(published):
    charts = {
        path.name: ElementTree.parse(path)
        for path in (published.root / "site/datasets/synthetic").rglob("*.svg")
    }
    front = {
        mark[0].text.rpartition(": ")[0].rstrip("‡¶")
        for mark in charts["synthetic-phase-macs.svg"].iter()
        if mark.get("class") == "point front"
    }
    assert "=1+1" in front and HOSTILE[0] not in front and HOSTILE[4] not in front
    assert any("latency" in name for name in charts)


def test_names_stay_text_in_csv_and_markdown_and_only_a_ranked_result_is_bold(published):
    rows = list(
        csv.reader(
            published.bench("table", "--format", "csv", "--dataset", "lab").stdout.splitlines()
        )
    )
    assert "'=1+1" in [row[0] for row in rows]
    lines = published.bench("table", "--format", "markdown", "--dataset", "lab").stdout.splitlines()
    assert any(line.startswith(r"| \<script\>") for line in lines)
    bold = [line for line in lines if "| **" in line]
    assert len(bold) == 1 and "†" not in bold[0] and "‡" not in bold[0]


def test_the_worst_keyframes_go_to_a_private_page(workspace):
    workspace.bench("run", "class-prior")
    path = workspace.root / workspace.bench("show", "class-prior", "--count", "2").stdout.strip()
    page = path.read_text()
    # Two keyframes of each of six tasks. A label map is shown as true, as predicted and as mistakes.
    assert page.count("data:image/jpeg") == 16 and "True: " in page and "2 missed" in page
    assert "Missed: Grasper" in page and "IoU: " in page
    assert path.stat().st_mode & 0o077 == 0 and path.is_relative_to(workspace.root / "results")


def test_the_workflows_commands_put_a_pull_requests_files_on_the_board(workspace):
    workspace.bench("init", "--github")
    workspace.bench("run", "elapsed-time")
    workspace.bench("export", "elapsed-time", "--out", "submissions/synthetic/--my $(method)")
    workspace.write("submissions/synthetic/--my $(method)/method.toml", 'pretraining = "Drawings"')
    shutil.rmtree(workspace.root / "results")
    workflow = workspace.root / ".github/workflows/leaderboard.yml"
    script = textwrap.dedent(re.search(r"run: \|\n((?: {10}.*\n)+)", workflow.read_text())[1])
    environment = {
        "PATH": f"{BENCH.removesuffix('/bench')}:/usr/bin:/bin",
        "GITHUB_STEP_SUMMARY": "summary.md",
    }
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=workspace.root, env=environment, check=True
    )
    assert "(method)" in (workspace.root / "summary.md").read_text()
    assert (
        "--my $(method)" in (page := (workspace.root / "site/index.html").read_text())
        and "Drawings" in page
    )


def test_the_workflow_passes_actionlint(workspace):
    workspace.bench("init", "--github")
    subprocess.run(
        [program("actionlint"), workspace.root / ".github/workflows/leaderboard.yml"], check=True
    )
