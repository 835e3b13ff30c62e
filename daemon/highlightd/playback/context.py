"""A snapshot of a player and its recording, and the jumps that are possible from it."""

import time
from typing import Unpack

from msgspec.structs import replace

from highlightd.markers import Marker
from highlightd.navigation import find_next_highlight, get_seek_limit_s
from highlightd.playback.backends.base import PlaybackBackend
from highlightd.playback.errors import ActionRejectedError
from highlightd.playback.player_state import PlayerStateChanges, get_active_digest
from highlightd.playback.players.base import Player, PlayerEndpoint
from highlightd.playback.recording_lookup import find_open_recording
from highlightd.playback.timeline import load_timeline
from highlightd.selection import SelectionCriteria, SelectionOverrides, select_highlights
from highlightd.viewer_schema import JumpState

KEY_FRAME_TOLERANCE_S = 4.0
"""A seek may end on a key frame up to this far from its target."""
MAX_SEEK_DURATION_S = 3.0
"""For at most this long, the target of a jump in progress replaces the player's clock as the position."""
MAX_UNDO_DEPTH = 50


class PlaybackContext:
    """The position, markers, criteria and stored state of one player, valid for a single action."""

    def __init__(
        self,
        backend: PlaybackBackend,
        endpoint: PlayerEndpoint,
        player: Player,
        default_criteria: SelectionCriteria,
        overrides: SelectionOverrides,
    ) -> None:
        self._state_store, self.correction_store = backend.state_store, backend.correction_store
        self.endpoint, self.player_name = endpoint, endpoint.name
        self.player, self.status = player, player.get_status()
        recording_markers, open_path = find_open_recording(backend, endpoint, self.status)
        self.recording, self.candidates = recording_markers.recording, recording_markers.markers
        self.timeline = load_timeline(backend.marker_source, self.recording, open_path)
        self._state = self._state_store.load_state(endpoint.state_key)
        self.criteria = self._state.resolve_criteria(default_criteria).apply_overrides(overrides)
        jump, digest = self._state.jump, get_active_digest(self._state)
        playback = (self.recording.id, self.status.session_id)
        self.last_jump = jump if jump and (jump.recording_id, jump.session_id) == playback else None
        self.digest = digest if digest and digest.recording_id == self.recording.id else None
        self.digest_heartbeat_at, self.digest_end = self._state.digest_heartbeat_at, self._state.digest_end
        self.position_s = self._estimate_position_s()

    def select_highlights(self) -> list[Marker]:
        """Return the targets of `next` and `previous`: in digest mode, the digest's highlights."""
        if self.digest:
            return self.select_digest_highlights()
        return select_highlights(self.candidates, self.criteria)

    def select_digest_highlights(self) -> list[Marker]:
        """Return the highlights of the active digest, or of one that would start at the current position."""
        if self.digest and self.digest.marker_ids is not None:
            marker_ids = set(self.digest.marker_ids)
            lead_in_s = self.criteria.apply_overrides(self.digest.overrides).lead_in_s
            markers = [marker for marker in self.candidates if marker.id in marker_ids]
            return select_highlights(markers, SelectionCriteria(threshold=0.0, lead_in_s=lead_in_s))
        from_s = self.digest.from_s if self.digest else self.position_s
        if self.digest and self.digest.overrides:
            criteria = self.criteria.apply_overrides(self.digest.overrides)
        else:
            criteria = self.criteria.apply_overrides({"minutes": self.criteria.digest_minutes})
        return select_highlights([marker for marker in self.candidates if marker.end > from_s], criteria)

    def find_next_highlight(self) -> Marker | None:
        """Return the target of `next`."""
        highlights = self.select_highlights()
        position_s = self.position_s
        if (jump := self.last_jump) and jump.target_s <= position_s:
            # The last target may have been an open marker whose start has moved later. Do not revisit it.
            starts_s = (marker.start for marker in highlights if marker.id == jump.marker_id)
            position_s = max([position_s, *starts_s])
        return find_next_highlight(highlights, position_s, self.recording)

    def jump_to(self, target_s: float, marker_id: int | None = None, *, is_automatic: bool = False) -> float:
        """Push the position on the undo stack and seek. Return the target, clamped to the seek limit."""
        origins_s = [*self._get_undo_stack(), round(self.position_s, 3)]
        target_s = min(target_s, get_seek_limit_s(self.recording))
        return self._seek(target_s, marker_id, origins_s[-MAX_UNDO_DEPTH:], is_automatic=is_automatic)

    def undo_jump(self) -> float | None:
        """Seek to the origin of the last jump and return it, or return None if the undo stack is empty."""
        origins_s = self._get_undo_stack()
        return self._seek(origins_s[-1], None, origins_s[:-1]) if origins_s else None

    def update_state(self, **changes: Unpack[PlayerStateChanges]) -> None:
        """Write `changes` to the state store. This snapshot is not updated."""
        self._state_store.update_state(self.endpoint.state_key, **changes)

    def _get_undo_stack(self) -> list[float]:
        """Return no origins if the position is before both ends of the last jump, so playback has restarted.

        This covers players that report no `session_id`.
        """
        if not (jump := self.last_jump) or not jump.origins_s:
            return []
        earliest_s = min(jump.target_s, jump.origins_s[-1]) - self._get_max_early_s(jump)
        return jump.origins_s if self.position_s >= earliest_s else []

    def _get_max_early_s(self, jump: JumpState) -> float:
        return KEY_FRAME_TOLERANCE_S + self.player.get_max_drift_s(self.timeline, jump.target_s)

    def _seek(
        self, target_s: float, marker_id: int | None, origins_s: list[float], *, is_automatic: bool = False
    ) -> float:
        if not self.timeline.first_s <= target_s <= self.timeline.last_s:
            raise ActionRejectedError(
                "That is in another file of this recording",
                "the player has only one file of this recording open; `highlightd play` concatenates them",
            )
        # Store the jump first: another process may handle a second key press before the seek completes.
        jump = JumpState(
            self.recording.id,
            target_s,
            marker_id,
            time.time(),
            origins_s,
            in_progress=True,
            session_id=self.status.session_id,
            is_automatic=is_automatic,
        )
        self.update_state(jump=jump)
        final_jump = self._state.jump  # Restored if the seek fails.
        try:
            self.player.seek(self.status, self.timeline, target_s)
            final_jump = replace(jump, in_progress=False)
        finally:
            if self._state_store.load_state(self.endpoint.state_key).jump == jump:
                self.update_state(jump=final_jump)
        return target_s

    def _estimate_position_s(self) -> float:
        """Prefer a position that is consistent with the last jump, and no earlier than its target."""
        positions_s = self.player.estimate_positions_s(self.status, self.timeline)
        if not (jump := self.last_jump):
            return positions_s[0]
        elapsed_s = abs(time.time() - jump.time)
        if jump.in_progress and elapsed_s < MAX_SEEK_DURATION_S:
            return jump.target_s
        max_early_s = self._get_max_early_s(jump)
        for position_s in positions_s:
            if -max_early_s <= position_s - jump.target_s <= elapsed_s + KEY_FRAME_TOLERANCE_S:
                return max(position_s, jump.target_s)
        return positions_s[0]
