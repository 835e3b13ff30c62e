"""Create a recording's signature, and decide whether another file is derived from that recording."""

from collections import Counter
from collections.abc import Mapping, Sequence

from highlightd.anchors import Anchor, byte_at
from highlightd.service.catalog.content_signature import ContentSignature
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.identity.alignment import locate_position
from highlightd.service.identity.probes import (
    CHUNK_BYTES,
    WINDOW_COUNT,
    Hit,
    Location,
    RecordingContent,
    decode_tokens,
)
from highlightd.service.recording_files import has_sampled_content

MIN_HIT_COUNT = 5
MIN_SOURCE_SHARE = 0.1
"""A shorter excerpt may be another programme, which was recorded in the source's padding."""
MIN_HIT_DENSITY = 0.15
"""The share of the probes within the excerpt that must be found. A remux may keep only one of four tracks."""
MIN_COVERAGE = 0.7
"""Consecutive recordings of one channel overlap by their padding, which is less than this share of each."""
MAX_SHORTLIST_LENGTH = 16
SHORTLIST_WINDOW_COUNT = 3
MAX_PROBED_CORRECTION_COUNT = 64
CORRECTION_PROBE_OFFSETS_S = (-3.0, 1.0)
MIN_RESAMPLING_DURATION_S = 10.0


def needs_signature(entry: CatalogEntry) -> bool:
    """Return True if `entry` is a file with user data, and its signature is absent or outdated."""
    if not entry.fingerprint or not entry.has_user_data or entry.missing:
        return False
    if not (signature := entry.signature):
        return True
    if not _are_corrections_analysed(entry):
        if signature.positions_s:
            return False  # Until analysis supplies the anchors, new probes would have no positions.
    elif entry.corrections:
        has_untimed_probes = entry.state == "done" and entry.duration_s > signature.duration_s
        if has_untimed_probes or len(entry.corrections) != signature.correction_count:
            return True
    if not entry.live:
        return signature.is_partial or signature.extent != entry.fingerprint.extent
    # A live recording is sampled whenever it doubles. The size of a preallocated one does not show that.
    part, size = signature.extent
    return (
        not signature.is_partial
        or entry.fingerprint.extent > (part, 2 * size)
        or entry.duration_s > 2 * signature.duration_s + MIN_RESAMPLING_DURATION_S
    )


def create_signature(entry: CatalogEntry, anchors: Sequence[Anchor]) -> ContentSignature:
    """Sample the file of `entry`. `anchors` is empty unless it has corrections. Raises OSError."""
    assert entry.fingerprint
    content = RecordingContent(entry.path)
    probes = content.sample_probes(
        Location(*byte_at(anchors, correction.peak + offset_s))
        for correction in entry.corrections[-MAX_PROBED_CORRECTION_COUNT:]
        for offset_s in CORRECTION_PROBE_OFFSETS_S
    )
    return ContentSignature(
        first_id=entry.signature.first_id if entry.signature else entry.id,
        extent=entry.fingerprint.extent,
        total_bytes=content.total_bytes,
        tokens=b"".join(probes.values()),
        is_partial=entry.live,
        duration_s=entry.duration_s,
        correction_count=len(entry.corrections) if _are_corrections_analysed(entry) else 0,
        positions_s=tuple(locate_position(anchors, location) for location in probes) if anchors else (),
    )


def select_sources(entry: CatalogEntry, candidates: Sequence[CatalogEntry]) -> list[CatalogEntry]:
    """Return the `candidates` whose recordings the file of `entry` is derived from. Raises OSError.

    The whole file is read only if a small part of it holds a probe.
    """
    content = RecordingContent(entry.path)
    signatures = {index: source.signature for index, source in enumerate(candidates) if source.signature}
    if not signatures or not (shortlist := _select_shortlist(content, signatures)):
        return []
    hits = content.find_hits({token for key in shortlist for token in decode_tokens(signatures[key].tokens)})
    # The start of a live recording may lie wholly in the padding of the previous one.
    min_source_share = MIN_COVERAGE if entry.live else MIN_SOURCE_SHARE
    return [
        candidates[key]
        for key in shortlist
        if _is_derived(signatures[key], hits, min_source_share) or _extends_file(entry.path, candidates[key])
    ]


def _extends_file(path: bytes, source: CatalogEntry) -> bool:
    """Return True if the file at `path` starts with the very bytes of the file of `source`."""
    fingerprint = source.fingerprint
    return (
        fingerprint is not None
        and fingerprint.has_content_evidence
        and has_sampled_content(path, fingerprint)
    )


def _are_corrections_analysed(entry: CatalogEntry) -> bool:
    return entry.state == "done" or all(
        correction.peak <= entry.duration_s for correction in entry.corrections
    )


def _select_shortlist(content: RecordingContent, signatures: Mapping[int, ContentSignature]) -> list[int]:
    """Return the keys with most probes at the start and in the middle of `content`."""
    spacing = max(signature.total_bytes for signature in signatures.values()) // WINDOW_COUNT
    byte_count = max(min(SHORTLIST_WINDOW_COUNT * spacing, content.total_bytes // 6), CHUNK_BYTES)
    hit_counts: Counter[int] = Counter()
    for start in (0, content.total_bytes // 2):
        for tokens in content.read_token_sets(start, byte_count):
            for key, signature in signatures.items():
                hit_counts[key] += len(tokens.intersection(decode_tokens(signature.tokens)))
    return [key for key, hit_count in hit_counts.most_common(MAX_SHORTLIST_LENGTH) if hit_count]


def _is_derived(signature: ContentSignature, all_hits: Sequence[Hit], min_source_share: float) -> bool:
    """Return True if the searched file is mostly an excerpt of the source, or continues a partial source."""
    index_by_token = {token: index for index, token in enumerate(decode_tokens(signature.tokens))}
    hits = [hit for hit in all_hits if hit.token in index_by_token]
    indexes = {index_by_token[hit.token] for hit in hits}
    if len(indexes) < MIN_HIT_COUNT:
        return False
    span = max(indexes) - min(indexes) + 1
    source_share = span / len(index_by_token)
    if source_share < min_source_share or len(indexes) / span < MIN_HIT_DENSITY:
        return False
    coverage = hits[-1].fraction - hits[0].fraction
    is_continuation = signature.is_partial and source_share >= MIN_COVERAGE and hits[0].fraction < coverage
    return coverage >= MIN_COVERAGE or is_continuation
