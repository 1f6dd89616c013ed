"""Staleness follows what a job read."""

import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.workspace import Workspace
from surgboard.methods.tracking.meaning import meaning_of

ONE_FOLD = ("--fold", "fold1")
READS_IN_MANY_WAYS = """
import ctypes, importlib.util, json, os, pathlib, sqlite3, subprocess, sys
import lablib, torch_utils
here = pathlib.Path(__file__).parent
json.loads((here / "config.json").read_text())
open("notes.bin", "r+b").close()
spec = importlib.util.spec_from_file_location("by_path", here / "configs/by_path.py")
spec.loader.exec_module(importlib.util.module_from_spec(spec))
subprocess.run([sys.executable, here / "tools/train.py"], check=True)
os.system("cd code/tools && sh prepare.sh --config=options.yaml")
sqlite3.connect("table.db").execute("select 1")
np.load("large.npy", mmap_mode="r")
"""


def stale_reasons(workspace, *arguments):
    lines = workspace.bench("status", *arguments).stdout.splitlines()
    found = [line.partition("stale: ")[2] for line in lines if "stale: " in line]
    return {reason for line in found for reason in line.split("; ")}


def test_every_file_that_a_job_opened_or_started_counts(workspace, tmp_path):
    files = {
        "code/torch_utils.py": "A = {}",
        "code/config.json": "[{}]",
        "code/configs/by_path.py": "A = {}",
        "code/tools/train.py": "import model; A = {}",
        "code/tools/model.py": "A = {}",
        "code/tools/prepare.sh": "true {}",
        "code/tools/options.yaml": "{}",
        "code/beside.bin": "{}",
        "notes.bin": "{}",
        "one/w.pt": "{}",
        "../my-packages/lablib.py": "A = {}",
    }

    def write_all(number):
        for name, content in files.items():
            workspace.write(name, content.format(number))
        np.save(workspace.root / "large.npy", np.full(9 * 2**20, number, dtype=np.uint8))
        workspace.write("table.db", b"" if number == 1 else b"\0")

    write_all(1)
    workspace.write("two/w.pt", "same")
    workspace.environment["PYTHONPATH"] = str(tmp_path / "my-packages")
    # The job opens neither of these, as if a compiled library did.
    declared = 'params={"weights": ["one/w.pt", "two/w.pt"], "more": "beside.bin"}'
    workspace.add_plugin("m", file="code/main.py", declared=declared, fit=READS_IN_MANY_WAYS)
    workspace.bench("run", "m", *ONE_FOLD)
    assert stale_reasons(workspace, "m") == set()
    write_all(2)
    named = {"code/beside.bin", "one/w.pt", "../my-packages/lablib.py"}
    assert stale_reasons(workspace, "m") == {
        *(f"{name} changed" for name in [*files.keys() - named, "large.npy", "table.db"]),
        f"{tmp_path}/my-packages/lablib.py changed",
        "the file for more (beside.bin) changed",
        "the file for another weights (w.pt) changed",
    }


def test_outputs_caches_datasets_and_libraries_do_not_count(workspace, tmp_path):
    workspace.write("lab/labels.csv", "video,frame,phase\na,0,x\na,1,y\nb,0,x\nb,1,y")
    workspace.configure('[datasets.lab]\npath = "lab"\nlabels = "labels.csv"\nfps = 1')
    others = ["lab/notes.txt", "env/site-packages/library.txt", "../hub/weights.bin", "count.txt"]
    for name in [*others, "out/given.txt"]:
        workspace.write(name, "1")
    workspace.environment["TORCH_HOME"] = str(tmp_path / "hub")
    fit = f"""
    import os, pathlib
    for name in {others}:
        open(name).read()
    pathlib.Path("count.txt").write_text(run.fold)
    os.system(f"echo {{run.fold}} > by-shell.json; echo $$ > out/{{run.fold}}.ckpt")
    open("by-shell.json").read()
    open(os.__file__).read()
    """
    workspace.add_plugin("m", declared='params={"out": "out", "loss": "focal"}', fit=fit)
    workspace.bench("run", "m")
    workspace.bench("run", "m", "--seed", "1")
    for name in [*others, "by-shell.json", "focal/new.txt"]:
        workspace.write(name, "2")
    assert "Nothing to run" in workspace.bench("run", "m", "--seed", "0", "--seed", "1").stdout
    assert {name for run in workspace.manifests() for name in run["sources"]} == {
        "m.py",
        "out/given.txt",
    }
    assert "Nothing to prune" in workspace.bench("store", "prune").stdout
    workspace.write("out/given.txt", "2")
    assert stale_reasons(workspace, "m") == {"out/given.txt changed"}


def test_comments_and_formatting_are_no_change(workspace):
    def write_all(helper, settings, named):
        workspace.write("helper.py", helper)
        workspace.write("settings.toml", settings)
        workspace.write("repository/model.py", named)

    write_all("def f(x):\n    return {'a': x}", "a = [1, 2]", "B = 1")
    fit = "import helper, repository.model; open('settings.toml').read()"
    workspace.add_plugin("m", declared='params={"code": "repository"}', fit=fit)
    workspace.bench("run", "m", *ONE_FOLD)
    write_all(
        'def f( x ):\n  """Says."""\n  return {"a": (x),}  # why', "a = [\n1,\n2]  # c", "B=1"
    )
    assert len(workspace.results()) == 2
    write_all("def f(x):\n    return {'a ': x}", "a = [2, 1]", "B = 1.0")
    assert stale_reasons(workspace, "m") == {
        "helper.py changed",
        "settings.toml changed",
        "the file for code (repository) changed",
    }


VALUES = st.sampled_from([0, 1, 1.0, True, None, "", "1", b"1", [], (), [1], "# a", "a  b", "a b"])


@given(VALUES, VALUES)
def test_code_means_the_same_only_if_its_values_are(first, second):
    meanings = [meaning_of("a.py", f"x = {value!r}".encode()) for value in (first, second)]
    assert (meanings[0] == meanings[1]) == (repr(first) == repr(second))


def test_a_docstring_counts_where_the_program_reads_it():
    programs = [f'"""--rate={rate}"""\nparse(__doc__)'.encode() for rate in (1, 2)]
    assert meaning_of("a.py", programs[0]) != meaning_of("a.py", programs[1])


def test_an_outside_file_still_counts_after_the_workspace_has_moved(workspace, tmp_path):
    outside = workspace.write("../shared.json", "1").resolve()
    workspace.add_plugin("m", fit=f"open({str(outside)!r}).read()")
    workspace.bench("run", "m", *ONE_FOLD)
    moved = Workspace(shutil.copytree(workspace.root, tmp_path / "far/away"), None)
    assert stale_reasons(moved, "m") == set()
    outside.write_text("2")
    assert stale_reasons(moved, "m") == {f"{outside} changed"}


def test_features_follow_code_that_only_their_computation_imports(workspace):
    top = """
    def features(run, video):
        def compute():
            import encoder
            print("computed")
            return np.full(1, encoder.VALUE)
        return run.cached(video, "x", compute)
    """
    workspace.add_plugin(
        "m",
        top=top,
        declared='needs_frames=True, tasks=["phase"]',
        predict="print('value', features(run, video)[0])",
    )
    for value, seed, computed in [(1, 0, 2), (1, 1, 0), (2, 1, 2)]:
        workspace.write("encoder.py", f"VALUE = {value}")
        if value == 2:  # also the seed that found them in the cache, and never imported the encoder
            assert len(workspace.bench("status", "m").stdout.split("encoder.py changed")) == 3
        workspace.bench("run", "m", "--seed", seed, *ONE_FOLD)
        log = workspace.bench("logs").stdout
        assert (log.count("computed"), log.count(f"value {value}")) == (computed, 2)


def test_features_follow_a_backbone_that_a_plugin_registers_with_timm(monkeypatch):
    import timm

    from surgboard_baselines.encoders.building import is_own_code

    monkeypatch.setitem(timm.models._registry._model_entrypoints, "ours", lambda: None)
    assert is_own_code("ours") and not is_own_code("resnet50.a1_in1k")


def test_a_frame_that_is_replaced_in_place_is_noticed(workspace):
    rows = [f"{name},{n},{'xy'[n % 2]}" for name in "ab" for n in range(30)]
    workspace.write("labels.csv", "\n".join(["video,frame,phase", *rows]))

    def draw(name, number, level):
        image = cv2.imencode(".bmp", np.full((4, 4, 3), level, dtype=np.uint8))[1]
        workspace.write(f"frames/{name}/{number}.bmp", image.tobytes())

    for number in range(30):
        draw("a", number, 1), draw("b", number, 2)
    workspace.configure('[datasets.lab]\nlabels = "labels.csv"\nfps = 1')
    workspace.add_plugin("m", declared="needs_frames=True")
    workspace.bench("run", "m", *ONE_FOLD)
    draw("a", 1, 1)
    assert stale_reasons(workspace, "m") == set()
    draw("a", 1, 0)
    assert stale_reasons(workspace, "m") == {"the dataset's frame contents changed"}


def test_a_started_python_keeps_its_own_sitecustomize(workspace):
    workspace.write("custom/sitecustomize.py", "import sys; sys.customised = True")
    workspace.environment["PYTHONPATH"] = str(workspace.root / "custom")
    command = json.dumps("import sys; sys.customised")
    fit = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {command}], check=True)"
    workspace.add_plugin("m", fit=fit)
    workspace.bench("run", "m", *ONE_FOLD)


@pytest.mark.parametrize("flags", [(), ("--debug",)])
def test_a_removed_helper_is_a_change_and_removed_weights_are_none(workspace, flags):
    helper, weights = workspace.write("config.json", "1"), workspace.write("w.pt", "1")
    workspace.add_plugin("m", fit="open('config.json').read(), open('w.pt').read()")
    workspace.bench("run", "m", *ONE_FOLD, *flags)
    helper.unlink(), weights.unlink()
    assert stale_reasons(workspace, "m") == {"config.json was removed"}


def test_a_python_with_its_own_search_path_and_a_linked_file_count_too(workspace):
    for name, content in {"repo/net.py": "A = 1", "train.py": "import net", "w.txt": "1"}.items():
        workspace.write(name, content)
    fit = """
    import os, subprocess, sys
    subprocess.run([sys.executable, "train.py"], env={"PYTHONPATH": "repo"}, check=True)
    (run.workdir / "link").symlink_to(os.path.abspath("w.txt"))
    (run.workdir / "link").read_text()
    """
    workspace.add_plugin("m", fit=fit)
    workspace.bench("run", "m", *ONE_FOLD)
    workspace.write("repo/net.py", "A = 2"), workspace.write("w.txt", "2")
    assert stale_reasons(workspace, "m") == {"repo/net.py changed", "w.txt changed"}


def test_a_pattern_of_paths_counts_by_where_it_points(workspace):
    workspace.add_plugin("m", declared='params={"source": "/features/dino/{task}.npy"}')
    workspace.bench("run", "m", *ONE_FOLD)
    assert stale_reasons(workspace, "m") == set()
    workspace.configure(workspace.settings + '[methods.m]\nsource = "/features/resnet/{task}.npy"')
    assert stale_reasons(workspace, "m") == {"the file for source (its path) changed"}


@pytest.mark.parametrize("suffix", ["json", "txt"])
def test_features_follow_which_file_each_parameter_names(workspace, suffix):
    for number in (1, 2):
        workspace.write(f"code/{number}.{suffix}", str(number))
    predict = """
    path = __import__("pathlib").Path(__file__).with_name(run.params["encoder"])
    print(run.cached(video, "features", lambda: np.array(int(path.read_text()))))
    """
    params = {"encoder": f"1.{suffix}", "head": f"2.{suffix}"}
    declared = f"needs_frames=True, params={params}"
    workspace.add_plugin("m", file="code/m.py", declared=declared, predict=predict)
    workspace.bench("run", "m", *ONE_FOLD)
    workspace.bench("run", "m", *ONE_FOLD, f"--set=encoder=2.{suffix}", f"--set=head=1.{suffix}")
    assert set(workspace.bench("logs").stdout.split()) == {"2"}


def test_yaml_counts_by_what_it_says():
    plain = meaning_of("a.yaml", b"lr: 1\nnet: !Net\n  sizes: [1, 2]\n")
    assert plain == meaning_of("a.yaml", b"# mine\nlr:   1 # low\n\nnet: !Net {sizes: [1,2]}")
    for other in (b'lr: "1"\nnet: !Net {sizes: [1, 2]}', b"lr: 1\nnet: !Other {sizes: [1, 2]}"):
        assert meaning_of("a.yaml", other) not in (plain, None)
