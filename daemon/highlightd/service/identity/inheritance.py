"""Pass the user data of a recording to another entry with its content."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from highlightd.corrections import MAX_CORRECTIONS_PER_RECORDING, Correction
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.identity.alignment import SHIFT_TOLERANCE_S
from highlightd.service.metadata.recording_metadata import RecordingMetadata

MAX_ANCESTOR_COUNT = 32


def select_latest_sources(entry: CatalogEntry, sources: Sequence[CatalogEntry]) -> list[CatalogEntry]:
    """Return `sources`, newest first, without those whose user data `entry` or another source inherited."""
    inherited_ids = {entry_id for heir in (entry, *sources) for entry_id in heir.ancestor_ids}
    selected = (source for source in sources if source.id not in inherited_ids and source.id != entry.id)
    return sorted(selected, key=lambda source: source.id, reverse=True)


def inherit_user_data(entry: CatalogEntry, source: CatalogEntry) -> CatalogEntry:
    """Return `entry` with the announcement of `source`, and with its corrections if its file is gone.

    The corrections apply at once to an exact copy. For any other file they wait in `unaligned_ids`.
    """
    own, inherited = entry.announced_metadata or RecordingMetadata(), source.announced_metadata
    if inherited and not set(entry.ancestor_ids).isdisjoint(source.ancestor_ids):
        own = inherited.with_defaults_from(own)  # `entry` has an older version, from the common ancestor.
    if not (own.title and inherited and inherited.title not in ("", own.title)):
        entry = entry.with_changes(previous_sport=source.sport, earliest_time=source.start_time)
        if inherited:
            inherited = structs.replace(inherited, start_time=source.start_time)
            entry = entry.with_changes(announced_metadata=own.with_defaults_from(inherited))
    if not source.missing:
        return entry
    if not source.is_offline:
        ancestor_ids = (*entry.ancestor_ids, *source.ancestor_ids, source.id)
        entry = entry.with_changes(ancestor_ids=ancestor_ids[-MAX_ANCESTOR_COUNT:])
    outdated_ids = set(source.ancestor_ids)
    unaligned_ids = (*(key for key in entry.unaligned_ids if key not in outdated_ids), *source.unaligned_ids)
    if is_exact_copy(entry, source):
        if source.signature and not entry.corrections:
            entry = entry.with_changes(signature=structs.replace(source.signature, first_id=entry.id))
        entry = entry.with_changes(corrections=merge_corrections(entry.corrections, source.corrections))
    elif source.corrections:
        unaligned_ids += (source.id,)
    return entry.with_changes(unaligned_ids=tuple(dict.fromkeys(unaligned_ids)))


def is_exact_copy(entry: CatalogEntry, source: CatalogEntry) -> bool:
    """Return True if both have the same size and sampled content."""
    return entry.content_key is not None and entry.content_key == source.content_key


def merge_corrections(own: Sequence[Correction], inherited: Sequence[Correction]) -> tuple[Correction, ...]:
    """Append the `inherited` corrections that `own` lacks, with new ids.

    Both may descend from one ancestor. A correction that was since undone in `inherited` is then undone.
    """
    effective = [correction for correction in inherited if not correction.undone]
    merged = [
        structs.replace(correction, undone=True)
        if _contains_moment(inherited, correction) and not _contains_moment(effective, correction)
        else correction
        for correction in own
    ]
    for correction in effective:
        if not _contains_moment(own, correction):
            merged.append(structs.replace(correction, id=merged[-1].id + 1 if merged else 1))
    return tuple(merged[:MAX_CORRECTIONS_PER_RECORDING])


def _contains_moment(corrections: Iterable[Correction], correction: Correction) -> bool:
    return any(
        other.kind == correction.kind and abs(other.peak - correction.peak) <= SHIFT_TOLERANCE_S
        for other in corrections
    )
