"""The feature files that a fit reads in place of frames."""

from functools import lru_cache
from pathlib import Path

from surgboard.data.dataset import Dataset, Surgery
from surgboard.data.feature_folder import feature_files, feature_paths
from surgboard.data.frames.feature_file import FeatureFile
from surgboard.data.transfer import name_beside
from surgboard.errors import InputError
from surgboard.planning.overlap import shared_surgeries
from surgboard.planning.recipes import Fit


def feature_paths_of(fit: Fit) -> dict[str, tuple[Path, Surgery]]:
    """By the name under which a job knows each surgery. Empty if the fit reads no such files."""
    if (folder := fit.feature_folder) is None:
        return {}
    paths = feature_paths(folder, fit.dataset, fit.dataset.by_name)
    found = {name: (path, fit.dataset.by_name[name]) for name, path in paths.items()}
    if source := fit.source and fit.source.for_task(fit.tasks[0]):
        offered = {name for fold in source.folds for name in (*fold.train, *fold.validation)}
        for name, path in feature_paths(folder, source, sorted(offered)).items():
            if path in paths.values():
                raise _unclear_owner(path, fit.dataset, source)
            found[name_beside(fit.dataset, source, name)] = path, source.by_name[name]
    return found


@lru_cache(maxsize=64)
def feature_files_of(fit: Fit) -> dict[str, FeatureFile]:
    """Reads the files of `feature_paths_of`, and refuses one that does not match the keyframes."""
    paths = feature_paths_of(fit)
    files = dict(zip(paths, feature_files(paths.values(), fit.tasks), strict=True))
    if fit.feature_folder and not (fit.feature_folder / fit.dataset.name).is_dir():
        _refuse_second_owner(fit, fit.feature_folder)
    return files


def _refuse_second_owner(fit: Fit, folder: Path) -> None:
    """Refuses files that would fit another dataset too. Many datasets have a video01."""
    own = feature_paths(folder, fit.dataset, fit.dataset.by_name)
    for other in fit.workspace.present_datasets():
        if other.name == fit.dataset.name:
            continue
        try:
            theirs = feature_paths(folder, other, other.by_name)
            common = {name: path for name, path in theirs.items() if path in own.values()}
            tasks = [task.name for task in other.tasks if task.rules.has_rows]
            feature_files([(path, other.by_name[name]) for name, path in common.items()], tasks[:1])
        except InputError:
            continue  # the files do not fit it
        if common and not shared_surgeries(fit.workspace, fit.dataset, own, other, common):
            raise _unclear_owner(next(iter(common.values())), fit.dataset, other)


def _unclear_owner(path: Path, dataset: Dataset, other: Dataset) -> InputError:
    return InputError(
        f"{path} could be of {dataset.name} or of {other.name}. Put each dataset's files in a "
        f"subfolder of its own name, as {path.parent / dataset.name}."
    )
