"""`results.db`: its schema, its migrations, and access to it."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surgboard.errors import InputError
from surgboard.records.manifest import NewerVersion

if TYPE_CHECKING:
    from sqlite_utils import Database


def _first_schema(db: "Database") -> None:
    text = dict.fromkeys(["id", "method", "dataset", "origin", "created", "error", "manifest"], str)
    db.create_table("runs", {**text, "seed": int, "tuning": int}, pk="id")
    text = dict.fromkeys(["run", "fold", "task", "scores", "surgeries", "mistakes"], str)
    db.create_table("evaluations", {**text, "protocol": int}, pk=("run", "fold", "task"))
    db.execute(
        """
        create view scores as
        select method, dataset, task, fold, seed, origin, tuning,
               metric.key as metric, metric.value as value, run, protocol
        from evaluations join runs on runs.id = evaluations.run,
             json_each(evaluations.scores, '$.metrics') as metric
        """
    )


def _add_stamps(db: "Database") -> None:
    """What each row was made from, so that a changed run folder is read again."""
    db.table("runs").add_column("stamp", str)
    db.table("evaluations").add_column("stamp", str)


def _panels_for_every_kind(db: "Database") -> None:
    db.execute("alter table evaluations rename column mistakes to panels")


MIGRATIONS: list[Callable[["Database"], None]] = [
    _first_schema,
    _add_stamps,
    _panels_for_every_kind,
]
"""Append only. `PRAGMA user_version` counts those that have been applied."""


def query(path: Path, sql: str, *values: object) -> list[Any]:
    """Reads with the standard library, since importing sqlite-utils costs a third of a second."""
    if not path.exists():
        return []
    with _connection(path) as connection:
        if _version(connection, path) == len(MIGRATIONS):
            return connection.execute(sql, values).fetchall()
    with writing(path) as db:
        return db.execute(sql, values).fetchall()


@contextmanager
def writing(path: Path) -> Iterator["Database"]:
    """One transaction, under the workspace's lock, on a database brought up to date."""
    from filelock import FileLock
    from sqlite_utils import Database

    path.parent.mkdir(parents=True, exist_ok=True)
    # The default rollback journal is kept: WAL fails on cluster file systems.
    with FileLock(path.with_suffix(".lock")), _connection(path) as connection:
        db = Database(connection, execute_plugins=False)
        for number in range(_version(connection, path), len(MIGRATIONS)):
            with db.atomic():
                MIGRATIONS[number](db)
                db.execute(f"pragma user_version = {number + 1}")
        with db.atomic():
            yield db


def discard(path: Path) -> None:
    """Deletes the database, sound or damaged, unless a newer version wrote it."""
    from filelock import FileLock

    if not path.exists():
        return
    with FileLock(path.with_suffix(".lock")):
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as connection:
            _version(connection, path)
        for file in (path, path.with_name(f"{path.name}-journal")):
            file.unlink(missing_ok=True)


def _version(connection: sqlite3.Connection, path: Path) -> int:
    (version,) = connection.execute("pragma user_version").fetchone()
    if version > len(MIGRATIONS):
        raise NewerVersion(path)
    return version


@contextmanager
def _connection(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=120)) as connection:
            yield connection
    except sqlite3.OperationalError as error:
        raise InputError(f"{path}: {error}. No result is lost. Fix that and try again.") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}. Build it again with: bench store rebuild") from None
