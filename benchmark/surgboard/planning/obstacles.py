"""Why a fit cannot run here, and what must be refused before any training starts."""

import importlib.util
import itertools
import shutil

from surgboard.data.dataset import Dataset, Fold
from surgboard.data.transfer import check_transfer
from surgboard.errors import InputError, first_few
from surgboard.methods.variants import Variant
from surgboard.planning.features import feature_paths_of
from surgboard.planning.overlap import shared_surgeries
from surgboard.planning.recipes import Fit
from surgboard.planning.workspace import Workspace


def python_of(workspace: Workspace, variant: Variant) -> str | None:
    """The interpreter that `bench.toml` names for a method's jobs, or its environment's."""
    if not (given := variant.settings.python):
        return None
    path = workspace.path(given)
    return str(path / "bin" / "python" if path.is_dir() else path)


def missing_software(workspace: Workspace, variant: Variant) -> str | None:
    if python := python_of(workspace, variant):
        return None if shutil.which(python) else f"its Python, {python}, does not exist."
    method = variant.method
    if absent := [name for name in method.requires if not importlib.util.find_spec(name)]:
        return f"needs {', '.join(absent)}. {method.install}".strip()
    return None


def obstacle(fit: Fit) -> str | None:
    method, workspace = fit.variant.method, fit.workspace
    if method.only_on and fit.dataset.kind not in method.only_on:
        return f"it is made for {', '.join(method.only_on)}."
    if fit.needs_frames and (reason := _lacks_frames(workspace, fit.dataset)):
        return reason
    if reason := _against_transfer(fit) or _lacks_features(fit):
        return reason
    for name in fit.pretrain_on:
        if (other := workspace.dataset_if_present(name)) is None:
            return f"it is pre-trained on {name}, which is not here. Add it with: bench data add"
        if reason := _lacks_frames(workspace, other):
            return reason
    return missing_software(workspace, fit.variant) or fit.declares(method.obstacle)


def _lacks_frames(workspace: Workspace, dataset: Dataset) -> str | None:
    if not (without := dataset.without_frames()):
        return None
    if len(without) == len(dataset.surgeries):
        return f"{dataset.name} has no frames. {workspace.reader(dataset.name).how_to_get}".strip()
    return (
        f"{dataset.name} has no frames for {first_few(without)}. Get those, or leave these "
        "surgeries out: add the folder again under another name, with partial = true."
    )


def _against_transfer(fit: Fit) -> str | None:
    if not (name := fit.variant.settings.trained_on):
        return None
    if name == fit.dataset.name:
        return "that is the dataset which it is trained on. Test it on another."
    if fit.source is None:
        return f"it is trained on {name}, which is not here."
    try:
        for task in map(fit.dataset.task, fit.tasks):
            check_transfer(fit.source, task)
    except InputError as error:
        return str(error)
    return _lacks_frames(fit.workspace, fit.source) if fit.needs_frames else None


def _lacks_features(fit: Fit) -> str | None:
    try:
        feature_paths_of(fit)
    except InputError as error:
        return str(error)
    return None


def tested_in_source(fit: Fit, fold: Fold) -> str | None:
    """Why the fit cannot be trained on its other dataset: that holds some of its test surgeries.

    One such surgery rules out every fold, since a result needs all the folds.
    """
    if fit.source is None:
        return None
    given = [name for own in fit.source.folds for name in (*own.train, *own.validation)]
    tested = [*fit.dataset.tested_surgeries, *fold.test]
    if shared := shared_surgeries(fit.workspace, fit.dataset, tested, fit.source, given):
        return f"it would be trained on its own test surgeries: {shared}."
    return None


def refuse_pretraining_on_test(fit: Fit, fold: Fold) -> None:
    for other in map(fit.workspace.dataset, fit.pretrain_on):
        if shared := shared_surgeries(
            fit.workspace, fit.dataset, fold.test, other, other.trained_surgeries
        ):
            raise InputError(
                f"{fit.variant.name} may not be pre-trained on {other.name} for "
                f"{fit.dataset.name}: {fold.name} tests {shared}. Set pretrain_on under "
                f"[methods.{fit.variant.name}.datasets.{fit.dataset.name}]."
            )


def refuse_pretraining_on_withheld(fit: Fit) -> None:
    """A row with `train_share` or `trained_on` must not get the other labels by pre-training."""
    if fit.regime is None:
        return
    withheld = [fit.dataset]
    if fit.source and fit.regime.train_share < 1:
        withheld.append(fit.source)
    for dataset, other in itertools.product(withheld, map(fit.workspace.dataset, fit.pretrain_on)):
        if shared := shared_surgeries(
            fit.workspace, dataset, dataset.by_name, other, other.trained_surgeries
        ):
            raise InputError(
                f"{fit.variant.name} is {fit.regime}, so it may not be pre-trained on "
                f"{other.name}. That would give it the labels of {shared}. Change pretrain_on."
            )


def refuse_unusable_frames(dataset: Dataset) -> None:
    problems = [problem for surgery in dataset.surgeries for problem in surgery.frame_problems()]
    if problems := problems or repeated_recordings(dataset):
        more = f"See all with: bench data check {dataset.name}"
        raise InputError("\n".join([*problems[:10], more]))


def repeated_recordings(dataset: Dataset) -> list[str]:
    """One recording under two names would be both trained and tested on."""
    names: dict[str, list[str]] = {}
    for surgery in dataset.surgeries:
        if surgery.frames_fingerprint:
            names.setdefault(surgery.frames_fingerprint, []).append(surgery.name)
    return [
        f"In {dataset.name}, {' and '.join(same)} are the same recording. Keep one."
        for same in names.values()
        if len(same) > 1
    ]
