"""What the leaderboard's commands do, from Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from surgboard.errors import InputError, look_up
from surgboard.files.digests import slug
from surgboard.results.interface import Workspace, open_results
from surgboard_leaderboard import comparison
from surgboard_leaderboard.boards import Board, make_boards
from surgboard_leaderboard.cross_dataset import cross_tasks
from surgboard_leaderboard.paper_tables import FORMATS, board_table, cross_table
from surgboard_leaderboard.privacy.gate import Gate

if TYPE_CHECKING:
    import pandas as pd


class Leaderboard:
    """A workspace's results as they stand when this is made."""

    def __init__(self, folder: str | Path | Workspace = ".") -> None:
        self.results = open_results(folder)
        self.gate = Gate(self.results)
        self.left_behind: list[Path] = []
        """After `publish`: pages that no longer belong there, but that someone has edited."""

    def boards(self, datasets: Sequence[str] = (), metric: str | None = None) -> list[Board]:
        """With a `metric`: only the tasks that have it, ranked by it."""
        for name in datasets:
            self.results.dataset(name)
        boards = make_boards(self.results, self.gate, metric)
        return [board for board in boards if not datasets or board.dataset.name in datasets]

    def publish(self, out: str | Path | None = None) -> Path:
        """Writes the site, and returns the path of its first page."""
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
        """What the tables and pages that were made so far do not show."""
        return self.gate.report()

    def key(self, datasets: Sequence[str] = ()) -> list[tuple[str, str, str]]:
        """Dataset, public name and real name of each private surgery."""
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
        cross: bool = False,
        metric: str | None = None,
    ) -> str:
        _, write = look_up(format, FORMATS, "format")
        boards = self.boards(datasets, metric)
        if cross:
            shared = cross_tasks(boards)
            tables = [cross_table(shared, self.gate)] if shared else []
        else:
            tables = [board_table(board, self.gate) for board in boards]
        if not tables:
            raise InputError(
                "No method has results on two datasets." if cross else "There are no results yet."
            )
        if format == "csv" and len({board.dataset.name for board in boards}) > 1 and not cross:
            raise InputError("A CSV file holds one table. Say which with --dataset.")
        return "\n".join(map(write, tables))

    def compare(
        self,
        first: str,
        second: str,
        datasets: Sequence[str] = (),
        tasks: Sequence[str] = (),
        *,
        metric: str | None = None,
    ) -> "pd.DataFrame":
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
    ) -> Path:
        """Writes the private page of a result's worst keyframes, and returns its path."""
        from surgboard_leaderboard.worst_keyframes import write_worst_keyframes

        chosen = self.results.chosen(run, dataset, fold, seed, task)
        name = f"{slug(chosen[0].run.method)}-{slug(chosen[0].run.dataset)}.html"
        path = self.results.private_folder / name
        write_worst_keyframes(self.results, chosen, count, path)
        return path
