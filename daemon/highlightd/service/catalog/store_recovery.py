"""Sync the store in the background, and recover from a full disk or a corrupt database."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import batched
from pathlib import Path

from highlightd.once_logger import OnceLogger
from highlightd.protocol import Message
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.database import Database, StoreCorruptError, StoreUnavailableError
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.store import CatalogStore
from highlightd.service.catalog.user_data import BATCH_SIZE

MIN_FREE_BYTES = 4 << 20
PROBE_BLOCK_BYTES = 1 << 16
EXIT_SYNC_TIMEOUT_S = 0.7
DATABASE_FILE_SUFFIXES = ("-wal", "-shm", "")


class StoreGuard:
    """Opens the store and its catalog, and converts store errors into a recoverable fault state."""

    def __init__(
        self,
        path: Path,
        publish: Callable[[Message], None],
        on_fault: Callable[[], None],
        on_rebuild: Callable[[], None],
    ) -> None:
        """`on_rebuild` must make subscribers resynchronize, as a corrupt store cannot list what it held."""
        self.fault_message = ""
        """The store error that pauses analysis until `try_recovery` succeeds; otherwise empty."""
        self._rebuild_notice = ""
        self._is_rebuilding = False
        """Remains True if the disk fills during a rebuild, which the next recovery then completes."""
        self._path = path
        self._backup_path = path.with_name(f"damaged-{path.name}")
        self._on_fault = on_fault
        self._on_rebuild = on_rebuild
        self._sync_thread: threading.Thread | None = None
        self._probe_logger = OnceLogger("free space probe errors")
        store = None
        try:
            store = CatalogStore(path)
            self.catalog = RecordingCatalog(store, publish)
        except StoreCorruptError as error:
            if store:
                store.close()
            self._back_up_corrupt_store(error)
            self.catalog = RecordingCatalog(CatalogStore(path), publish)
            self._salvage_user_data()

    @property
    def corruption_notice(self) -> str:
        """Describes the recoveries of a corrupt store and a damaged journal since start-up; otherwise empty."""
        return "; ".join(filter(None, [self._rebuild_notice, self.catalog.journal_notice]))

    @property
    def needs_sync(self) -> bool:
        """True if `start_sync` has anything to do."""
        journal = self.catalog.journal
        has_unsynced_commits = self.catalog.store.database.has_unsynced_commits
        return has_unsynced_commits or journal.has_unsynced_records or journal.needs_repair

    @contextmanager
    def catch_store_errors(self) -> Iterator[None]:
        """On a store error in the block or in a scanner thread, set `fault_message` and call `on_fault`."""
        try:
            yield
        except (StoreCorruptError, StoreUnavailableError) as error:
            self._enter_fault_state(error)
        else:
            if not self.fault_message and (corruption_error := self.catalog.store.database.corruption_error):
                self._enter_fault_state(corruption_error)

    def try_recovery(self) -> bool:
        """Clear the fault if `MIN_FREE_BYTES` can be written, replacing a corrupt store. True on success."""
        database = self.catalog.store.database
        if not self._has_free_space():
            self._release_disk_space()
            return False
        with self.catch_store_errors():
            if database.corruption_error or self._is_rebuilding:
                self._wait_for_sync(None)
                database.close()
                if database.corruption_error:
                    self._back_up_corrupt_store(database.corruption_error)
                self._is_rebuilding = True
                self.catalog.load_store(CatalogStore(self._path))
                self._salvage_user_data()
                self._on_rebuild()
                self._is_rebuilding = False
            self.fault_message = ""
            logging.info("the store is available again")
        return not self.fault_message

    def start_sync(self) -> None:
        """Sync in a background thread, because on flash storage it can exceed a key press's latency limit."""
        if self._sync_thread and self._sync_thread.is_alive():
            return
        if self.catalog.journal.needs_repair and not self.fault_message:
            with self.catch_store_errors():
                self.catalog.reconcile_user_data()
        self._sync_thread = threading.Thread(target=self._sync_files, name="sync", daemon=True)
        self._sync_thread.start()

    def sync_before_exit(self) -> None:
        """Start a sync and wait for it for at most `EXIT_SYNC_TIMEOUT_S`."""
        self.start_sync()
        if not self._wait_for_sync(EXIT_SYNC_TIMEOUT_S):
            logging.warning("syncing the store %s exceeded %g s at exit", self._path, EXIT_SYNC_TIMEOUT_S)

    def _enter_fault_state(self, error: Exception) -> None:
        if not self.fault_message:
            logging.error("%s", error)
        self.fault_message = str(error)
        self._on_fault()

    def _wait_for_sync(self, timeout_s: float | None) -> bool:
        if self._sync_thread:
            self._sync_thread.join(timeout_s)
        return not (self._sync_thread and self._sync_thread.is_alive())

    def _sync_files(self) -> None:
        for file in (self.catalog.store.database, self.catalog.journal):
            try:
                file.sync()
            except StoreUnavailableError as error:
                logging.error("%s", error)

    def _release_disk_space(self) -> None:
        """Empty the WAL, and delete the copy of a corrupt store, whose user data was salvaged."""
        with suppress(StoreCorruptError, StoreUnavailableError):  # The fault is already reported.
            self.catalog.store.database.truncate_wal()
        for suffix in DATABASE_FILE_SUFFIXES:
            self._delete_file(Path(f"{self._backup_path}{suffix}"))

    def _has_free_space(self) -> bool:
        """Return True if a probe file of `MIN_FREE_BYTES` can be written beside the store."""
        probe_path = self._path.with_name("room.tmp")
        try:
            # The bytes are random because a compressing file system allocates no space for zeros.
            with probe_path.open("wb") as file:
                file.writelines(
                    os.urandom(PROBE_BLOCK_BYTES) for _ in range(MIN_FREE_BYTES // PROBE_BLOCK_BYTES)
                )
        except OSError as error:
            self._log_file_error("write", probe_path, error)
            return False
        finally:
            self._delete_file(probe_path)
        return True

    def _delete_file(self, path: Path) -> None:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            self._log_file_error("delete", path, error)

    def _log_file_error(self, operation: str, path: Path, error: OSError) -> None:
        self._probe_logger.log_warning(
            (operation, error.errno), "cannot %s %s: %s", operation, path, error.strerror
        )

    def _back_up_corrupt_store(self, error: StoreCorruptError) -> None:
        """Rename the database and its WAL files, overwriting any earlier backup."""
        if not self._path.exists():
            return  # An earlier attempt moved it, and then failed to create the new store.
        for suffix in DATABASE_FILE_SUFFIXES:
            Path(f"{self._backup_path}{suffix}").unlink(missing_ok=True)
            if Path(f"{self._path}{suffix}").exists():
                Path(f"{self._path}{suffix}").rename(f"{self._backup_path}{suffix}")
        self._rebuild_notice = (
            f"{error}; it was moved to {self._backup_path.name}, and recordings are analysed again"
        )
        logging.error("%s", self._rebuild_notice)

    def _salvage_user_data(self) -> None:
        """Save the readable user data of the corrupt store that the journal lacks, as with schema 1."""
        catalog = self.catalog
        for entries in batched(_read_intact_entries(self._backup_path), BATCH_SIZE, strict=False):
            lost_entries = {
                entry.path: entry.without_results().with_changes(revision=entry.revision)
                for entry in entries
                if any(entry.user_input) and entry.id not in catalog.by_id and not entry.is_stream
            }
            catalog.save_entries(
                *(entry for path, entry in lost_entries.items() if path not in catalog.by_path)
            )


def _read_intact_entries(path: Path) -> Iterator[CatalogEntry]:
    """Yield entries from each end of the table, up to the first that cannot be read."""
    for order in ("ASC", "DESC") if path.exists() else ():
        with (
            suppress(StoreCorruptError, StoreUnavailableError),
            closing(Database(path)) as database,
        ):
            yield from database.iterate_decoded(
                CatalogEntry, f"SELECT entry FROM recordings ORDER BY id {order}"
            )
