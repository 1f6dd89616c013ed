"""Which operations each public dataset holds, whether or not it is in the workspace."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from surgboard.data.public import camma, cholect


@dataclass(frozen=True)
class Operations:
    """Each is written as `Surgery.identity` has it, or as `test_set_of` does."""

    training: frozenset[str]
    """Those that some split trains on. In cross-validation, that is all of them."""
    others: frozenset[str] = frozenset()
    numbered: Callable[[int], str] | None = None
    """The operation that has a number in its name."""

    @property
    def whole(self) -> frozenset[str]:
        return self.training | self.others


def test_set_of(kind: str) -> str:
    """Stands for all that a kind of dataset tests on."""
    return f"the test set of {kind}"


def _cholec(numbers: Iterable[int]) -> frozenset[str]:
    return frozenset(map(camma.identity, numbers))


def _triplet_videos(per_fold: int) -> frozenset[str]:
    return _cholec(number for fold in cholect.FOLDS.values() for number in fold[:per_fold])


def _endoscapes(numbers: Iterable[int]) -> frozenset[str]:
    return frozenset(map(camma.endoscapes_identity, numbers))


def _prostatectomy(number: int) -> str:
    return f"psi-ava/CASE{number:03d}"


def _prostatectomies(*numbers: int) -> frozenset[str]:
    return frozenset(map(_prostatectomy, numbers))


def _cross_validated(kind: str) -> Operations:
    return Operations(frozenset([test_set_of(kind)]))


def _split_once(kind: str) -> Operations:
    return Operations(frozenset([f"the training set of {kind}"]), frozenset([test_set_of(kind)]))


_PSI_AVA = _prostatectomies(1, 2, 3, 4, 7, 14, 15, 21)
OPERATIONS = {
    "psi-ava": Operations(_PSI_AVA, numbered=_prostatectomy),
    "grasp": Operations(_PSI_AVA, _prostatectomies(41, 47, 50, 51, 53), _prostatectomy),
    "cholec80": Operations(_cholec(range(1, 41)), _cholec(range(41, 81)), camma.identity),
    "cholect45": Operations(_triplet_videos(9), numbered=camma.identity),
    "cholect50": Operations(_triplet_videos(10), numbered=camma.identity),
    "endoscapes": Operations(
        _endoscapes(range(1, 121)), _endoscapes(range(121, 202)), camma.endoscapes_identity
    ),
    # These share no operation with another dataset, as far as is known.
    **{kind: _cross_validated(kind) for kind in ("endovis2017", "jigsaws")},
    **{kind: _split_once(kind) for kind in ("autolaparo", "endovis2018", "m2cai16", "misaw")},
}
