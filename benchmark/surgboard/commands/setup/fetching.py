"""`bench data fetch`: PSI-AVA's public labels, at a pinned commit and with checksums."""

from pathlib import Path

from surgboard.commands.setup.adding import add_dataset
from surgboard.data.dataset import Dataset
from surgboard.data.public.psi_ava import BOXES, DENSE, PROPOSALS
from surgboard.errors import InputError, look_up
from surgboard.planning.workspace import Workspace

ORIGIN = (
    "https://raw.githubusercontent.com/BCV-Uniandes/TAPIR/4925da48ea2178a4690b2d8b0965e10a9ba20871"
)
_FOLDER = "outputs/data_annotations"
SHA256 = {
    DENSE.format(fold="fold1"): "72e0886dce16cf0fadaceb3f1b6ee0c4e6991e5b93e8006f67b8ce205f5108dc",
    DENSE.format(fold="fold2"): "320e1dea505a09f5c24eac6179e28277a35d0a99e7bdc2792d01d76a1f3df717",
    BOXES.format(fold="fold1"): "4b0a3a449de33f2dc092e9b470fcc1690335ae15ead78ba0cc937838a2f6d63f",
    BOXES.format(fold="fold2"): "99303d03b08774431d8790267cf5d56bfcc367989483eb1c039dd26b367873cb",
    PROPOSALS.format(
        fold="fold1"
    ): "b77e04d233e7915c2c6b4ee68ab00603a65740fe35d7940fb07af01094270085",
    PROPOSALS.format(
        fold="fold2"
    ): "1b6fc8cd7f5c8411e805829cf07a3df7959cc6570f7990bec64c8dbbc2b7b8bf",
}


def fetch_dataset(
    workspace: Workspace, kind: str, mirror: str | None
) -> tuple[str, Dataset | None]:
    """What to tell the user, and the dataset if it is new in `bench.toml`."""
    reader = look_up(kind, workspace.catalogue.readers, "kind of dataset")
    if kind != "psi-ava":
        return (
            f"{reader.how_to_get or 'There is nothing to fetch.'} Then: bench data add PATH",
            None,
        )
    table = workspace.settings.datasets.get(kind)
    folder = workspace.path(table.get("path", ".") if table else "data/psi-ava")
    _fetch_psi_ava(folder, mirror or ORIGIN)
    said = f"The labels are in {folder}. They are MIT-licensed; cite the paper."
    return said, add_dataset(workspace, folder, kind, {}) if table is None else None


def _fetch_psi_ava(folder: Path, origin: str) -> None:
    """Files that are already there, and whole, are not fetched again."""
    import pooch

    for name, checksum in SHA256.items():
        url, path = f"{origin.rstrip('/')}/{_FOLDER}/{name}", folder / _FOLDER / name
        if path.exists() and pooch.file_hash(path) != checksum:
            raise InputError(
                f"{path} differs from the authors' file. Move it away, and fetch again."
            )
        try:
            pooch.retrieve(url, checksum, fname=path.name, path=path.parent)
        except ValueError:
            raise InputError(
                f"{url} does not have the expected checksum, and was not kept."
            ) from None
        except OSError as error:
            raise InputError(f"{url} cannot be fetched: {error}") from None
