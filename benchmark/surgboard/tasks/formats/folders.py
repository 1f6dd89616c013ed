"""Which format each prediction file is in, and which files of a folder hold no predictions."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from surgboard.errors import InputError, Unrecognised, counted, first_few
from surgboard.files import yolo
from surgboard.files.account import option
from surgboard.files.folders import entries_of, is_ignored, shown
from surgboard.files.foreign import annotation_format, foreign_format
from surgboard.files.names import words
from surgboard.files.sheets import TABLES
from surgboard.files.text import unknown_fields
from surgboard.tasks.formats.class_order import refuse_other_class_list
from surgboard.tasks.formats.format import Format
from surgboard.tasks.formats.numpy_files import ARRAY_SUFFIXES
from surgboard.tasks.formats.parsed import Parsed
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.formats.true_labels import may_hold_predictions

_NOT_PREDICTIONS = {"log", "logs", "timeline", "readme", "metrics", "config"}
_DATA_SUFFIXES = (*TABLES, *ARRAY_SUFFIXES)


def read_files(
    paths: Sequence[Path], reading: Reading, folder_format: Format | None = None
) -> list[Parsed]:
    """Reads the predictions in these files and folders.

    A file that the user names must hold predictions. Other files in a folder are left out, and
    listed in the account. A folder that `folder_format` claims is read whole, whatever the kinds of
    its tasks.
    """
    parsed: list[Parsed] = []
    together: dict[Format, list[Path]] = {}
    skipped: dict[Path, tuple[str, Unrecognised]] = {}
    by_frame = [format for format in reading.formats if format.together]
    count = 0
    for root, path in _listed(paths, reading, folder_format):
        name = shown(path, root)
        if folder_format and path.is_dir():
            parsed += folder_format.read([path], reading)
        elif path != root and reading.titles.names_truth(name):
            skipped[path] = name, Unrecognised(f"{path} is named as true labels.")
            continue
        elif format := next((one for one in by_frame if one.claims(path, reading)), None):
            together.setdefault(format, []).append(path)
        else:
            try:
                parsed += _read_file(path, reading, in_folder=path != root)
            except Unrecognised as error:
                _refuse_unless_harmless(path, root, error, reading, alone=len(paths) == 1)
                skipped[path] = name, error
                continue
        count += 1
    for format, files in together.items():
        parsed += format.read(files, reading)
    if skipped and not parsed:
        likeliest = min(skipped, key=lambda path: path.suffix.lower() not in _DATA_SUFFIXES)
        raise InputError(f"{first_few(paths)}: found no predictions. {skipped[likeliest][1]}")
    reading.account.read.insert(0, f"Read {counted(count, 'file')}.")
    for path, (name, _) in skipped.items():
        if path not in reading.account.used and path.name != "method.toml":
            _account_for_skipped(path, name, parsed, reading)
    return parsed


def _account_for_skipped(path: Path, name: str, parsed: list[Parsed], reading: Reading) -> None:
    reading.account.leave_out("files", name)
    titles = reading.titles
    is_only_truth = titles.names_truth(name) and not titles.mentions_prediction(path.stem)
    is_known = is_only_truth or _is_named_as_other(path, reading)
    if not is_known and may_hold_predictions(path, reading):
        reading.rivals.append(name)
    elif path.name in yolo.NAME_LISTS:
        refuse_other_class_list(str(path), yolo.listed_names(path), [file.order for file in parsed])


def _listed(
    paths: Sequence[Path], reading: Reading, folder_format: Format | None
) -> Iterator[tuple[Path, Path]]:
    """Each file, or folder that is read whole, with the path that the user gave for it."""
    seen: set[Path] = set()

    def walk(root: Path, path: Path) -> Iterator[tuple[Path, Path]]:
        if is_ignored(path, root, reading.naming.ignore):
            reading.account.leave_out("files", shown(path, root))
        elif not path.is_dir() or (folder_format and folder_format.claims(path, reading)):
            yield root, path
        elif path.resolve() not in seen:  # a link may lead back to a folder above
            seen.add(path.resolve())
            for inner in entries_of(path):
                yield from walk(root, inner)

    for path in dict.fromkeys(paths):
        yield from walk(path, path)


def _read_file(path: Path, reading: Reading, *, in_folder: bool) -> list[Parsed]:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if advice := foreign_format(path):
        raise Unrecognised(f"{path}: {advice}")
    if in_folder and _is_named_as_other(path, reading):
        raise Unrecognised(f"{path} is named as a log or a list, not as predictions.")
    if yolo.looks_like_yolo(path) and not reading.surgery_of(path):
        raise InputError(
            f"{path} looks like YOLO text, but is not named after a surgery and a frame, as "
            f"{next(iter(reading.dataset.by_name))}_00025.txt is. Rename it, or add "
            f"{option('--ignore', path.name)}."
        )
    formats = [
        format for format in reading.formats if not format.together and format.claims(path, reading)
    ]
    if not formats:
        raise Unrecognised(_in_no_format(path, reading))
    asked_for = [
        format for format in formats if reading.hints.task in reading.tasks_read_by(format)
    ]
    return [parsed for format in asked_for or formats for parsed in format.read([path], reading)]


def _in_no_format(path: Path, reading: Reading) -> str:
    dataset = reading.dataset
    if path.suffix.lower() == ".json":
        return (
            f"{path}: this JSON is in no format that is read for {dataset.name}'s tasks, which are "
            f"{first_few(dataset.task_names, 12)}. Its fields are "
            f"{first_few(unknown_fields(path), 8) or 'none that have a name'}."
        )
    suffixes = dict.fromkeys(suffix for format in reading.formats for suffix in format.suffixes)
    if path.suffix.lower() in suffixes:
        return (
            f"{path} is not named after a surgery and a frame, as "
            f"{next(iter(dataset.by_name))}/00025{path.suffix} is."
        )
    return f"{path}: predictions for {dataset.name} are {', '.join(suffixes)} or a run folder."


def _is_named_as_other(path: Path, reading: Reading) -> bool:
    """Whether its name says that it is a log, a list of classes or the like."""
    surgery = reading.names.find_within(path.stem) or ""
    name_words = set(words(path.stem)) - set(words(surgery))
    if any(name_words == set(words(task)) for task in reading.dataset.task_names):
        return False
    return (
        path.name in yolo.NAME_LISTS
        or (len(name_words) == 1 and name_words <= _NOT_PREDICTIONS)
        or ("log" in name_words and path.suffix.lower() == ".txt" and not reading.surgery_of(path))
    )


def _refuse_unless_harmless(
    path: Path, root: Path, error: Unrecognised, reading: Reading, *, alone: bool
) -> None:
    """Refuses a file that could not be read, unless it is safe to leave it out.

    A file named after a surgery may be the real prediction, while its true labels lie beside it.
    """
    holds_data = path.suffix.lower() in (*_DATA_SUFFIXES, ".json", ".gz") or foreign_format(path)
    is_for_surgery = reading.surgery_of(path) and not _is_named_as_other(path, reading)
    if path == root and (alone or (holds_data and not _is_named_as_other(path, reading))):
        raise InputError(str(error)) from None
    if annotation_format(path) or (holds_data and is_for_surgery):
        ignore = option("--ignore", shown(path, root))
        raise InputError(f"{error} If it holds no predictions, add {ignore}.") from None
