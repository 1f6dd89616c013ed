"""Every file of the site, by its path."""

from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files

from markupsafe import Markup

from surgboard.files.digests import digest, slug
from surgboard.scoring import PROTOCOL
from surgboard.settings import SiteSettings
from surgboard_leaderboard.boards import Board, Entry
from surgboard_leaderboard.cross_dataset import cross_tasks
from surgboard_leaderboard.paper_tables import FORMATS, PaperTable, board_table, cross_table
from surgboard_leaderboard.privacy import surgery_names
from surgboard_leaderboard.site import method_page
from surgboard_leaderboard.site.cost_charts import cost_charts
from surgboard_leaderboard.site.rendering import render

_STATIC = ("site.css", "site.js")


def folder_of(board: Board) -> str:
    return f"datasets/{slug(board.dataset.name)}"


def page_of(board: Board, entry: Entry) -> str:
    """Named after the public form of the method's name, since a file name is published too."""
    apart = "" if entry.name == entry.method else f"-{digest(entry.method)[:6]}"
    return f"{folder_of(board)}/{entry.origin}/{slug(entry.name)}{apart}.html"


class _Site:
    def __init__(self, boards: Sequence[Board], settings: SiteSettings) -> None:
        self.boards, self.settings, self.cross = boards, settings, cross_tasks(boards)
        static = files("surgboard_leaderboard.site") / "static"
        self.files = {f"static/{name}": (static / name).read_bytes() for name in _STATIC}

    def page(self, path: str, template: str, **context: object) -> None:
        shared = {
            "site": self,
            "root": "../" * path.count("/"),
            "path": path,
            "folder_of": folder_of,
            "page_of": page_of,
            "made_by": f"surgboard {version('surgboard')}, protocol {PROTOCOL}",
        }
        self.files[path] = render(template, **shared, **context).encode()

    def chart(self, path: str, template: str, **context: object) -> tuple[str, Markup]:
        """A chart is drawn inline, so that it follows the theme, and kept as a file too."""
        drawing = render(template, **context)
        self.files[path] = drawing.encode()
        return path, Markup(drawing)

    def downloads(self, stem: str, table: PaperTable) -> None:
        self.files |= {stem + suffix: write(table).encode() for suffix, write in FORMATS.values()}

    def add_board(self, board: Board) -> None:
        folder = folder_of(board)
        self.downloads(f"{folder}/table", board_table(board))
        self.page(
            f"{folder}/index.html", "dataset.html", board=board, names=surgery_names(board.dataset)
        )
        for task, of in board.tasks.items():
            charts = [
                (
                    chart.title,
                    *self.chart(f"{folder}/{task}-{name}.svg", "scatter.svg", chart=chart),
                )
                for name, chart in cost_charts(board, of).items()
            ]
            self.page(f"{folder}/{task}.html", "task.html", board=board, of=of, charts=charts)
        for row in (row for row in board.rows if row.first.standing):
            path, details = page_of(board, row.first), method_page.details(row)
            losses = {
                of.task.name: self.chart(
                    f"{path[:-5]}.{of.task.name}.svg", "curves.svg", chart=loss
                )
                for of in details
                if (loss := of.loss())
            }
            facts = {"runs": method_page.runs_of(row), "command": method_page.reproduction(row)}
            self.page(
                path, "method.html", board=board, row=row, details=details, losses=losses, **facts
            )

    def add_cross_dataset(self) -> None:
        charts = [
            self.chart(f"ranks-{of.task}{'-synthetic' * of.synthetic}.svg", "ranks.svg", cross=of)
            if len(of.places()) > 1
            else None
            for of in self.cross
        ]
        self.downloads("cross-dataset", cross_table(self.cross))
        self.page("cross-dataset.html", "cross.html", charts=charts)


def site_files(boards: Sequence[Board], settings: SiteSettings) -> dict[str, bytes]:
    site = _Site(boards, settings)
    site.page("index.html", "index.html")
    site.page("protocol.html", "protocol.html")
    for board in boards:
        site.add_board(board)
    if site.cross:
        site.add_cross_dataset()
    return {"index.html": site.files["index.html"]} | site.files
