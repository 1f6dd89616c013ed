import pytest

from support.crowd import HOSTILE, submit_simulated
from support.workspace import SMALL, Workspace


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """Two datasets, floors, quoted rows and hostile names, with a site. Tests only read it."""
    workspace = Workspace(tmp_path_factory.mktemp("published") / "workspace")
    rows = [
        f"{name},{n},{'AB'[n * (2 + len(name)) // 40 % 2]}"
        for name in ("Jane", "Doe", "X", "Smith")
        for n in range(20)
    ]
    workspace.write("labels.csv", "\n".join(["video,frame,phase", *rows]))
    quote = '[[source.result]]\nmethod = "quoted"\ndataset = "lab"\nscores.phase = [99.5]'
    workspace.write(
        "quoted.toml", f'[[source]]\ntitle = "<b>Paper</b>"\nlink = "javascript:alert(2)"\n{quote}'
    )
    lab = '[datasets.lab]\nlabels = "labels.csv"\nfps = 1\n'
    workspace.configure(
        f'reported = ["quoted.toml"]\n{SMALL}{lab}[datasets.second]\nkind = "synthetic"\nseed = 2\nseconds = 24'
    )
    fit = "for step in range(9): run.log_loss(step, 1 / (1 + step))"
    workspace.add_plugin("trained", declared='params={"weights": ""}, lookahead=0', fit=fit)
    weights = workspace.write("private/w.bin", "x")
    workspace.bench("run", "class-prior", "relative-time", f"trained[weights={weights}]")
    for at, name in enumerate(HOSTILE):
        facts = {
            "description": name,
            "link": "javascript:alert(3)",
            "lookahead": at % 2,
            "saw_test_data": at == 4,
        }
        submit_simulated(workspace.root, name, 0.5 + at / 2, cost=[10, 5, 20, 40, 1][at], **facts)
    workspace.bench("publish")
    return workspace
