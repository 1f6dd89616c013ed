"""From a row's name to its method and parameters: `bench.toml` variants and `name[key=value]`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from msgspec import structs

from surgboard.data.dataset import Dataset
from surgboard.data.transfer import can_teach
from surgboard.errors import Absent, InputError, look_up, suggestion
from surgboard.files.settings import MethodSettings, Table, split_table, typed
from surgboard.methods.method import Method, check_name, declared
from surgboard.methods.plugins.catalogue import Catalogue
from surgboard.methods.plugins.loading import PluginRef
from surgboard.methods.regime import Regime, regime_of
from surgboard.methods.row_names import overridden, refuse_repeated_keys, split_overrides
from surgboard.tasks.task import USUAL_KINDS, Task

_REGIME = Regime.__struct_fields__
_IN_BRACKETS = ("has_seen", *_REGIME)
"""The settings that a row's name can hold beside parameters."""


@dataclass(frozen=True)
class Layer:
    """Parameters that override the defaults, on one dataset or task or on all of them."""

    params: Table
    dataset: str | None = None
    task: str | None = None


@dataclass(frozen=True)
class Variant:
    name: str
    method: Method
    plugin: PluginRef
    settings: MethodSettings
    layers: tuple[Layer, ...] = ()

    @property
    def regime(self) -> Regime | None:
        return regime_of(self.settings, self.name)

    def params(self, dataset: str, tasks: tuple[str, ...]) -> Table:
        """For one fit. A parameter that only other tasks have is left out."""
        dataset = self.settings.trained_on or dataset
        params = {**self.method.params, **self.method.task_params.get(tasks[0], {})}
        for layer in self.layers:
            if layer.dataset in (None, dataset) and layer.task in (None, *tasks):
                params |= {key: value for key, value in layer.params.items() if key in params}
        return params

    def fits(
        self, dataset: Dataset, wanted: Sequence[str] = (), source: Dataset | None = None
    ) -> list[tuple[str, ...]]:
        """Groups the wanted tasks that it answers into fits. By default, all tasks are wanted.

        Tasks are fitted together only if the same surgeries have labels for them, also in the
        `source` that it is trained on.
        """
        together: dict[object, list[str]] = {}
        for task in dataset.tasks:
            if self._answers(dataset, task) and (not wanted or task.name in wanted):
                # Tasks that have labels for the same surgeries get the same `for_task` object.
                key: object = (
                    id(dataset.for_task(task.name)),
                    source and id(source.for_task(task.name)),
                )
                if self.method.per_task or (source and not can_teach(source, task)):
                    key = task.name
                together.setdefault(key, []).append(task.name)
        return [tuple(tasks) for tasks in together.values()]

    def _answers(self, dataset: Dataset, task: Task) -> bool:
        """A feature file has one row for a frame, in which no box or mask can be found."""
        if not self.method.answers(task):
            return False
        params = self.params(dataset.name, (task.name,))
        return task.rules.has_rows or not declared(self.method.feature_files, params)


def resolve(
    name: str, catalogue: Catalogue, tables: Mapping[str, Table], through: tuple[str, ...] = ()
) -> Variant:
    check_name(name)
    known = {**tables, **catalogue.methods}
    if name not in known and split_overrides(name)[1]:
        return _with_overrides(name, catalogue, tables)
    look_up(name, known, "method", Absent)
    place = f"methods.{name}"
    settings, params = split_table(tables.get(name, {}), MethodSettings, place)
    base = _base(name, settings, catalogue, tables, through)
    for key in ("title", *_IN_BRACKETS):
        if key in tables.get(name, {}) and key in base.method.params:
            params[key] = tables[name][key]  # the method's own parameter of that name
    settings = structs.replace(settings, **{key: None for key in params if key in _REGIME})
    layers = [Layer(params)]
    layers += [Layer(table, task=task) for task, table in settings.tasks.items()]
    layers += [Layer(table, dataset=dataset) for dataset, table in settings.datasets.items()]
    for task in settings.tasks:
        if not base.method.kinds:
            look_up(task, dict.fromkeys([*base.method.tasks, *USUAL_KINDS]), "task")
        if not base.method.per_task:
            raise InputError(
                f"bench.toml, {place}: it is fitted once for all its tasks, so one task cannot "
                f"have parameters of its own. Move them from [{place}.tasks.{task}] to [{place}]."
            )
    checked = [
        replace(layer, params=_checked(base.method, layer.params, f"bench.toml, {place}"))
        for layer in layers
    ]
    merged = _inherit(settings, base.settings)
    return replace(base, name=name, settings=merged, layers=(*base.layers, *checked))


def _with_overrides(name: str, catalogue: Catalogue, tables: Mapping[str, Table]) -> Variant:
    refuse_repeated_keys(name)
    row, overrides = split_overrides(name)
    base = resolve(row, catalogue, tables)
    stated = {
        key: overrides.pop(key)
        for key in _IN_BRACKETS
        if key in overrides.keys() - base.method.params.keys()
    }
    own = _settings_in_brackets(stated, name)
    settings = structs.replace(
        _inherit(own, base.settings),
        base=base.settings.base,
        description=base.settings.description,
        datasets=base.settings.datasets,
    )
    stated = {key: getattr(own, key) for key in stated}
    if regime_of(settings, name) == base.regime:  # as with a share of 1: it is the same row
        stated = {key: value for key, value in stated.items() if key not in _REGIME}
    layer = Layer(_checked(base.method, overrides, name))
    return replace(
        base,
        name=overridden(row, layer.params | stated),
        settings=settings,
        layers=(*base.layers, layer),
    )


def _settings_in_brackets(overrides: Table, name: str) -> MethodSettings:
    stated = {key: overrides[key] for key in _IN_BRACKETS if key in overrides}
    if isinstance(stated.get("has_seen"), str):
        stated["has_seen"] = [stated["has_seen"]]
    if "trained_on" in stated:  # a dataset may be named 2023
        stated["trained_on"] = str(stated["trained_on"])
    return typed(stated, MethodSettings, "", name)


def stated_settings(tables: Mapping[str, Table], name: str) -> MethodSettings:
    """What a row's name and `bench.toml` say of it. This works where its plugin is missing too."""
    chain: dict[str, MethodSettings] = {}
    row: str | None = name
    while row is not None and row not in chain:
        base, overrides = (row, {}) if row in tables else split_overrides(row)
        if overrides:
            chain[row] = structs.replace(_settings_in_brackets(overrides, row), base=base)
        else:
            chain[row], _ = split_table(tables.get(row, {}), MethodSettings, f"methods.{row}")
        row = chain[row].base
    settings = reduce(lambda base, own: _inherit(own, base), reversed(chain.values()))
    # A row that `--set` made has the description of its base.
    described = chain.get(name if name in tables else split_overrides(name)[0], settings)
    return structs.replace(settings, description=described.description)


def title_of(tables: Mapping[str, Table], name: str) -> str | None:
    """What readers see in place of a row's name, if `bench.toml` gives that."""
    base, overrides = (name, {}) if name in tables else split_overrides(name)
    title = tables.get(base, {}).get("title")
    return overridden(title, overrides) if title and isinstance(title, str) else None


def _base(
    name: str,
    settings: MethodSettings,
    catalogue: Catalogue,
    tables: Mapping[str, Table],
    through: tuple[str, ...],
) -> Variant:
    if name in catalogue.methods:
        if settings.base not in (None, name):
            raise InputError(f"bench.toml, methods.{name}: a plugin has that name. Choose another.")
        owner = catalogue.owners["method", name]
        return Variant(name, catalogue.methods[name], owner, MethodSettings())
    if settings.base is None:
        raise Absent(
            f"bench.toml, methods.{name}: no plugin has this method, and it has no base. "
            f"{suggestion(name, catalogue.methods)}"
        )
    if name in through:
        raise InputError(f"bench.toml, methods.{name}: its base leads back to itself.")
    return resolve(settings.base, catalogue, tables, (*through, name))


def _inherit(own: MethodSettings, base: MethodSettings) -> MethodSettings:
    return MethodSettings(
        base=own.base,
        python=own.python or base.python,
        description=own.description,
        link=own.link or base.link,
        pretraining=own.pretraining or base.pretraining,
        has_seen=list(dict.fromkeys([*base.has_seen, *own.has_seen])),
        train_share=base.train_share if own.train_share is None else own.train_share,
        trained_on=base.trained_on if own.trained_on is None else own.trained_on,
        saw_test_data=own.saw_test_data or base.saw_test_data,
        datasets=own.datasets,
        slurm=base.slurm | own.slurm,
    )


def _checked(method: Method, given: Mapping[str, Any], place: str) -> Table:
    defaults = dict(method.params)
    for table in method.task_params.values():
        defaults |= table
    checked = {}
    for key, value in given.items():
        if key not in defaults:
            raise InputError(
                f"{place}: {method.name} has no parameter {key!r}. {suggestion(key, defaults)}"
            )
        kind = list if isinstance(defaults[key], tuple) else type(defaults[key])
        checked[key] = float(value) if kind is float and type(value) is int else value
        is_float_for_int = kind is int and type(value) is float
        if defaults[key] is not None and type(checked[key]) is not kind and not is_float_for_int:
            raise InputError(f"{place}: {key} is {value!r}, expected one like {defaults[key]!r}.")
    return checked
