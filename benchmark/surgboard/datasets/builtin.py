"""The datasets that come with surgboard, registered as any plugin's would be."""

from surgboard.datasets import custom, psi_ava, synthetic
from surgboard.datasets.reader import DatasetReader
from surgboard.hooks import hookimpl


@hookimpl
def surgboard_datasets() -> list[DatasetReader]:
    return [module.READER for module in (psi_ava, custom, synthetic)]
