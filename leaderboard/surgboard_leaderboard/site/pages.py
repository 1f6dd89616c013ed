"""Every file of the site, by its path."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files

from markupsafe import Markup, escape

from surgboard.files.digests import slug
from surgboard.results.interface import PROTOCOL, Results
from surgboard_leaderboard.boards import Board, Entry
from surgboard_leaderboard.cross_dataset import cross_tasks
from surgboard_leaderboard.paper_tables import FORMATS, PaperTable, board_table, cross_table
from surgboard_leaderboard.privacy.gate import Gate
from surgboard_leaderboard.site import method_page
from surgboard_leaderboard.site.cost_charts import cost_charts
from surgboard_leaderboard.site.rendering import environment

_STATIC = ("site.css", "site.js")


def dataset_folder(name: str) -> str:
    return f"datasets/{slug(name)}"


class _Site:
    """File names are published too, so they are made from public names alone."""

    def __init__(self, boards: Sequence[Board], results: Results, gate: Gate) -> None:
        self.boards, self.cross = boards, cross_tasks(boards)
        self.results, self.settings = results, results.site
        self.gate, self.templates = gate, environment(gate)
        static = files("surgboard_leaderboard.site") / "static"
        self.files = {f"static/{name}": (static / name).read_bytes() for name in _STATIC}
        self.folders: dict[Board, str] = {}
        for board in boards:
            folder = dataset_folder(gate.text(board.dataset.name))
            if board.regime:
                folder += "/" + slug(re.sub(r"\W+", "-", gate.text(str(board.regime))))
            taken = folder in self.folders.values()
            self.folders[board] = f"{folder}-{len(self.folders) + 1}" if taken else folder

    def folder_of(self, board: Board) -> str:
        return self.folders[board]

    def page_of(self, board: Board, entry: Entry) -> str:
        return f"{self.folders[board]}/{entry.origin}/{slug(entry.public_method)}.html"

    def page(self, path: str, template: str, **context: object) -> None:
        shared = {
            "site": self,
            "root": Markup("../" * path.count("/")),
            "path": path,
            "folder_of": lambda board: escape(self.folder_of(board)),
            "page_of": lambda board, entry: escape(self.page_of(board, entry)),
            "made_by": f"surgboard {version('surgboard')}, protocol {PROTOCOL}",
        }
        self.files[path] = self.templates.get_template(template).render(shared | context).encode()

    def chart(self, path: str, template: str, **context: object) -> tuple[Markup, Markup]:
        """A chart is drawn inline, so that it follows the theme, and kept as a file too."""
        drawing = self.templates.get_template(template).render(context)
        self.files[path] = drawing.encode()
        return escape(path), Markup(drawing)

    def downloads(self, stem: str, table: PaperTable) -> None:
        self.files |= {stem + suffix: write(table).encode() for suffix, write in FORMATS.values()}

    def add_board(self, board: Board) -> None:
        folder = self.folder_of(board)
        self.downloads(f"{folder}/table", board_table(board, self.gate))
        names = method_page.surgery_names(self.gate, board.dataset)
        self.page(f"{folder}/index.html", "dataset.html", board=board, names=names)
        for task in board.tasks.values():
            stem = f"{folder}/{board.keys[task.task]}"
            charts = [
                (chart.title, *self.chart(f"{stem}-{name}.svg", "scatter.svg", chart=chart))
                for name, chart in cost_charts(board, task).items()
            ]
            self.page(f"{stem}.html", "task.html", board=board, ranking=task, charts=charts)
        for row in (row for row in board.rows if row.first.standing):
            path, details = self.page_of(board, row.first), method_page.details(row, self.gate)
            curves = {}
            for detail in details:
                stem = f"{path.removesuffix('.html')}.{board.keys[detail.task.name]}"
                curves[detail.task.name] = [
                    (chart.title, *self.chart(f"{stem}.{number}.svg", "curves.svg", chart=chart))
                    for number, chart in enumerate(detail.curves(), 1)
                ]
            facts = {
                "runs": method_page.runs_of(row),
                "vouched": method_page.vouched_changes(row, self.gate),
                "command": method_page.reproduction(self.results, row, self.gate),
            }
            self.page(
                path, "method.html", board=board, row=row, details=details, curves=curves, **facts
            )

    def add_cross_dataset(self) -> None:
        charts: list[tuple[Markup, Markup] | None] = []
        for cross in self.cross:
            name = (
                f"ranks-{cross.boards[0].keys[cross.task]}{'-synthetic' if cross.synthetic else ''}"
            )
            while f"{name}.svg" in self.files:  # one name may stand for tasks of two kinds
                name += "-2"
            has_lines = len(cross.places()) > 1
            charts.append(
                self.chart(f"{name}.svg", "ranks.svg", cross=cross) if has_lines else None
            )
        self.downloads("cross-dataset", cross_table(self.cross, self.gate))
        self.page("cross-dataset.html", "cross.html", charts=charts)


def site_files(boards: Sequence[Board], results: Results, gate: Gate) -> dict[str, bytes]:
    site = _Site(boards, results, gate)
    site.page("index.html", "index.html")
    tasks = [board.dataset.task(name) for board in boards for name in board.tasks]
    site.page(
        "protocol.html", "protocol.html", kinds={task.scored_as: task.rules for task in tasks}
    )
    for board in boards:
        site.add_board(board)
    if site.cross:
        site.add_cross_dataset()
    return {"index.html": site.files["index.html"]} | site.files
