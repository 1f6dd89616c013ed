"""A real single-node Slurm on loopback, with its own configuration, key and state."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from support.needs import program, require
from support.workspace import wait_until

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
KillWait=3
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def slurm():
    """Yields the environment in which Slurm's commands reach it."""
    require(os.geteuid() == 0, "slurmd must run as root")
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as daemons:
        folder, host = Path(name), socket.gethostname().partition(".")[0]
        folder.chmod(0o755)
        settings = CONFIGURATION.format(
            folder=folder, user=getpass.getuser(), host=host, ports=[free_port(), free_port()]
        )
        (folder / "slurm.conf").write_text(settings.replace(f"{host}(", "localhost("))
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "key").chmod(0o400)
        environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}

        def start(name, *arguments):
            daemon = subprocess.Popen([program(name), *arguments], env=environment)
            daemons.callback(daemon.wait, 30)
            daemons.callback(daemon.terminate)

        def state():
            return subprocess.run(
                ["sinfo", "-h", "-o", "%t"], env=environment, capture_output=True, text=True
            ).stdout

        files = {
            "socket": "munge.socket",
            "key-file": "key",
            "pid-file": "munge.pid",
            "seed-file": "seed",
        }
        start(
            "munged",
            "--foreground",
            "--force",
            *(f"--{flag}={folder / file}" for flag, file in files.items()),
        )
        wait_until((folder / "munge.socket").exists)
        start("slurmctld", "-D", "-c")
        start("slurmd", "-D", "-N", "localhost")
        wait_until(lambda: state().strip() == "idle")
        yield {"SLURM_CONF": environment["SLURM_CONF"]}
        subprocess.run(["scancel", "--partition=all"], env=environment)
