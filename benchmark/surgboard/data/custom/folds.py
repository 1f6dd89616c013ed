"""A lab's folds, and the groups of surgeries that they keep together."""

from collections import Counter
from collections.abc import Mapping

from natsort import natsorted

from surgboard.data.custom.options import Options, Split
from surgboard.data.dataset import Fold, cross_validation
from surgboard.errors import InputError, first_few
from surgboard.files.account import setting
from surgboard.files.digests import digest
from surgboard.files.names import matches
from surgboard.files.surgery_names import SurgeryNames, without_part_number


def find_groups(options: Options, names: list[str], in_table: Mapping[str, str]) -> dict[str, str]:
    """The group of each surgery. What the user states comes before what the names suggest."""
    stated = dict(in_table)
    spelt = SurgeryNames(names)
    listed_groups = options.groups if isinstance(options.groups, dict) else {}
    for group, listed in listed_groups.items():
        for pattern in listed:
            exact = spelt.find(pattern)
            members = [exact] if exact else [name for name in names if matches(name, [pattern])]
            if not members:
                raise InputError(
                    f"groups.{group} names {pattern!r}, which is none of {first_few(names)}."
                )
            for name in members:
                if stated.setdefault(name, group) != group:
                    raise InputError(
                        f"{name} is in the groups {stated[name]} and {group}. List it in only one."
                    )
    if options.groups is False:
        return {name: stated.get(name, name) for name in names}
    operations: dict[str, list[str]] = {}
    for name in names:
        operations.setdefault(without_part_number(name).casefold(), []).append(name)
    groups: dict[str, str] = {}
    for parts in operations.values():
        operation = without_part_number(parts[0]) if len(parts) > 1 else parts[0]
        # A part that the user did not list follows the parts that they did.
        shared = next((stated[name] for name in parts if name in stated), operation)
        groups |= {name: stated.get(name, shared) for name in parts}
    return groups


def make_folds(options: Options, groups: Mapping[str, str]) -> list[Fold]:
    names = natsorted(groups)
    if isinstance(options.folds, int):
        return _drawn_folds(options.folds, options.seed, names, groups)
    spelt = SurgeryNames(names)

    def known(listed: list[str]) -> list[str]:
        """A group's name stands for all its surgeries."""
        found = []
        for name in listed:
            members = [member for member in names if groups[member] == name]
            found += members if members and name not in names else [spelt.find(name) or name]
        return found

    folds = []
    for name, given in options.folds.items():
        split = Split(given) if isinstance(given, list) else given
        test = known(split.test)
        others = [surgery for surgery in names if surgery not in test]
        folds.append(Fold(name, others if split.train is None else known(split.train), test))
    return folds


def _drawn_folds(count: int, seed: int, names: list[str], groups: Mapping[str, str]) -> list[Fold]:
    sizes = Counter(groups.values())
    if count > len(sizes):
        hint = ""
        if len(sizes) < len(names):
            hint = (
                " Files that differ only by a part number are one operation. If these are not, "
                f"use {setting('groups', False)}."
            )
        raise InputError(
            f"{count} folds need as many surgeries, and it has {len(sizes)}: "
            f"{first_few(sizes)}.{hint}"
        )
    shuffled = sorted(sizes, key=lambda group: digest(seed, group))
    tests = [[name for name in names if groups[name] in shuffled[at::count]] for at in range(count)]
    ordered = natsorted(tests, key=str)
    return cross_validation({f"fold{at}": test for at, test in enumerate(ordered, 1)}, names)
