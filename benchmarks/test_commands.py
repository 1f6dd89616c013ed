"""Whole commands, on small and large workspaces. Each figure is the median of three."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np

from support.crowd import crowd, submit_simulated
from support.needs import shared
from support.workspace import Workspace
from surgboard import Bench

# A child's peak memory starts at its parent's, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measured(workspace, *arguments, before=lambda: None, rounds=3):
    """Seconds, and peak memory."""
    command, runs = [sys.executable, "-c", LAUNCHER, workspace.command, *arguments], []
    for _ in range(rounds):
        before()
        runs.append(subprocess.check_output(command, cwd=workspace.root).split())
    return np.median(np.array(runs, dtype=float), axis=0)


def seconds(*given, **options):
    return f"{measured(*given, **options)[0]:.2f} s"


def test_everyday_commands(psi_ava, simulated, note):
    def start_over():
        shutil.rmtree(psi_ava.root / "results", ignore_errors=True)

    note("`bench --help`", seconds(psi_ava, "--help"), "0.3 s")
    note(
        "`bench run --all`: three floors on PSI-AVA",
        seconds(psi_ava, "run", "--all", before=start_over),
        "15 s",
    )
    note("The same with nothing to do", seconds(psi_ava, "run", "--all"), "1 s")
    note(
        "`bench submit`, eight files",
        seconds(psi_ava, "submit", simulated, "--method", "m", "--replace"),
    )
    psi_ava.bench("export", "m")
    note("`bench score`, the same as CSV tables", seconds(psi_ava, "score", "export"))
    for command in [
        "list",
        "status",
        "results",
        "compare m class-prior",
        "table",
        "publish",
        "show m",
        "export m",
        "data check",
        "store rebuild",
        "check elapsed-time",
    ]:
        note(f"`bench {command}`", seconds(psi_ava, *command.split()))


def test_ten_times_psi_ava(psi_ava, simulated, tmp_path, note):
    """Each surgery is repeated ten times, 20,000 frame numbers apart."""
    shifts, large = (
        range(0, 200_000, 20_000),
        Workspace(tmp_path / "large", "[datasets.psi-ava]\npartial = true"),
    )

    def shifted(name, by):
        return f"{name[:8]}{int(name[8:13]) + by:06d}.jpg"

    root = shared("data/psi-ava")
    for path in root.glob("**/psi-ava_extended/*/annotations/val.csv"):
        rows = [line.split(",", 2) for line in path.read_text().splitlines()]
        large.write(
            path.relative_to(root),
            "".join(f"{a},{int(b) + by},{c}\n" for by in shifts for a, b, c in rows),
        )
    for path in root.glob("**/val_coco_anns*"):
        coco = json.loads(path.read_text())
        coco["images"] = [
            image | {"id": image["id"] + by, "file_name": shifted(image["file_name"], by)}
            for by in shifts
            for image in coco["images"]
        ]
        coco["annotations"] = [
            row | {"image_name": shifted(row["image_name"], by)}
            for by in shifts
            for row in coco["annotations"]
        ]
        large.write(path.relative_to(root), coco)
    for path in simulated.glob("*/*.json"):
        entries = json.loads(path.read_text()).items()
        large.write(
            "in" / path.relative_to(simulated),
            {shifted(name, by): entry for by in shifts for name, entry in entries},
        )
    np.testing.assert_allclose(
        *(list(scores.values()) for scores in (large.scores("in"), psi_ava.scores(simulated)))
    )
    time_ratio, memory_ratio = np.divide(
        measured(large, "score", "in"), measured(psi_ava, "score", simulated)
    )
    note("`bench score` at ten times PSI-AVA's size: time", f"{time_ratio:.1f}×", "12×")
    note("The same: peak memory", f"{memory_ratio:.1f}×", "12×")


def test_a_site_of_50_methods(psi_ava, note):
    def without_a_site():
        shutil.rmtree(psi_ava.root / "site", ignore_errors=True)

    def with_a_new_result():
        submit_simulated(psi_ava.root, f"new-{len(psi_ava.runs())}", 2)

    def without_scores():
        without_a_site()
        (psi_ava.root / "results/results.db").unlink()

    crowd(psi_ava.root, 50)
    note(
        "`bench publish`, 50 methods on PSI-AVA, scoring them all",
        seconds(psi_ava, "publish", before=without_scores),
        "30 s",
    )
    note("The same, already scored", seconds(psi_ava, "publish", before=without_a_site), "30 s")
    note(
        "The same, after one new result",
        seconds(psi_ava, "publish", before=with_a_new_result),
        "5 s",
    )
    note(
        "Its front page",
        f"{(psi_ava.root / 'site/index.html').stat().st_size / 1e6:.2f} MB",
        "1 MB",
    )


def test_5000_runs(tmp_path, note):
    """125 variants with 20 seeds, made by copying two real runs."""
    names = [f"variant-{number}" for number in range(125)]
    tables = "".join(f'[methods.{name}]\nbase = "elapsed-time"\n' for name in names)
    workspace = Workspace(tmp_path, f'[datasets.lab]\nlabels = "l.csv"\nfps = 1\n{tables}')
    rows = [f"v{video},{n},{n // 9},{n // 4}" for video in range(8) for n in range(99)]
    workspace.write("l.csv", "\n".join(["video,frame,phase,step", *rows]))
    workspace.configure(f"seeds = {list(range(20))}\n{workspace.settings}")
    workspace.bench("run", "class-prior", "elapsed-time", "relative-time", "--jobs", "2")
    for folder in workspace.runs("elapsed-time*"):
        manifest = json.loads((folder / "manifest.json").read_text())
        for name in names:
            made = shutil.copytree(folder, folder.with_name(f"{name}-{folder.name}"))
            (made / "manifest.json").write_text(
                json.dumps(manifest | {"id": made.name, "method": name})
            )
    assert (
        "Nothing to run" in workspace.bench("run", "--all").stdout and len(workspace.runs()) > 5000
    )
    note("`bench results` with 5,000 runs", seconds(workspace, "results"), "2 s")
    note(
        "`bench run --all` with nothing to do among them", seconds(workspace, "run", "--all"), "2 s"
    )


def test_storing_a_result_at_ten_times_the_surgeries(tmp_path, note):
    def stored(count):
        names, rng = [f"op{number}" for number in range(count + 1)], np.random.default_rng(0)
        table = f'[datasets.lab]\nlabels = "labels.csv"\nfps = 1\nfolds.test = {names[1:]}'
        workspace = Workspace(tmp_path / str(count), table)
        rows = [f"{name},{at},{at // 150}" for name in names for at in range(1000)]
        workspace.write("labels.csv", "\n".join(["video,frame,phase", *rows]))
        bench, scores = Bench(workspace.root), {name: rng.random((1000, 7)) for name in names[1:]}
        bench.dataset("lab")
        began = time.perf_counter()
        bench.submit(scores, "lab", "m")
        return time.perf_counter() - began

    stored(5)  # this imports what it needs
    few, many = stored(50), stored(500)
    note("Storing a result for 500 surgeries of 1,000 keyframes", f"{many:.1f} s")
    note("The same, against 50 surgeries", f"{many / few:.1f}×", "12×")
