"""Where a workspace keeps its datasets and its cache."""

from pathlib import Path

from surgboard.data.dataset import Dataset
from surgboard.data.frames.images import ImageFiles
from surgboard.planning.workspace import Workspace

CACHE_PARTS = {
    "frames": "resized frames",
    "features": "features of frozen backbones",
    "labels": "labels read from masks and long tables, and frame times",
    "digests": "digests of large files",
    "synthetic": "drawn frames",
}


def dataset_folders(workspace: Workspace) -> list[Path]:
    """The datasets' folders, except any that holds the workspace, as the default `path` does."""
    tables = workspace.settings.datasets.values()
    folders = [workspace.path(str(table.get("path", "."))) for table in tables]
    return [folder for folder in folders if not workspace.root.is_relative_to(folder.resolve())]


def recordings(dataset: Dataset) -> list[Path]:
    """Each surgery's folder of images, or its video file, and the folders of its label maps."""
    sources = [surgery.frames for surgery in dataset.surgeries if surgery.frames]
    places = [Path(own.folder if isinstance(own, ImageFiles) else own.path) for own in sources]
    labels = [own for surgery in dataset.surgeries for own in surgery.labels.values()]
    return [*places, *sorted({folder for own in labels for folder in own.folders()})]
