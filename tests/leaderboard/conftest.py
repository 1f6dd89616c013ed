import pytest
from playwright.sync_api import sync_playwright

from support.crowd import HOSTILE, LONG_NAME, submit_simulated
from support.needs import program, shared
from support.workspace import SMALL, Workspace

DOWNLOADS = (".tex", ".md", ".csv")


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


@pytest.fixture(scope="session")
def on_psi_ava(tmp_path_factory):
    """Real PSI-AVA labels with simulated rows, and a site. Tests only read it."""
    workspace = Workspace(tmp_path_factory.mktemp("psi-ava") / "workspace")
    workspace.configure(f'{SMALL}[datasets.psi-ava]\npath = "{shared("data/psi-ava")}"')
    workspace.bench("run", "class-prior", "elapsed-time", "relative-time", "--dataset=psi-ava")
    workspace.bench("run", "class-prior", "--dataset=synthetic")
    rows = {
        "leader": (2.4, {"lookahead": 7}),
        'π-net "2×"': (2.0, {"lookahead": 0, "parameters": 88e6, "macs": 140e9}),
        LONG_NAME: (1.4, {"lookahead": 0, "cost": 6}),
    }
    for name, (skill, facts) in rows.items():
        submit_simulated(workspace.root, name, skill, datasets=["psi-ava"], **facts)
    workspace.bench("publish")
    return workspace


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@pytest.fixture
def open_page(browser):
    """Afterwards, nothing may have gone wrong in any page, or been asked of another place."""
    faults, contexts = [], []

    def opened(base, path="index.html", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        for event in ("pageerror", "dialog"):
            page.on(event, faults.append)
        # A download counts as a failed request.
        page.on(
            "requestfailed", lambda asked: asked.url.endswith(DOWNLOADS) or faults.append(asked.url)
        )
        page.on("request", lambda asked: asked.url.startswith(base) or faults.append(asked.url))
        page.goto(base + path)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []
