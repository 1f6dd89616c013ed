import re
import subprocess
import time

import pytest

from support.slurm import slurm
from support.workspace import SMALL, wait_until

pytestmark = [pytest.mark.slurm, pytest.mark.timeout(900)]

SLOW_AT_FIRST = """
import time
note = run.workdir / "checkpoint"
if note.exists():
    print("resumed")
else:
    note.touch()
    open("started", "w")
    time.sleep(900)
"""


@pytest.fixture(scope="module")
def cluster():
    with slurm() as environment:
        yield environment


@pytest.fixture
def on_slurm(workspace, cluster):
    workspace.environment |= cluster
    workspace.configure(SMALL + "[slurm]\ncpus_per_task = 1\ntime = 20\n")
    predict = 'scores = run.needs["first", "phase"].predictions(video)'
    workspace.add_plugin(
        "second", declared='tasks=["phase"], needs=[("first", "phase")]', predict=predict
    )
    return workspace


def command(workspace, *words):
    return subprocess.run(
        words, env=workspace.environment, capture_output=True, text=True, check=True
    ).stdout


def submit(workspace, *arguments):
    return re.findall(
        r"Submitted as (\d+)", workspace.bench("run", "second", "--slurm", *arguments).stdout
    )


def wait_for_the_queue(workspace):
    wait_until(lambda: time.sleep(1) or not command(workspace, "squeue", "-h"), 600)


def test_dependent_jobs_run_in_order_and_are_collected_later(on_slurm):
    on_slurm.add_plugin("first", fit="import time; time.sleep(3)")
    assert len(submit(on_slurm)) == 4
    assert submit(on_slurm) == [] and "queued on Slurm" in on_slurm.bench("status").stdout
    wait_for_the_queue(on_slurm)
    assert not (on_slurm.root / "results/results.db").exists()
    scores = on_slurm.results()
    assert (
        len(scores) == 6 and scores["second", "phase", "fold2"] == scores["first", "phase", "fold2"]
    )


def test_a_cancelled_job_takes_its_dependants_along_and_can_be_sent_again(on_slurm):
    on_slurm.add_plugin("first", fit=SLOW_AT_FIRST)
    first, _ = submit(on_slurm, "--fold", "fold1")
    wait_until((on_slurm.root / "started").exists)
    command(on_slurm, "scancel", first)
    wait_for_the_queue(on_slurm)
    assert on_slurm.results() == {} and on_slurm.workers() == []
    assert len(submit(on_slurm, "--fold", "fold1")) == 2
    wait_for_the_queue(on_slurm)
    assert len(on_slurm.results()) == 3 and "resumed" in on_slurm.bench("logs", "first").stdout


def test_at_the_time_limit_a_job_is_requeued_and_goes_on(on_slurm):
    on_slurm.configure(on_slurm.settings + "[methods.first.slurm]\ntime = 2\nsignal_delay_s = 60")
    on_slurm.add_plugin("first", fit=SLOW_AT_FIRST)
    submit(on_slurm, "--fold", "fold1")
    wait_for_the_queue(on_slurm)
    assert len(on_slurm.results()) == 3 and "resumed" in on_slurm.bench("logs", "first").stdout


def test_an_unknown_resource_is_refused_before_anything_is_sent(on_slurm):
    on_slurm.add_plugin("first")
    on_slurm.configure(on_slurm.settings + "[methods.second.slurm]\ngpu = 1")
    assert "gpu" in on_slurm.refusal("run", "second", "--slurm") and not command(
        on_slurm, "squeue", "-h"
    )


def test_a_job_has_its_cores_and_a_nodes_fault_is_no_failure_of_the_method(on_slurm):
    on_slurm.configure(on_slurm.settings.replace("cpus_per_task = 1", "cpus_per_task = 2"))
    on_slurm.add_plugin(
        "first", top="import os", fit="assert os.environ['SLURM_CPUS_PER_TASK'] == '2'"
    )
    submit(on_slurm, "--fold", "fold1")
    wait_for_the_queue(on_slurm)
    assert len(on_slurm.results()) == 3
    assert (
        "--cpus-per-task=2"
        in next(on_slurm.root.glob("results/slurm/*.sh")).read_text().splitlines()[-1]
    )

    on_slurm.write("bin/nvidia-smi", "#!/bin/sh\necho 'GPU 99: Tesla V100'").chmod(0o755)
    on_slurm.environment["PATH"] += f":{on_slurm.root / 'bin'}"
    del on_slurm.environment["CUDA_VISIBLE_DEVICES"]
    on_slurm.add_plugin("model", declared='requires=["torch"]')
    on_slurm.bench("run", "model", "--slurm", "--fold=fold1")
    wait_for_the_queue(on_slurm)
    assert "GPU 99 cannot be used" in on_slurm.bench("status", "model").stdout
    assert not on_slurm.runs("model*")
