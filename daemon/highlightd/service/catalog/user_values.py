"""Small named values that are user data, such as player state and pending announcements."""

import logging
from typing import Any

import msgspec

from highlightd.service.catalog.journal import JournalIndex, UserDataJournal


class UserValues:
    """Holds the values in memory, and writes each change to the journal. Only the main thread may use it."""

    def __init__(self, journal: UserDataJournal) -> None:
        self._journal = journal
        self._encoded_values: dict[str, bytes] = {}
        """As msgpack, which unlike JSON distinguishes bytes from text. Ordered by the last change."""

    def load_journal(self, index: JournalIndex) -> None:
        """Read the journal's values at start-up. Later, write back those that it has lost."""
        journaled_values = {
            record.key: msgspec.json.decode(record.data, type=bytes)
            for record in self._journal.iterate_records()
            if isinstance(record.key, str) and index.is_current(record)
        }
        for name, encoded in self._encoded_values.items():
            if journaled_values.get(name) != encoded:
                self._append_value(name, encoded, sync=False)
        self._encoded_values = journaled_values | self._encoded_values

    def list_names(self, prefix: str) -> list[str]:
        """Return the names that start with `prefix`, the least recently changed first."""
        return [name for name in self._encoded_values if name.startswith(prefix)]

    def get(self, name: str, value_type: Any) -> Any:
        """Return the value of `name`, or None if there is none of `value_type`."""
        if name not in self._encoded_values:
            return None
        try:
            return msgspec.msgpack.decode(self._encoded_values[name], type=value_type)
        except msgspec.DecodeError as error:
            logging.warning("ignoring the stored value %r: %s", name, error)
            return None

    def put(self, name: str, value: Any, *, sync: bool) -> None:
        """Store `value`, durably if `sync`, unless it is unchanged. None deletes it."""
        encoded = None if value is None else msgspec.msgpack.encode(value)
        if encoded != self._encoded_values.get(name):
            self._append_value(name, encoded, sync=sync)
            self._encoded_values.pop(name, None)
            if encoded:
                self._encoded_values[name] = encoded

    def _append_value(self, name: str, encoded: bytes | None, *, sync: bool) -> None:
        with self._journal.append_records([self._journal.create_record("value", name, encoded)], sync=sync):
            pass
