"""Machines as they are, with stand-ins for nvidia-smi. This shows the plumbing, not CUDA."""

import pytest

from support.workspace import SMALL

TWO_CARDS = "printf 'GPU 0: A\\nGPU 1: B\\n'"
NOTING = "open('seen', 'a').write(f\"{run.device}:{os.environ['CUDA_VISIBLE_DEVICES']} \")"


def with_nvidia_smi(workspace, script):
    workspace.write("bin/nvidia-smi", f"#!/bin/sh\n{script}").chmod(0o755)
    workspace.environment["PATH"] = f"{workspace.root / 'bin'}:{workspace.environment['PATH']}"
    del workspace.environment["CUDA_VISIBLE_DEVICES"]


def test_each_gpu_is_kept_busy_with_a_job_of_its_own(workspace):
    with_nvidia_smi(workspace, TWO_CARDS)
    meet = """
    import glob, os, time
    open(f"on-{run.device}-{os.environ['CUDA_VISIBLE_DEVICES']}", "w")
    for _ in range(600):
        time.sleep(0.05 * (len(glob.glob("on-*")) < 2))
    assert len(glob.glob("on-*")) == 2
    """
    workspace.add_plugin("m", fit=meet)
    workspace.bench("run", "m")
    assert sorted(path.name for path in workspace.root.glob("on-*")) == ["on-cuda-0", "on-cuda-1"]


def test_debug_runs_on_the_card_that_was_named(workspace):
    with_nvidia_smi(workspace, TWO_CARDS)
    workspace.add_plugin("m", top="import os", fit=NOTING)
    workspace.bench("run", "m", "--debug", "--device=cuda:1")
    assert (workspace.root / "seen").read_text() == "cuda:1 cuda:1 "


def test_a_failing_nvidia_smi_stops_models_but_not_floors(workspace):
    with_nvidia_smi(workspace, "echo 'Driver/library version mismatch'; exit 18")
    workspace.add_plugin("m", top="import os", declared='requires=["torch"]', fit=NOTING)
    for command in (
        ["run", "m"],
        ["run", "--all"],
        ["run", "m", "--device=cuda"],
        ["cost", "tapir"],
    ):
        said = workspace.refusal(*command)
        assert "version mismatch" in said and "restart the machine" in said
    workspace.bench("run", "class-prior", "--task=phase")
    workspace.bench("run", "m", "--device=cpu", "--fold=fold1")
    assert (workspace.root / "seen").read_text() == "cpu: "


def test_a_card_that_torch_cannot_use_is_reported_before_any_job(workspace):
    with_nvidia_smi(workspace, "echo 'GPU 99: Tesla V100'")
    workspace.add_plugin("m", declared='requires=["torch"]')
    said = workspace.refusal("run", "m")
    assert (
        "GPU 99 cannot be used. torch " in said and "CUDA 12.6" in said and "--device cpu" in said
    )
    assert not list(workspace.root.glob("results/pending/*"))


@pytest.mark.parametrize("is_set", [True, False])
def test_frames_can_be_cached_on_a_nodes_own_disk(workspace, tmp_path, is_set):
    workspace.configure(f'frame_cache = "$SCRATCH_OF_NODE/frames-here"\n{SMALL}')
    if is_set:
        workspace.environment["SCRATCH_OF_NODE"] = str(tmp_path / "node")
    fit = "run.cached(train[0], 1, lambda: train[0].frames([0], 8)); run.warn('Mind this.')"
    workspace.add_plugin("m", declared="needs_frames=True", fit=fit)
    assert workspace.bench("run", "m").stdout.count("Mind this.") == 1
    on_node, shared = tmp_path / "node/frames-here", workspace.root / "results/cache"
    assert [(place / "frames").exists() for place in (on_node, shared)] == [is_set, not is_set]
    assert (shared / "features").exists() and "0 jobs to run" in workspace.bench(
        "status", "m"
    ).stdout
    workspace.bench("cache", "clear")
    assert not (on_node / "frames").exists()


def test_loader_threads_do_not_follow_omp_num_threads(workspace):
    fit = "assert usable_cores() == len(os.sched_getaffinity(0)) and os.environ['OMP_NUM_THREADS'] == '1'"
    workspace.add_plugin("m", top="import os\nfrom surgboard import usable_cores", fit=fit)
    workspace.bench("run", "m", "--fold=fold1")
