"""The append-only file of user data. Each record has its own checksum, so damage is confined to it.

A record is the byte 0x1E, the CRC-32 of its JSON in hexadecimal, the JSON and a newline. JSON escapes both
delimiters, so a reader finds the next record after any damage.
"""

import os
import shutil
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec

from highlightd.disk_sync import sync_to_disk
from highlightd.service.catalog.database import StoreUnavailableError

JOURNAL_FILE_NAME = "user-data.log"
RECORD_SEPARATOR = b"\x1e"
MAX_LINE_BYTES = 1 << 22
MIN_COMPACTION_BYTES = 1 << 18

type RecordKind = Literal["entry", "markers", "value"]


class JournalRecord(msgspec.Struct, array_like=True, gc=False):
    """A change to user data. The field order is persisted."""

    sequence: int
    kind: RecordKind
    """An `entry` or a `value` supersedes the previous one with its key. `markers` accumulate."""
    key: int | str
    """An entry's id, or a value's name."""
    data: msgspec.Raw
    """JSON; null deletes the key."""

    @property
    def is_deletion(self) -> bool:
        return self.data == _NULL


@dataclass(slots=True)
class JournalIndex:
    """The result of reading the whole journal."""

    sequences: dict[int | str, int] = field(default_factory=dict)
    """The sequence number of the latest entry or value record of each key, negated for a deletion."""
    record_count: int = 0
    """The number of intact entry and value records."""
    damaged_count: int = 0

    def is_current(self, record: JournalRecord) -> bool:
        """Return True if `record` is neither superseded nor a deletion."""
        latest_sequence = self.sequences.get(record.key, 0)
        return latest_sequence > 0 if record.kind == "markers" else latest_sequence == record.sequence


_NULL = msgspec.Raw(b"null")
_decode_record = msgspec.json.Decoder(JournalRecord).decode


class UserDataJournal:
    """The main thread appends, and one other thread may sync and compact. Raises StoreUnavailableError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.last_sequence = 0
        self.has_unsynced_records = False
        self.needs_repair = False
        """True if the file was damaged, replaced or deleted since `load_index`."""
        self._lock = threading.RLock()
        self._size = self._compacted_size = 0
        self._is_directory_synced = False

    def create_record(self, kind: RecordKind, key: int | str, data: Any) -> JournalRecord:
        """Return a record with the next sequence number."""
        self.last_sequence += 1
        return JournalRecord(self.last_sequence, kind, key, msgspec.Raw(msgspec.json.encode(data)))

    def load_index(self) -> JournalIndex:
        """Read the file, and continue after its last record."""
        with self._lock, self._translate_errors():
            self._size = self.path.stat().st_size if self.path.exists() else 0
            index = self._build_index(self._size)
        self._compacted_size = self._size * len(index.sequences) // max(index.record_count, 1)
        self.last_sequence = max(self.last_sequence, max(map(abs, index.sequences.values()), default=0))
        self.needs_repair = False
        return index

    def iterate_records(self) -> Iterator[JournalRecord]:
        """Yield the intact records in the order of writing."""
        with self._translate_errors():
            yield from filter(None, self._read_records(self._size))

    @contextmanager
    def append_records(self, records: Sequence[JournalRecord], *, sync: bool) -> Iterator[None]:
        """Append `records`, durably if `sync`, and remove them again if the block raises an exception."""
        if not records:
            yield
            return
        with self._lock, self._translate_errors(), open(self.path, "ab", buffering=0) as file:
            start_offset = file.tell()
            self.needs_repair |= start_offset != self._size
            try:
                remaining = memoryview(b"".join(map(_encode_record, records)))
                while remaining:
                    remaining = remaining[file.write(remaining) :]
                if not start_offset:
                    self._is_directory_synced = False
                if sync:
                    os.fdatasync(file)
                    self._sync_directory()
                self.has_unsynced_records = not sync
                yield
            except BaseException:
                file.truncate(start_offset)
                raise
            self._size = file.tell()

    def sync(self) -> None:
        """Make every record durable, and compact the file once it has doubled. Appends may continue."""
        with self._translate_errors():
            if self.has_unsynced_records:
                self.has_unsynced_records = False
                sync_to_disk(self.path)
                self._sync_directory()
            if (size := self._size) > 2 * self._compacted_size + MIN_COMPACTION_BYTES:
                index = self._build_index(size)
                self.needs_repair |= bool(index.damaged_count)
                if not self.needs_repair:
                    self._rewrite_file(index, size)

    def remove_damage(self, index: JournalIndex) -> Path:
        """Copy the file to an unused name, which is returned, and keep only its intact records."""
        names = (self.path.with_name(f"damaged-{number}-{self.path.name}") for number in count(1))
        backup_path = next(path for path in names if not path.exists())
        with self._lock, self._translate_errors():
            shutil.copyfile(self.path, backup_path)
            sync_to_disk(backup_path)
            self._rewrite_file(index, self._size)
        return backup_path

    def _build_index(self, size: int) -> JournalIndex:
        index = JournalIndex()
        for record in self._read_records(size):
            if not record:
                index.damaged_count += 1
            elif record.kind != "markers":
                index.record_count += 1
                index.sequences[record.key] = -record.sequence if record.is_deletion else record.sequence
        return index

    def _read_records(self, size: int) -> Iterator[JournalRecord | None]:
        """Yield the records in the first `size` bytes, and None for each damaged one."""
        if size:
            with self.path.open("rb") as file:
                for line in _read_lines(file, size):
                    yield from map(_parse_record, filter(bytes.strip, line.split(RECORD_SEPARATOR)))

    def _rewrite_file(self, index: JournalIndex, size: int) -> None:
        """Atomically drop the superseded and damaged records from the first `size` bytes."""
        temporary_path = self.path.with_suffix(".tmp")
        try:
            with temporary_path.open("wb") as file:
                current_records = filter(index.is_current, filter(None, self._read_records(size)))
                file.writelines(map(_encode_record, current_records))
                _flush_to_disk(file)
                with self._lock, self.path.open("rb") as old_file:
                    old_file.seek(size)
                    if appended_bytes := old_file.read():
                        file.write(appended_bytes)
                        _flush_to_disk(file)
                    temporary_path.replace(self.path)
                    self._size = self._compacted_size = file.tell()
                    self._is_directory_synced = False
            self._sync_directory()
        finally:
            temporary_path.unlink(missing_ok=True)

    def _sync_directory(self) -> None:
        """Make the file's name durable after it was created or replaced."""
        if not self._is_directory_synced:
            sync_to_disk(self.path.parent)
            self._is_directory_synced = True

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.needs_repair |= isinstance(error, FileNotFoundError)
            raise StoreUnavailableError(f"cannot use the store {self.path}: {error.strerror}") from error


def _read_lines(file: BinaryIO, size: int) -> Iterable[bytes]:
    while line := file.readline(min(size, MAX_LINE_BYTES)):
        size -= len(line)
        yield line


def _flush_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fdatasync(file)


def _encode_record(record: JournalRecord) -> bytes:
    text = msgspec.json.encode(record)
    return b"%b%08x%b\n" % (RECORD_SEPARATOR, zlib.crc32(text), text)


def _parse_record(data: bytes) -> JournalRecord | None:
    text = data[8:].rstrip()
    if data[:8] != b"%08x" % zlib.crc32(text):
        return None
    try:
        return _decode_record(text)
    except msgspec.DecodeError:
        return None
