"""Copies of public datasets are recognised by name, and a Slurm job gets the GPU that it needs."""

import pytest

from surgboard import Bench, InputError
from surgboard.execution import slurm
from surgboard.execution.devices import find_gpus
from surgboard.planning.overlap import SeenTests, shared_surgeries
from surgboard.planning.plan import Request, make_plan
from surgboard.planning.snapshot import Snapshot


def lab_table(workspace, name, train, test):
    rows = [f"{video},{frame},{'ab'[frame]}" for video in (train, test) for frame in (0, 1)]
    workspace.write(f"{name}/labels.csv", "\n".join(["Video,Frame,Phase", *rows]))
    return (
        f'[datasets.{name}]\npath = "{name}"\nlabels = "labels.csv"\nfps = 1\n'
        f'folds = {{ fold1 = ["{test}"], fold2 = ["{train}"] }}\n'
    )


def is_marked(workspace, has_seen, dataset):
    opened = Bench(workspace.root).workspace
    return SeenTests(opened).overlap([has_seen], opened.dataset(dataset), ["phase"])


@pytest.mark.parametrize(
    ("folder", "has_seen", "marked"),
    [
        ("CholecT50-frames", "cholect50", True),
        ("our_GraSP", "grasp", True),
        ("AutoLaparo", "autolaparo", True),
        ("grasping", "grasp", False),
    ],
)
def test_a_copy_is_known_by_its_authors_spelling(workspace, folder, has_seen, marked):
    workspace.configure(lab_table(workspace, folder, "a", "b"))
    assert is_marked(workspace, has_seen, folder) == marked


def test_a_seen_dataset_that_is_on_another_machine_still_marks(workspace):
    absent = '[datasets.theirs]\nkind = "cholec80"\npath = "nowhere"\n'
    workspace.configure(absent + lab_table(workspace, "cholec80-copy", "video01", "video41"))
    assert is_marked(workspace, "theirs", "cholec80-copy")


def test_a_number_after_the_videos_own_does_not_hide_it(workspace):
    workspace.configure(
        lab_table(workspace, "cholec80-a", "video01", "video41")
        + lab_table(workspace, "cholec80-b", "video02_720p", "video41_720p")
    )
    opened = Bench(workspace.root).workspace
    first, second = opened.present_datasets()
    said = shared_surgeries(opened, first, first.by_name, second, second.by_name)
    assert said == "video41, which cholec80-b contains too, as video41_720p"


@pytest.mark.parametrize(
    ("allowed", "found"), [("1", ["1"]), ("0,-1,1", ["0"]), ("-1,0", []), ("NoDevFiles", [])]
)
def test_only_the_gpus_that_cuda_would_show_are_used(workspace, monkeypatch, allowed, found):
    program = workspace.write("bin/nvidia-smi", "#!/bin/sh\nprintf 'GPU 0: A\\nGPU 1: B\\n'")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", allowed)
    assert find_gpus().visible == found


def test_a_job_that_asked_for_a_gpu_does_not_train_on_the_cpu(workspace, monkeypatch):
    workspace.configure(f"{workspace.settings}[slurm]\ngpus_per_node = 1\n")
    workspace.add_plugin("m", declared="needs_gpu=True")  # and it reads no frames
    snapshot = Snapshot(Bench(workspace.root).workspace, [])
    job = make_plan(snapshot, Request(["m"]), has_gpu=True).todo[0]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="asked Slurm for a GPU"):
        slurm.SlurmJob(str(workspace.root), job.slot)()
    assert "did not start" in slurm.node_faults([job])[job]
    assert not workspace.runs()
