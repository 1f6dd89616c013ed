"""The datasets that come with surgboard, registered as any plugin's would be."""

from surgboard.data.custom import reader as custom
from surgboard.data.public import (
    autolaparo,
    cholec80,
    cholect45,
    cholect50,
    endoscapes,
    endovis2017,
    endovis2018,
    grasp,
    jigsaws,
    m2cai16,
    misaw,
    psi_ava,
    synthetic,
)
from surgboard.data.reader import DatasetReader
from surgboard.methods.hooks import hookimpl


@hookimpl
def surgboard_datasets() -> list[DatasetReader]:
    modules = (
        psi_ava,
        misaw,
        endovis2017,
        endovis2018,
        grasp,
        cholec80,
        cholect45,
        cholect50,
        endoscapes,
        m2cai16,
        autolaparo,
        jigsaws,
        custom,
        synthetic,
    )
    return [module.READER for module in modules]
