"""The site in Chromium."""

from html.parser import HTMLParser
from urllib.parse import urldefrag

import pytest
from axe_playwright_python.sync_playwright import Axe

from support import crowd
from support.server import serving

HOSTILE = [name.replace("../..", "…") for name in crowd.HOSTILE]  # a path is cut to its end
KINDS = [
    "index.html",
    "protocol.html",
    "join.html",
    "cross-dataset.html",
    "datasets/synthetic/index.html",
    "datasets/synthetic/phase.html",
    "datasets/synthetic/submitted/script*.html",
    "datasets/lab/run/trained*.html",
]


@pytest.fixture(scope="module")
def url(published):
    """Under a prefix."""
    with serving(published.root.parent) as origin:
        yield f"{origin}/workspace/site/"


def names(board):
    return [
        cell.get_attribute("data-sort")
        for cell in board.locator(".sortable tbody tr:visible > th").all()
    ]


@pytest.mark.parametrize(
    ("width", "scheme"),
    [
        (1280, "light"),
        (375, "dark"),
        pytest.param(1280, "dark", marks=pytest.mark.full),
        pytest.param(375, "light", marks=pytest.mark.full),
    ],
)
def test_every_kind_of_page_is_accessible_and_fits(published, url, open_page, width, scheme):
    site = published.root / "site"
    for kind in KINDS:
        path = str(next(site.glob(kind)).relative_to(site))
        page = open_page(url, path, viewport={"width": width, "height": 800}, color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        violations = Axe().run(page).response["violations"]
        assert [
            (violation["id"], violation["nodes"][0]["html"])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
        ] == [], path


@pytest.mark.parametrize("width", [1280, 375])
def test_a_board_is_sorted_and_filtered_by_keyboard_from_a_file(published, open_page, width):
    page = open_page(
        f"{(published.root / 'site').as_uri()}/",
        "datasets/synthetic/index.html",
        viewport={"width": width, "height": 800},
    )
    board = page.locator("main")
    board.get_by_role("searchbox").focus()
    for key in ["Tab"] * 3 + ["Enter"]:
        page.keyboard.press(key)
    assert board.locator("[aria-sort=ascending]").inner_text() == "Method"
    board.get_by_role("button", name="MACs").press("Enter")
    assert names(board)[:5] == [HOSTILE[at] for at in (4, 1, 0, 2, 3)]
    board.get_by_role("button", name="MACs").press("Space")
    assert names(board)[:5] == [HOSTILE[at] for at in (3, 2, 0, 1, 4)]
    board.get_by_role("searchbox").press_sequentially("A_B")
    assert sorted(names(board)) == ["a_b & 50%", "class-prior", "relative-time"]
    board.get_by_role("searchbox").clear()
    board.get_by_label("Online only").press("Space")
    assert HOSTILE[3] not in names(board) and "relative-time" not in names(board)
    best = board.locator("tr", has_text="a_b & 50%").locator("td").first
    assert best.locator(".rank:visible").inner_text().split() == ["rank", "1"]


def test_quoted_rows_have_no_rank_and_can_be_hidden(url, open_page):
    board = open_page(url, "datasets/lab/index.html").locator("main")
    assert (
        "<b>Paper</b>" in board.locator("tr.reported").inner_text()
        and not board.locator("tr.reported .rank").count()
    )
    board.get_by_label("Reported results").uncheck()
    assert "quoted" not in names(board)


@pytest.mark.parametrize("form", ["LaTeX", "Markdown", "CSV"])
def test_a_download_is_what_the_command_prints(published, url, open_page, form):
    page = open_page(url, "datasets/synthetic/index.html")
    with page.expect_download() as download:
        page.get_by_role("link", name=form).press("Enter")
    printed = published.bench("table", "--format", form.lower(), "--dataset", "synthetic").stdout
    assert download.value.path().read_text() == printed
    assert download.value.suggested_filename.startswith("synthetic.")


def test_tables_are_whole_without_javascript(url, open_page):
    board = open_page(url, java_script_enabled=False).locator("main")
    assert set(names(board)) > set(HOSTILE) and not board.get_by_role("searchbox").is_visible()


def test_no_link_is_broken_or_runs_code(published):
    site, links = published.root / "site", []

    class Links(HTMLParser):
        def handle_starttag(self, tag, attributes):
            links.extend(
                (self.page, value) for name, value in attributes if name in ("href", "src")
            )

    for page in site.rglob("*.html"):
        parser = Links()
        parser.page = page
        parser.feed(page.read_text())
    for page, link in (pair for pair in links if pair[1] != "data:,"):
        path, fragment = urldefrag(link)
        target = (page.parent / path).resolve() if path else page
        assert target.is_file() and target.is_relative_to(site), (page, link)
        assert not fragment or f'id="{fragment}"' in target.read_text()
    assert len(links) > 500
