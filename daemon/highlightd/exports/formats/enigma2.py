"""Enigma2's `.cuts`: big-endian records of a 90 kHz timestamp and a type.

A record cannot identify its writer, so a ledger in the state directory lists the marks that highlightd wrote.
It keeps removed marks too: Enigma2 rewrites the file from memory when playback stops, which can restore them.
It is stored under both the recording's path and its first bytes, to survive a replacement and a rename.
"""

import hashlib
import os
import struct
from itertools import takewhile
from pathlib import Path

from highlightd.anchors import to_continuous_s
from highlightd.errors import HighlightdError
from highlightd.exports.request import ExportRequest
from highlightd.exports.sidecar_writer import update_sidecar
from highlightd.sidecar_files import read_sidecar

RECORD_STRUCT = struct.Struct(">QI")
TICKS_PER_S = 90_000
TYPE_MARK, MAX_KNOWN_TYPE = 2, 3
MAX_LEDGER_RECORDS = 20_000
IDENTIFYING_PREFIX_BYTES = 64 * 1024

type CutRecord = tuple[int, int]


def merge_highlights(content: bytes, request: ExportRequest) -> bytes:
    """Return `content` with highlightd's marks replaced by those of `request`, and update the ledger."""
    if len(content) % RECORD_STRUCT.size or int.from_bytes(content[:8]) >> 48:
        raise HighlightdError(
            f"it is not an Enigma2 cut list; expected {RECORD_STRUCT.size}-byte records with 48-bit timestamps"
        )
    records = list(RECORD_STRUCT.iter_unpack(content))
    if not (records or request.highlights):
        return content
    ledger_paths = _list_ledger_paths(request)
    ledger = dict.fromkeys(RECORD_STRUCT.iter_unpack(b"".join(map(read_sidecar, ledger_paths))))
    # Enigma2 stops reading at the first unknown type, so new marks must precede it.
    known_records = list(takewhile(lambda record: record[1] <= MAX_KNOWN_TYPE, records))
    foreign_records = [record for record in known_records if record not in ledger]
    starts_s = (to_continuous_s(request.anchors, marker.start) for marker in request.highlights)
    own_records = {(round(start_s * TICKS_PER_S), TYPE_MARK) for start_s in starts_s} - set(foreign_records)
    if ledger_records := [*ledger, *sorted(own_records - set(ledger))]:
        for ledger_path in ledger_paths:
            _write_ledger(ledger_path, ledger_records)
    merged_records = sorted([*foreign_records, *own_records], key=lambda record: record[0])
    if sorted(merged_records) == sorted(known_records):
        return content
    return _pack_records(merged_records + records[len(known_records) :])


def _list_ledger_paths(request: ExportRequest) -> list[Path]:
    keys = [os.fsencode(request.recording.resolve())]
    if request.recording.is_file():
        with request.recording.open("rb") as file:
            keys.append(file.read(IDENTIFYING_PREFIX_BYTES))
    return [request.state_dir / "exports" / f"{hashlib.sha256(key).hexdigest()[:32]}.cuts" for key in keys]


def _write_ledger(ledger_path: Path, records: list[CutRecord]) -> None:
    ledger_path.parent.mkdir(parents=True, exist_ok=True)
    update_sidecar(ledger_path, lambda _: _pack_records(records[-MAX_LEDGER_RECORDS:]), ledger_path.parent)


def _pack_records(records: list[CutRecord]) -> bytes:
    return b"".join(RECORD_STRUCT.pack(*record) for record in records)
