"""Search, sort and page the listed recordings in SQLite, without decoding their entries."""

import os
from collections.abc import Callable, KeysView
from functools import lru_cache
from typing import Any

from highlightd.protocol import GetRecordings, RequestRefusedError, encode_message
from highlightd.service.catalog.database import Database
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.metadata.recording_metadata import sanitize_text
from highlightd.text import fold_text

MAX_QUERY_WORDS = 12
_ORDER_BY = {
    "newest": "live DESC, start_time DESC, recording DESC",
    "rating": "live DESC, rating DESC, start_time DESC, recording DESC",
}
_FETCH_ROW_COUNT = 256
_MSGPACK_ARRAY_32 = b"\xdd"


def update_listing(database: Database, old: CatalogEntry | None, new: CatalogEntry) -> None:
    """Write the columns of `new` that differ from those of `old`, so that progress modifies no index."""
    old_row, row = _build_row(old), _build_row(new)
    if not row:
        database.execute("DELETE FROM listing WHERE recording = ?", new.id)
    elif not old_row:
        placeholders = ", ?" * len(row)
        statement = f"REPLACE INTO listing (recording, {', '.join(row)}) VALUES (?{placeholders})"
        database.execute(statement, new.id, *row.values())
    elif changes := {column: value for column, value in row.items() if value != old_row[column]}:
        assignments = ", ".join(f"{column} = ?" for column in changes)
        database.execute(f"UPDATE listing SET {assignments} WHERE recording = ?", *changes.values(), new.id)


def encode_listing(
    database: Database,
    request: GetRecordings,
    unsaved_ids: KeysView[int],
    get_entry: Callable[[int], CatalogEntry],
) -> bytearray:
    """Return the result of `request` as msgpack. `get_entry` supplies the entries in `unsaved_ids`."""
    conditions: list[tuple[str, Any]] = [("skipped <= ?", request.include_skipped)]
    conditions += [("instr(words, ?)", word) for word in _split_query(request.query or "")]
    index_name = f"listing_by_{request.sort}"
    if request.title is not None:
        conditions.append(("title = ?", sanitize_text(request.title).casefold()))
        index_name = "listing_by_title"
    statement = (
        f"SELECT recording, message FROM listing INDEXED BY {index_name}"
        f" WHERE {' AND '.join(condition for condition, _ in conditions)}"
        f" ORDER BY {_ORDER_BY[request.sort]} LIMIT ? OFFSET ?"
    )
    parameters = [value for _, value in conditions]
    parameters += [-1 if request.limit is None else request.limit, request.offset]
    encoded, row_count = bytearray(_MSGPACK_ARRAY_32 + bytes(4)), 0
    with database as connection:
        cursor = connection.execute(statement, parameters)
        while messages := dict(cursor.fetchmany(_FETCH_ROW_COUNT)):
            for recording_id in messages.keys() & unsaved_ids:
                messages[recording_id] = encode_message(get_entry(recording_id).to_recording())
            encoded += b"".join(messages.values())
            row_count += len(messages)
    encoded[1:5] = row_count.to_bytes(4)
    return encoded


def _split_query(query: str) -> list[str]:
    """Return the distinct folded words, longest first, as a long word excludes the most rows."""
    words = sorted(set(fold_text(query).split()), key=len, reverse=True)
    if len(words) > MAX_QUERY_WORDS:
        raise RequestRefusedError(
            "invalid", f"`query` has {len(words)} distinct words; expected at most {MAX_QUERY_WORDS}"
        )
    return words


@lru_cache(maxsize=32)  # Each progress report of a live recording builds its row twice.
def _build_words(title: str, channel: str, path: bytes) -> str:
    texts = (title, channel, os.path.basename(path))
    return " ".join(dict.fromkeys(word for text in texts for word in fold_text(text).split()))


def _build_row(entry: CatalogEntry | None) -> dict[str, Any]:
    """Return the values by column, or an empty map for an entry that is not listed."""
    if not entry or entry.removed_at is not None:
        return {}
    metadata = entry.metadata
    return {
        "live": entry.live,
        "rating": entry.current_rating or 0,
        "start_time": entry.start_time or 0.0,
        "skipped": entry.state == "skipped",
        "title": metadata.title.casefold(),
        "words": _build_words(metadata.title, metadata.channel, entry.path),
        "message": encode_message(entry.to_recording()),
    }
