"""The feature files that a fit reads in place of frames."""

from functools import lru_cache
from pathlib import Path

from surgboard.data.dataset import Surgery
from surgboard.data.feature_folder import feature_files, feature_paths
from surgboard.data.frames.feature_file import FeatureFile
from surgboard.data.transfer import name_beside
from surgboard.errors import InputError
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
                raise InputError(
                    f"{path} could be of {fit.dataset.name} or of {source.name}. Give each "
                    f"dataset a subfolder of its own name, as {folder / source.name}."
                )
            found[name_beside(fit.dataset, source, name)] = path, source.by_name[name]
    return found


@lru_cache(maxsize=64)
def feature_files_of(fit: Fit) -> dict[str, FeatureFile]:
    """Likewise. It reads each file, and refuses one whose rows do not match the keyframes."""
    paths = feature_paths_of(fit)
    return dict(zip(paths, feature_files(paths.values(), fit.tasks), strict=True))
