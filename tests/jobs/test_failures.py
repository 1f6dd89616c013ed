import signal
import subprocess
import sys

import pytest

from support.workspace import SMALL, wait_until

FAULTS = {
    "raise ValueError('no good')": "ValueError: no good (bad.py, line",
    "import ctypes; ctypes.string_at(0)": "Segmentation fault",
    "import os; os.kill(os.getpid(), 9)": "SIGKILL",
    "np.ones(2**50)": "MemoryError",
    "run.log_loss(3, float('nan'))": "the loss is nan at step 3",
    "import sys; sys.exit(0)": "sys.exit(0)",
    "import os; os._exit(0)": "before it had finished",
}
RESUMING = """
import pathlib, subprocess, time
note = run.workdir / "checkpoint"
print("resumed" if note.exists() else "from the start")
note.touch()
if pathlib.Path("slow").exists():
    subprocess.Popen(["sh", "-c", "sleep 600; :", f"surgboard.execution.worker {pathlib.Path.cwd()}"])
    pathlib.Path("started").touch()
    time.sleep(600)
"""


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_job_is_recorded_and_the_others_go_on(workspace, fault):
    workspace.add_plugin("bad", fit=f"print('last words'); {fault}")
    workspace.add_plugin("dependent", declared='needs=[("bad", "phase")]')
    said = workspace.bench("run", "dependent", "class-prior", "--fold", "fold1", status=1).stdout
    assert FAULTS[fault] in said and "skipped dependent" in said
    assert {method for method, _, _ in workspace.results()} == {"class-prior"}
    assert "last words" in workspace.bench("logs", "bad").stdout


def test_a_wrong_shape_names_the_place_and_the_next_step(workspace):
    workspace.add_plugin("bad", predict="scores = scores[:, 1:]")
    said = workspace.bench("run", "bad", "--fold", "fold1", status=1).stdout
    assert "fold1: drawn01: phase scores have shape (24, 3), expected (24, 4)" in said
    assert "bench check bad" in said and "failed: drawn01" in workspace.bench("status").stdout


def test_broken_plugins_are_named_and_the_others_work(workspace):
    workspace.add_plugin("importing", top="import not_there")
    workspace.add_plugin("exiting", top="import sys; sys.exit(3)")
    workspace.add_plugin("class-prior")
    workspace.add_plugin("good", top="print('chatter')")
    workspace.configure(SMALL + "[methods.importing]\nlr = 1")
    result = workspace.bench("run", "good", "class-prior")
    assert "No module named 'not_there' (importing.py, line 3)" in result.stderr
    assert "it called sys.exit(3)" in result.stderr and "already does" in result.stderr
    assert len(workspace.results()) == 14


def test_two_plugins_may_each_have_a_helper_of_one_name(workspace):
    for name in ("one", "two"):
        workspace.write(f"{name}/helper.py", f"NAME = {name!r}")
        top = f"import helper\nassert helper.NAME == {name!r}"
        workspace.add_plugin(name, file=f"{name}/main.py", top=top, fit="import helper")
    assert workspace.bench("run", "one", "two").stderr == ""


def test_all_runs_the_rest_and_says_how_to_get_what_is_absent(workspace):
    workspace.write("labels.csv", "video,frame,phase\na,0,x\nb,0,x")
    workspace.add_plugin("exotic", declared='requires=["not_there"], install="Run: pip install x"')
    workspace.configure(
        '[datasets.misaw]\npath = "nowhere"\n[datasets.lab]\nlabels = "labels.csv"\nfps = 1'
    )
    for command in (["run", "--all"], ["list"]):
        said = workspace.bench(*command).stdout
        assert "synapse.org" in said and "needs not_there. Run: pip install x" in said
    assert len(workspace.runs()) == 6
    assert "needs not_there" in workspace.refusal("run", "exotic")


def test_full_size_training_waits_for_a_gpu_unless_it_is_named(workspace):
    assert (
        "tapir, tapir-vst" in (said := workspace.bench("status").stdout) and "needs a GPU" in said
    )
    assert "tapir, synthetic, phase, fold1: new" in workspace.bench("status", "tapir").stdout


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_no_worker_and_the_next_run_goes_on(workspace, how):
    workspace.add_plugin("m", fit=RESUMING)
    slow = workspace.write("slow", "")
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    process = workspace.start("run", "class-prior", "m", "--fold", "fold1", preexec_fn=restore)
    wait_until((workspace.root / "started").exists)
    assert len(workspace.workers()) == 2 and "fold1: running" in workspace.bench("status").stdout
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not workspace.workers())
    assert {method for method, _, _ in workspace.results()} == {"class-prior"}
    slow.unlink()
    workspace.bench("run", "m", "--fold", "fold1")
    assert workspace.bench("logs", "m").stdout.split("\n")[:2] == ["from the start", "resumed"]


def test_a_changed_input_discards_the_checkpoint(workspace):
    workspace.add_plugin("m", fit=RESUMING + "1 / 0")
    workspace.bench("run", "m", "--fold", "fold1", status=1)
    workspace.add_plugin("m", fit=RESUMING)
    workspace.bench("run", "m", "--fold", "fold1")
    assert "resumed" not in workspace.bench("logs", "m").stdout


def test_two_commands_share_the_work(workspace):
    workspace.add_plugin("m", fit="import time; open('fits', 'a').write('x'); time.sleep(0.5)")
    processes = [workspace.start("run", "m") for _ in range(2)]
    assert [(processe.communicate(), processe.returncode)[1] for processe in processes] == [0, 0]
    assert (workspace.root / "fits").read_text() == "xx" and len(workspace.runs()) == 2


def test_a_debugger_works_with_debug(workspace):
    workspace.add_plugin("m", fit="breakpoint()")
    assert (
        "(Pdb) 'fold1'"
        in workspace.bench("run", "m", "--fold", "fold1", "--debug", typed="p run.fold\nc\n").stdout
    )


def test_help_and_listing_import_no_torch(workspace):
    for command, heavy in {"--help": {"numpy", "torch"}, "list": {"pandas", "torch"}}.items():
        traced = [sys.executable, "-X", "importtime", "-m", "surgboard", command]
        log = subprocess.run(
            traced, cwd=workspace.root, capture_output=True, text=True, check=True
        ).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "typer" in imported and not heavy & imported
