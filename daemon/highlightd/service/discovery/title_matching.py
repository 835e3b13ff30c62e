"""Assign the starts that were announced without a path to the recordings that fit them best."""

import os
import re
from collections.abc import Mapping, Sequence

from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.metadata.path_parser import parse_recording_path
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.temporary_names import strip_temporary_suffix
from highlightd.text import contains_name, decode_text, fold_text, is_same_name

# A date with an optional time, or the counter with which a DVR makes a name unique.
_DATE_OR_COUNTER_PATTERN = re.compile(
    r"(?<!\d)(?:19|20)\d\d([-_.]?)[01]\d\1[0-3]\d(?:[-_. T]?[0-2]\d[-_.:]?[0-5]\d(?:[-_.:]?[0-5]\d)?)?(?!\d)"
    r"|-\d{1,2}$"
)

type Fit = tuple[bool, bool, int, bool, int]
"""Compares higher for a better fit."""


def assign_announcements(
    announcements: Mapping[int, RecordingMetadata], entries: Sequence[CatalogEntry]
) -> dict[int, int]:
    """Return the id of the announcement for each entry id that gets one. Neither is used twice.

    Announcements and entries draw their ids from one sequence. Among equal fits, each announcement in turn
    takes the first recording that appeared after it, or else the last one before it.
    """
    ranked_pairs = sorted(
        (
            (fit, entry.id > key, -key, -abs(entry.id - key), entry.id, key)
            for key, metadata in announcements.items()
            for entry in entries
            if (fit := _rate_fit(metadata, entry))
        ),
        reverse=True,
    )
    assignment: dict[int, int] = {}
    for *_, entry_id, announcement_id in ranked_pairs:
        if entry_id not in assignment and announcement_id not in assignment.values():
            assignment[entry_id] = announcement_id
    return assignment


def _rate_fit(announced: RecordingMetadata, entry: CatalogEntry) -> Fit | None:
    """Return None unless the name of `entry`, or its own title, contains the announced title."""
    stem = decode_text(os.path.splitext(os.path.basename(strip_temporary_suffix(entry.path)))[0])
    names = {stem, parse_recording_path(entry.path).title}
    # The stream's guide shows the previous programme during the start padding.
    if not entry.file_metadata.is_inferred_event:
        names.add(entry.file_metadata.title)
    if not (names := {name for name in names if contains_name(name, announced.title)}):
        return None
    # The title "Wimbledon 2027" also occurs in the name "Wimbledon.2027-07-10".
    bare_names = [_DATE_OR_COUNTER_PATTERN.sub(" ", name) for name in names]
    bare_names = [name for name in bare_names if contains_name(name, announced.title)]
    has_channel = contains_name(entry.path, announced.channel) or is_same_name(
        entry.file_metadata.channel, announced.channel
    )
    return (
        any(is_same_name(name, announced.title) for name in bare_names),
        bool(bare_names),
        len(fold_text(announced.title)),
        has_channel,
        -min(len(fold_text(name)) for name in bare_names or names),
    )
