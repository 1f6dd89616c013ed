"""Every file of the site, by its path."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files

import tomlkit
from markupsafe import Markup, escape

from surgboard import Timelines
from surgboard.files.digests import slug
from surgboard.results.interface import PROTOCOL, Results
from surgboard_leaderboard.boards import Board, Entry, Row, TaskBoard, paper_boards
from surgboard_leaderboard.caveats import chart_caveats
from surgboard_leaderboard.charts.colours import class_colours
from surgboard_leaderboard.charts.cost import cost_charts
from surgboard_leaderboard.charts.lines import logged_curves, share_chart
from surgboard_leaderboard.charts.places import place_chart
from surgboard_leaderboard.choosing import entries_on
from surgboard_leaderboard.cross_dataset import CrossTask, cross_tasks
from surgboard_leaderboard.privacy.gate import Gate
from surgboard_leaderboard.site import method_page
from surgboard_leaderboard.site.gaps import gap_rows
from surgboard_leaderboard.site.geometry import drawn_timelines
from surgboard_leaderboard.site.overview import overview
from surgboard_leaderboard.site.rendering import environment
from surgboard_leaderboard.site.reproducing import dataset_table, steps_for
from surgboard_leaderboard.tables.building import Choices, board_table, cross_table
from surgboard_leaderboard.tables.formats import FORMATS
from surgboard_leaderboard.tables.table import PaperTable

_STATIC = ("site.css", "site.js")
_WORKFLOW = ".github/workflows/leaderboard.yml"


def dataset_folder(name: str) -> str:
    return f"datasets/{slug(name)}"


@dataclass(frozen=True)
class Drawing:
    """A chart is drawn in the page, so that it follows the theme, and is kept as a file too."""

    title: str
    file: Markup
    svg: Markup
    notes: Sequence[str]


class _Site:
    """File names are published too, so they are made from public names alone."""

    def __init__(self, boards: Sequence[Board], results: Results, gate: Gate) -> None:
        self.boards, self.cross = boards, cross_tasks(boards)
        self.paper = cross_tasks(paper_boards(results, gate), of_the_paper=True)
        self.paper_entries = [entry for cross in self.paper for entry in cross.entries]
        self.results, self.settings = results, results.site
        self.gate, self.templates = gate, environment(gate)
        static = files("surgboard_leaderboard.site") / "static"
        self.files = {f"static/{name}": (static / name).read_bytes() for name in _STATIC}
        self.made_by = f"surgboard {version('surgboard')}, protocol {PROTOCOL}"
        self.folders: dict[Board, str] = {}
        for board in boards:
            folder = dataset_folder(gate.text(board.dataset.name))
            if board.regime:
                folder += "/" + slug(re.sub(r"\W+", "-", gate.text(str(board.regime))))
            taken = folder in self.folders.values()
            self.folders[board] = f"{folder}-{len(self.folders) + 1}" if taken else folder

    def name_of(self, board: Board) -> str:
        """The start of the file names of a board's downloads."""
        return self.folders[board].removeprefix("datasets/").replace("/", "-")

    def stem_of(self, board: Board) -> str:
        return f"{self.folders[board]}/{self.name_of(board)}"

    def page_of(self, board: Board, entry: Entry) -> str:
        return f"{self.folders[board]}/{entry.origin}/{slug(entry.public_method)}.html"

    def page(self, path: str, template: str, **context: object) -> None:
        shared = {
            "site": self,
            "root": Markup("../" * path.count("/")),
            "path": path,
            "folder_of": lambda board: escape(self.folders[board]),
            "page_of": lambda board, entry: escape(self.page_of(board, entry)),
            "made_by": self.made_by,
        }
        self.files[path] = self.templates.get_template(template).render(shared | context).encode()

    def draw(
        self, stem: str, template: str, title: str, notes: Sequence[str], **context: object
    ) -> Drawing:
        """Only the file has the title and the notes in it, since the page sets them beside it."""
        render = self.templates.get_template(template).render
        self.files[f"{stem}.svg"] = render(context, title=title, footer=[title, *notes]).encode()
        inline = Markup(render(context, title=title, footer=[]))
        return Drawing(title, escape(f"{stem}.svg"), inline, notes)

    def downloads(self, stem: str, table: PaperTable | None) -> None:
        if table:
            self.files |= {stem + end: write(table).encode() for end, write in FORMATS.values()}

    def add_board(self, board: Board) -> None:
        self.downloads(self.stem_of(board), board_table(board, self.gate))
        names = method_page.surgery_names(self.gate, board.dataset)
        self.page(f"{self.folders[board]}/index.html", "dataset.html", board=board, names=names)
        for task in board.tasks.values():
            self.add_task(board, task)
        for row in (row for row in board.rows if row.first.standing):
            self.add_method(board, row)

    def add_task(self, board: Board, task: TaskBoard) -> None:
        stem = f"{self.stem_of(board)}-{board.keys[task.task]}"
        alike = [other for other in self.boards if other.dataset is board.dataset]

        def charts(stem: str, *, online: bool) -> list[Drawing]:
            on_board, everyone = task.entries, entries_on(alike, task.task)
            if online:
                on_board = [entry for entry in on_board if entry.is_online]
                everyone = [entry for entry in everyone if entry.is_online]
            drawings = [
                self.draw(f"{stem}-{name}", "scatter.svg", chart.title, chart.notes, chart=chart)
                for name, chart in cost_charts(board, task, on_board, self.gate).items()
            ]
            if lines := share_chart(alike, task.task, everyone, self.gate):
                drawings.append(
                    self.draw(
                        f"{stem}-train-share", "lines.svg", lines.title, lines.notes, chart=lines
                    )
                )
            return drawings

        views = {
            "overall": charts(stem, online=False),
            "among-online": charts(f"{stem}-online", online=True),
        }
        path = f"{self.folders[board]}/{board.keys[task.task]}.html"
        self.page(path, "task.html", board=board, ranking=task, views=views, gaps=gap_rows(task))

    def add_method(self, board: Board, row: Row) -> None:
        path, details = self.page_of(board, row.first), method_page.details(row, self.gate)
        folder, method = path.rpartition("/")[0], slug(row.first.public_method)
        curves = {}
        timelines: dict[str, list[tuple[Timelines, Drawing]]] = {}
        for detail in details:
            task = detail.task
            stem = f"{folder}/{self.name_of(board)}-{board.keys[task.name]}.{method}"
            subject = f"{row.first.name} on {self.gate.text(board.label)}."
            notes = [self.gate.approve(subject), *chart_caveats([board], [detail.entry], self.gate)]
            curves[task.name] = [
                self.draw(f"{stem}.curve-{number}", "lines.svg", chart.title, notes, chart=chart)
                for number, chart in enumerate(logged_curves(detail.standing, self.gate), 1)
            ]
            colours = [(self.gate.text(name), paint) for name, paint in class_colours(task).items()]
            timelines[task.name] = []
            for number, (panel, by_surgery) in enumerate(detail.timelines(), 1):
                file, drawn = f"{stem}.timelines-{number}", drawn_timelines(by_surgery, colours)
                drawing = self.draw(
                    file, "timelines.svg", panel.title, notes, surgeries=drawn, task=task
                )
                timelines[task.name].append((panel, drawing))
        self.page(
            path,
            "method.html",
            board=board,
            row=row,
            details=details,
            curves=curves,
            timelines=timelines,
            vouched=method_page.vouched_changes(row, self.gate),
            steps=steps_for(self.results, row, self.gate),
        )

    def add_cross_dataset(self) -> None:
        def drawing(cross: CrossTask) -> Drawing | None:
            stem = f"cross-dataset-{cross.boards[0].keys[cross.task]}"
            stem += "-synthetic" if cross.synthetic else ""
            while f"{stem}.svg" in self.files:  # one name may stand for tasks of two kinds
                stem += "-2"
            if (chart := place_chart(cross, self.gate)) is None:
                return None
            return self.draw(stem, "places.svg", chart.title, chart.notes, chart=chart)

        groups = {"cross-dataset": self.cross, "tapir-paper-cross-dataset": self.paper}
        for name, tasks in groups.items():
            self.downloads(name, cross_table(tasks, Choices(), self.gate))
        drawings = [drawing(cross) for cross in self.cross]
        self.page("cross-dataset.html", "cross.html", drawings=drawings)

    def add_guide(self) -> None:
        datasets = {board.dataset.name: board.dataset for board in self.boards}
        public = [dataset for dataset in datasets.values() if not self.results.is_private(dataset)]
        tables = {
            self.gate.text(dataset.name): dataset_table(self.results, dataset.name, self.gate)
            for dataset in public
        }
        self.page(
            "join.html",
            "join.html",
            public=public,
            settings=escape(tomlkit.dumps({"datasets": tables}).strip()),
            example=next(iter(tables), "NAME"),
            takes_pull_requests=(self.results.root / _WORKFLOW).is_file(),
        )


def site_files(boards: Sequence[Board], results: Results, gate: Gate) -> dict[str, bytes]:
    site = _Site(boards, results, gate)
    site.page("index.html", "index.html", overview=overview(boards))
    tasks = [board.dataset.task(name) for board in boards for name in board.tasks]
    site.page(
        "protocol.html", "protocol.html", kinds={task.scored_as: task.rules for task in tasks}
    )
    site.add_guide()
    for board in boards:
        site.add_board(board)
    if site.cross or site.paper:
        site.add_cross_dataset()
    return {"index.html": site.files["index.html"]} | site.files
