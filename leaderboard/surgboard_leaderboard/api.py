"""What the leaderboard's commands do, from Python."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from surgboard.errors import InputError, look_up
from surgboard.files.digests import slug
from surgboard.results.interface import Workspace, open_results
from surgboard_leaderboard import comparison
from surgboard_leaderboard.boards import Board, make_boards, paper_boards
from surgboard_leaderboard.choosing import check_rows
from surgboard_leaderboard.cross_dataset import CrossTask, cross_tasks
from surgboard_leaderboard.privacy.gate import Gate
from surgboard_leaderboard.tables.building import Choices, cross_table, dataset_table
from surgboard_leaderboard.tables.choosing import (
    Boards,
    parse_titles,
    refuse_rows_left_out,
    sources_by_dataset,
)
from surgboard_leaderboard.tables.formats import FORMATS
from surgboard_leaderboard.tables.table import PaperTable

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Leaderboard"]


class Leaderboard:
    """The commands that compare, draw and publish a workspace's results.

    It reads the results once, when it is made. Make a new one after new runs.
    """

    def __init__(self, folder: str | Path | Workspace = ".") -> None:
        self.results = open_results(folder)
        self.gate = Gate(self.results)
        self.left_behind: list[Path] = []
        """After `publish`: pages that no longer belong there, but that someone has edited."""

    def boards(self, datasets: Sequence[str] = (), metric: str | None = None) -> list[Board]:
        """The data behind the site. With a `metric`: the tasks that have it, ranked by it."""
        for name in datasets:
            self.results.dataset(name)
        boards = make_boards(self.results, self.gate, metric)
        return [board for board in boards if not datasets or board.dataset.name in datasets]

    def publish(self, out: str | Path | None = None) -> Path:
        """As `bench publish`. Writes the site, and returns the path of its first page."""
        from surgboard_leaderboard.site.folder import write_site
        from surgboard_leaderboard.site.pages import site_files
        from surgboard_leaderboard.site.refusals import refuse_absent_datasets, refuse_private_place

        folder = Path(out or self.results.root / "site").absolute()
        refuse_private_place(self.results, folder)
        refuse_absent_datasets(self.results, folder)
        self.gate.cases.save()
        files = site_files(self.boards(), self.results, self.gate)
        self.left_behind = write_site(folder, files)
        return folder / "index.html"

    def withheld(self) -> list[str]:
        """What was left out of the tables and pages so far, to keep it private."""
        return self.gate.report()

    def key(self, datasets: Sequence[str] = ()) -> list[tuple[str, str, str]]:
        """As `bench show --key`: the dataset, public and real name of each private surgery."""
        for name in datasets:
            self.results.dataset(name)
        cases = self.gate.cases
        cases.save()
        return [
            (dataset, f"Surgery {number}", name)
            for dataset, numbers in cases.key.items()
            if dataset not in cases.public and (not datasets or dataset in datasets)
            for name, number in numbers.items()
        ]

    def table(
        self,
        format: str = "latex",
        datasets: Sequence[str] = (),
        *,
        rows: Sequence[str] = (),
        tasks: Sequence[str] = (),
        metric: str | Sequence[str] | None = None,
        per_class: bool = False,
        spread: str = "folds",
        titles: Mapping[str, str] | Sequence[str] = (),
        cross: bool = False,
    ) -> str:
        """As `bench table`: the text of one table for each dataset."""
        _, write = look_up(format, FORMATS, "format")
        metrics = [metric] if isinstance(metric, str) else list(metric or ())
        boards = cache(partial(self.boards, datasets))
        everything = [*boards(None), *(paper_boards(self.results, self.gate) if cross else ())]
        check_rows(everything, rows)
        for task in tasks:
            look_up(
                task,
                dict.fromkeys(name for own in everything for name in own.tasks),
                "task with results",
            )
        choices = Choices(rows, spread, per_class, parse_titles(titles, everything))
        if cross:
            found = self._cross_tables(boards, tasks, metrics, choices, as_one=format == "csv")
        else:
            sources = sources_by_dataset(boards, tasks, metrics, per_class=per_class)
            found = [dataset_table(own, choices, self.gate) for own in sources]
        tables = [table for table in found if table]
        refuse_rows_left_out(rows, tables, everything)
        if not tables:
            raise InputError(
                "No method has results on two datasets."
                if cross
                else f"There are no {'such ' if rows or tasks else ''}results yet."
            )
        if format == "csv" and len(tables) > 1:
            raise InputError("A CSV file holds one table. Say which with --dataset.")
        return "\n".join(map(write, tables))

    def _cross_tables(
        self,
        boards: Boards,
        tasks: Sequence[str],
        metrics: Sequence[str],
        choices: Choices,
        *,
        as_one: bool,
    ) -> list[PaperTable | None]:
        """That of the results here, and that of the TAPIR paper."""
        own: list[CrossTask] = []
        paper: list[CrossTask] = []
        wanted: Sequence[str | None] = metrics
        for metric in wanted or [None]:
            own += cross_tasks(boards(metric))
            paper += cross_tasks(paper_boards(self.results, self.gate, metric), of_the_paper=True)
        groups = [[*own, *paper]] if as_one else [own, paper]
        chosen = [
            [cross for cross in group if cross.task in (tasks or [cross.task])] for group in groups
        ]
        return [cross_table(group, choices, self.gate) for group in chosen]

    def figure(
        self,
        kind: str,
        out: str | Path,
        rows: Sequence[str] = (),
        *,
        datasets: Sequence[str] = (),
        task: str | None = None,
        metric: str | None = None,
        surgeries: Sequence[str] = (),
        cost: str = "macs",
    ) -> Path:
        """As `bench figure`. The suffix of `out` chooses PDF, SVG or PNG. Returns its path."""
        from surgboard_leaderboard.figures.asked import Asked
        from surgboard_leaderboard.figures.kinds import write_figure

        asked = Asked(self.boards(datasets, metric), self.gate, rows, task, metric, surgeries, cost)
        write_figure(kind, asked, Path(out))
        self.gate.cases.save()
        return Path(out)

    def compare(
        self,
        first: str,
        second: str,
        datasets: Sequence[str] = (),
        tasks: Sequence[str] = (),
        *,
        metric: str | None = None,
    ) -> "pd.DataFrame":
        """As `bench compare`: for each task, `difference`, `low`, `high`, `p` and `reliable`."""
        import pandas as pd

        found = comparison.compare(self.boards(datasets, metric), first, second, tasks)
        return pd.DataFrame(pair.row() for pair in found)

    def show(
        self,
        run: str,
        dataset: str | None = None,
        fold: str | None = None,
        seed: int | None = None,
        task: str | None = None,
        *,
        count: int = 12,
        validate: bool = False,
    ) -> Path:
        """As `bench show`. Returns the path of the private page."""
        from surgboard_leaderboard.worst_keyframes import write_worst_keyframes

        chosen = self.results.chosen(
            run, dataset=dataset, fold=fold, seed=seed, task=task, validate=validate
        )
        name = f"{slug(chosen[0].run.method)}-{slug(chosen[0].run.dataset)}"
        name += "-validation.html" if validate else ".html"
        path = self.results.private_folder / name
        write_worst_keyframes(self.results, chosen, count, path)
        return path
