"""The supervisor's only SQLite connection, shared by its threads.

With one connection, a WAL checkpoint can never overlap another connection's commit.
"""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from highlightd.disk_sync import sync_to_disk
from highlightd.errors import HighlightdError

WAL_CHECKPOINT_PAGES = 512
"""With pages of 4 KiB, this limits the WAL to about 2 MiB."""
PRAGMAS = f"""
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -512;
PRAGMA wal_autocheckpoint = {WAL_CHECKPOINT_PAGES}; PRAGMA journal_size_limit = {4400 * WAL_CHECKPOINT_PAGES};
PRAGMA temp_store = MEMORY;
"""
_STORE_ERRORS = (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError, zlib.error)


class StoreCorruptError(HighlightdError):
    """The database file, or a value in it, cannot be decoded."""


class StoreUnavailableError(HighlightdError):
    """The disk is full, read-only or failing."""


class Database:
    """Serializes access to one connection. Methods raise StoreCorruptError or StoreUnavailableError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.has_unsynced_commits = False
        self.corruption_error: StoreCorruptError | None = None
        """Set by any thread that encounters corruption, so that the main thread can rebuild the store."""
        self._lock = threading.RLock()
        with translate_errors(path):
            self._connection = sqlite3.connect(path, isolation_level=None, timeout=1, check_same_thread=False)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def __enter__(self) -> sqlite3.Connection:
        """Return the connection for exclusive use. The block's SQLite and decoding errors are translated."""
        self._lock.acquire()
        return self._connection

    def __exit__(self, _error_type: object, error: BaseException | None, _traceback: object) -> None:
        self._lock.release()
        if isinstance(error, _STORE_ERRORS):
            converted_error = _convert_error(error, self.path)
            if isinstance(converted_error, StoreCorruptError):
                self.corruption_error = converted_error
            raise converted_error from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit the enclosed writes on success, and roll them back on an exception."""
        with self as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            self.has_unsynced_commits = True
            yield

    def execute(self, statement: str, *parameters: Any) -> list[Any]:
        """Run one statement and return its rows."""
        with self as connection:
            return connection.execute(statement, parameters).fetchall()

    def fetch_decoded[Value](self, value_type: type[Value], query: str, *parameters: Any) -> list[Value]:
        """Return the first column of each row, decoded from msgpack."""
        with self as connection:
            rows = connection.execute(query, parameters).fetchall()
            return [msgspec.msgpack.decode(row[0], type=value_type) for row in rows]

    def iterate_decoded[Value](self, value_type: type[Value], query: str) -> Iterator[Value]:
        """Yield like `fetch_decoded`, up to any unreadable row. The connection is held until the end."""
        with self as connection:
            for row in connection.execute(query):
                yield msgspec.msgpack.decode(row[0], type=value_type)

    def truncate_wal(self) -> None:
        """Move every commit into the database file, and release the WAL's disk space."""
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def sync(self) -> None:
        """Make all commits durable. It blocks on the disk without holding the connection."""
        self.has_unsynced_commits = False
        try:
            # Closing a descriptor releases the process's POSIX locks on a file, but SQLite never locks the WAL.
            sync_to_disk(Path(f"{self.path}-wal"))
        except OSError as error:
            self.has_unsynced_commits = not isinstance(error, FileNotFoundError)
            raise StoreUnavailableError(f"cannot sync the store {self.path}: {error.strerror}") from error


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    """Convert SQLite and decoding errors to StoreCorruptError or StoreUnavailableError."""
    try:
        yield
    except _STORE_ERRORS as error:
        raise _convert_error(error, path) from error


def _convert_error(error: Exception, path: Path) -> StoreCorruptError | StoreUnavailableError:
    primary_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    # The SQL statements are constant, so the generic SQLITE_ERROR means that a table is missing.
    if primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
        return StoreCorruptError(f"the store {path} is corrupt: {error}")
    return StoreUnavailableError(f"cannot use the store {path}: {error}")
