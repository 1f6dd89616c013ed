"""A workspace with its stored runs, as they stand at one moment."""

from collections.abc import Sequence

from surgboard.planning.changes import Sources
from surgboard.planning.freshness import Freshness
from surgboard.planning.overlap import SeenTests
from surgboard.planning.recipes import Fits
from surgboard.planning.workspace import Workspace
from surgboard.records.manifest import Manifest
from surgboard.records.runs import Runs


class Snapshot:
    """Making one writes nothing. `index_runs` brings the records up to date first."""

    def __init__(self, workspace: Workspace, runs: Sequence[Manifest]) -> None:
        self.workspace = workspace
        self.fits, self.sources = Fits(workspace), Sources(workspace)
        self.seen_tests = SeenTests(workspace)
        self.set_runs(runs)

    def set_runs(self, runs: Sequence[Manifest]) -> None:
        self.runs = Runs(runs)
        self.freshness = Freshness(self.workspace, self.runs, self.fits, self.sources)
