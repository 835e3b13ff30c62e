"""Move corrections from the timeline of a recording to that of a file derived from it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import structs

from highlightd.anchors import Anchor
from highlightd.corrections import Correction
from highlightd.service.catalog.content_signature import ContentSignature
from highlightd.service.identity.probes import Hit, Location, decode_tokens

SHIFT_TOLERANCE_S = 2.0
"""The interval between anchors, which bounds the error of an interpolated position."""
MAX_EXTRAPOLATION_S = 10.0


def locate_position(anchors: Sequence[Anchor], location: Location) -> float | None:
    """Return the position of the audio at `location`, or None unless two anchors of its part enclose it."""
    index = bisect_right(anchors, location, key=lambda anchor: Location(anchor.part, anchor.byte_offset))
    if not 0 < index < len(anchors) or anchors[index - 1].part != anchors[index].part:
        return None
    before, after = anchors[index - 1], anchors[index]
    fraction = (location.byte_offset - before.byte_offset) / (after.byte_offset - before.byte_offset)
    return round(before.position_s + fraction * (after.position_s - before.position_s), 2)


def measure_shifts(
    signature: ContentSignature, hits: Sequence[Hit], anchors: Sequence[Anchor]
) -> list[tuple[float, float]]:
    """Return the source position of each probe that occurs once in `hits`, with the seconds that it moved."""
    source_positions_s = dict(zip(decode_tokens(signature.tokens), signature.positions_s, strict=False))
    hit_counts = Counter(hit.token for hit in hits)
    return sorted(
        (source_s, target_s - source_s)
        for hit in hits
        if hit_counts[hit.token] == 1
        and (source_s := source_positions_s.get(hit.token)) is not None
        and (target_s := locate_position(anchors, hit.location)) is not None
    )


def shift_corrections(
    corrections: Iterable[Correction], shifts: Sequence[tuple[float, float]], duration_s: float
) -> list[Correction]:
    """Return `corrections` on a timeline of `duration_s`, without those whose peak is cut out or uncertain."""
    shifted = []
    for correction in corrections:
        shift_s = _interpolate_shift(shifts, correction.peak)
        if shift_s is not None and 0 <= correction.peak + shift_s <= duration_s:
            start_s, peak_s, end_s = (
                round(min(max(position_s + shift_s, 0.0), duration_s), 3)
                for position_s in (correction.start, correction.peak, correction.end)
            )
            shifted.append(structs.replace(correction, start=start_s, peak=peak_s, end=end_s))
    return shifted


def _interpolate_shift(shifts: Sequence[tuple[float, float]], position_s: float) -> float | None:
    """Return None if the probes on each side of `position_s` disagree, which means a cut between them."""
    index = bisect_right(shifts, position_s, key=lambda shift: shift[0])
    neighbours = shifts[max(index - 1, 0) : index + 1]
    if not neighbours:
        return None
    (first_s, first_shift_s), (_, last_shift_s) = neighbours[0], neighbours[-1]
    if abs(first_shift_s - last_shift_s) > SHIFT_TOLERANCE_S:
        return None
    if len(neighbours) == 1 and abs(first_s - position_s) > MAX_EXTRAPOLATION_S:
        return None
    agreeing_s = sorted(shift_s for _, shift_s in shifts if abs(shift_s - first_shift_s) <= SHIFT_TOLERANCE_S)
    return round(agreeing_s[len(agreeing_s) // 2], 1)
