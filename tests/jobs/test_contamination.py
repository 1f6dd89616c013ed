"""A row is marked on each board whose test surgeries its weights may have seen, and on no other."""

import json

import pytest

from support import generated
from support.needs import shared
from support.workspace import SMALL, Workspace
from surgboard import Bench, InputError
from surgboard.data.public import cholect
from surgboard.planning.overlap import SeenTests
from surgboard_leaderboard.api import Leaderboard


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("field"))
    generated.grasp(workspace.root / "grasp")
    generated.misaw(workspace.root / "misaw", seconds=2)
    real = shared("data/cholect50-challenge-val/labels/VID68.json").read_text()
    categories = json.loads(real)["categories"]
    for name in cholect.videos(10):
        labels = {"categories": categories, "annotations": {0: [[7, *[-1] * 13, 1]]}}
        workspace.write(f"t50/labels/{name}.json", labels)
    tables = {
        "psi": ("psi-ava", shared("data/psi-ava"), ""),
        "g-cross": ("grasp", "grasp", 'split = "cross-validation"'),
        "g-test": ("grasp", "grasp", 'split = "test"'),
        "c80": ("cholec80", shared("data/cholec80-labels"), ""),
        "t50": ("cholect50", "t50", ""),
        "t50-challenge": ("cholect50", "t50", 'split = "challenge"'),
        "scapes": ("endoscapes", shared("data/endoscapes"), ""),
        "knots": ("jigsaws", shared("data/jigsaws"), 'exercise = "knot-tying"\nrate = 1'),
        "sutures": ("misaw", "misaw", "partial = true"),
        "sample": ("custom", shared("data/cholec80-frames"), "fps = 25"),
    }
    workspace.configure(
        "".join(
            f'[datasets.{name}]\nkind = "{kind}"\npath = "{path}"\n{more}\n'
            for name, (kind, path, more) in tables.items()
        )
    )
    return Bench(workspace.root).workspace


@pytest.mark.parametrize(
    ("seen", "marked"),
    [
        ("cholec80", "c80 t50 sample"),
        ("cholec80:train", "t50 sample"),
        ("CholecT45", "c80 t50 sample"),  # it is not in this workspace
        ("cholect50:train", "c80 t50 t50-challenge sample"),
        ("endoscapes", "c80 t50 t50-challenge scapes sample"),
        ("endoscapes:train", "c80 t50 t50-challenge sample"),
        ("PSI_AVA", "psi g-cross"),
        ("grasp:train", "psi g-cross"),
        ("grasp", "psi g-cross g-test"),
        ("jigsaws:train", "knots"),
        ("misaw", "sutures"),
        ("misaw:train", ""),
        ("endovis2017", ""),
        ("sample:train", "t50 sample"),
        ("g-test:train", "psi g-cross"),
    ],
)
def test_the_boards_that_a_dataset_overlaps(field, seen, marked):
    tests = SeenTests(field)
    found = [
        own.name
        for own in field.present_datasets()
        if tests.overlap([seen], own, own.task_names[:1])
    ]
    assert found == marked.split()


def marks(workspace):
    boards = Leaderboard(workspace.root).boards()
    return {
        (board.dataset.name, entry.method): entry.facts.saw_test_data and entry.rank is None
        for board in boards
        for entry in board.tasks["phase"].entries
        if entry.standing
    }


def test_public_encoders_are_known_by_name_and_those_who_need_them_inherit_it(workspace):
    generated.psi_ava(workspace.root / "psi", cases=1)
    workspace.configure(f'{SMALL}[datasets.psi-ava]\npath = "psi"\npartial = true\n')
    params = '{"weights": "imagenet.pth", "project": "beating-surgenet"}'
    workspace.add_plugin("m", declared=f'tasks=["phase"], params={params}')
    surgenet = "m[weights=DINOv2_ViTb14_size336_SurgeNetXL.pth]"
    workspace.add_plugin("top", declared=f'tasks=["phase"], needs=[("{surgenet}", "*")]')
    rows = ["m", "top", "m[weights=hf:egeozsoy/EndoViT/pytorch_model.bin]"]
    said = workspace.bench("run", *rows, "--jobs=2").stdout
    assert "its weights have seen psi-ava, cholec80" in said
    marked = {key for key, is_marked in marks(workspace).items() if is_marked}
    assert marked == {("psi-ava", row) for row in (surgenet, *rows[1:])}
    assert {run["facts"]["pretraining"] for run in workspace.manifests()} == {
        None,
        "SurgeNet",
        "EndoViT",
    }
    workspace.bench("publish")
    pages = [
        (workspace.root / f"site/datasets/{name}/run/top.html").read_text()
        for name in ("psi-ava", "synthetic")
    ]
    assert "These may hold" in pages[0] and "these hold none of" in pages[1]


def test_it_can_be_stated_later_travels_with_the_files_and_is_never_misspelt(workspace, tmp_path):
    bench = Bench(workspace.root)
    bench.run("elapsed-time")
    bench.export("elapsed-time", tmp_path / "clean")
    workspace.configure(f'{SMALL}[methods.elapsed-time]\nhas_seen = ["sinthetic"]')
    assert "Did you mean synthetic?" in workspace.refusal("results")
    workspace.configure(f'{SMALL}[methods.elapsed-time]\nhas_seen = ["synthetic:train"]')
    bench.export("elapsed-time", tmp_path / "out")
    workspace.configure(SMALL)
    bench.submit(tmp_path / "out", "synthetic", "copy")
    for name in ("synthetic", "cholec80"):
        workspace.bench("submit", tmp_path / "clean", f"--method=saw-{name}", f"--has-seen={name}")
    with pytest.raises(InputError, match='Add ":train"'):
        bench.submit(tmp_path / "clean", "synthetic", "m", facts={"has_seen": ["cholec80/train"]})
    assert {method: is_marked for (_, method), is_marked in marks(workspace).items()} == {
        "elapsed-time": True,
        "copy": True,
        "saw-synthetic": True,
        "saw-cholec80": False,
    }


def test_a_row_that_moves_to_other_weights_loses_the_mark(workspace):
    generated.psi_ava(workspace.root / "psi", cases=1)
    workspace.configure('[datasets.psi-ava]\npath = "psi"\npartial = true\n')
    workspace.add_plugin("m", declared='tasks=["phase"], params={"weights": "SurgMotion.pt"}')
    Bench(workspace.root).run("m")
    assert marks(workspace) == {("psi-ava", "m"): True}
    workspace.configure(workspace.settings + '[methods.m]\nweights = "imagenet.pt"')
    Bench(workspace.root).run("m")
    assert marks(workspace) == {("psi-ava", "m"): False}
