"""The persistent state of track selection."""

import msgspec

from highlightd.sources.demux.base import Track


class SelectorState(msgspec.Struct):
    """The part of a `TrackSelector` that is saved in checkpoints."""

    selected: Track | None = None
    switch_count: int = 0
    failover_count: int = 0
    best_track_id: int | None = None
    usable_ids: list[int] = msgspec.field(default_factory=list)
    """The tracks that have been found to carry sound."""
    tick_counts: dict[int, int] = msgspec.field(default_factory=dict)
    """By track id."""
    sound_counts: dict[int, int] = msgspec.field(default_factory=dict)
    """By the id of a better track than the selected one: its consecutive probes that found sound."""
    history_marks: list[float] = msgspec.field(default_factory=list)
    """Empty while a single track plays."""
    has_audio: bool = False
    end_s: float | None = None
    """The timestamp at which the output so far ends."""
    checked_s: float | None = None
    """The value of `end_s` when the selected track's level was last checked."""

    def copy_state(self) -> SelectorState:
        return msgspec.structs.replace(
            self,
            usable_ids=list(self.usable_ids),
            tick_counts=dict(self.tick_counts),
            sound_counts=dict(self.sound_counts),
            history_marks=list(self.history_marks),
        )
