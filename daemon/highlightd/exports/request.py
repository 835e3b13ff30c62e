"""The input that every export format receives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from highlightd.anchors import Anchor, to_container_s
from highlightd.errors import HighlightdError
from highlightd.markers import Marker

CHAPTER_TITLE = b"Highlight"
"""Contains no number, score or cue, because those are spoilers."""


class SidecarConflictError(HighlightdError):
    """Writing highlights would hide or corrupt another program's entries."""


@dataclass(frozen=True, slots=True)
class ExportRequest:
    """A recording, its selected highlights, and the anchors that convert positions to a player's clock."""

    recording: Path
    highlights: Sequence[Marker]
    anchors: Sequence[Anchor]
    state_dir: Path

    def compute_starts_ms(self) -> list[int]:
        """Return the distinct highlight starts in container time, ascending.

        Starts 1 s or more before the file's first timestamp are omitted, because no player can seek there.
        """
        starts_s = (to_container_s(self.anchors, marker.start) for marker in self.highlights)
        return sorted({max(0, round(start_s * 1000)) for start_s in starts_s if start_s > -1})

    def compute_chapters_ms(self) -> list[tuple[int, int]]:
        """Return `(start_ms, end_ms)` in container time, ascending and without overlap."""
        end_by_start_ms: dict[int, int] = {}
        for marker in self.highlights:
            if (start_s := to_container_s(self.anchors, marker.start)) > -1:
                start_ms = max(0, round(start_s * 1000))
                end_ms = start_ms + max(1, round((marker.end - marker.start) * 1000))
                end_by_start_ms[start_ms] = max(end_ms, end_by_start_ms.get(start_ms, 0))
        starts_ms = sorted(end_by_start_ms)
        limits_ms = [*starts_ms[1:], *(end_by_start_ms[last_ms] for last_ms in starts_ms[-1:])]
        return [
            (start_ms, min(end_by_start_ms[start_ms], limit_ms))
            for start_ms, limit_ms in zip(starts_ms, limits_ms, strict=True)
        ]
