"""Follow the best audio track that carries sound.

Only the selected track is decoded. When it falls silent or stops, its output is withheld; after a timeout,
the recent history of each other track is replayed, and the best one with sound takes over from where the
sound ended. Every decision depends only on the stream's content, never on when its bytes arrive.
"""

import math
from collections import deque
from enum import Enum, auto

from highlightd.errors import HighlightdError
from highlightd.sources.demux.base import TICK_INTERVAL_S, DecodedAudio, Demuxer, DemuxerSink, Track
from highlightd.sources.faults import FaultLog
from highlightd.sources.tracks.excerpt import TrackExcerpt, has_sound
from highlightd.sources.tracks.selector_state import SelectorState
from highlightd.sources.tracks.track import (
    TrackChoice,
    describe_alternatives,
    describe_unmatched_choice,
    rank_tracks,
)

_TRACK_TIMEOUT_S = 3.0
# Longer, because another programme has other content, and a pause between adverts must not select it.
_PROGRAMME_TIMEOUT_S = 10.0
_MAX_SHARED_CLOCK_ERROR_S = 5.0
_HISTORY_MARK_COUNT = 4
_TICKS_PER_PROBE = 4
_TICKS_PER_SURVEY = 120
_MAX_PROBES_TO_RETURN = 32
_VIDEO_ID = -1


class _Purpose(Enum):
    FAILOVER = auto()
    RETURN = auto()
    SURVEY = auto()


class TrackSelector(DemuxerSink):
    """Runs `demuxer`, selects its track within `choice`, and passes the audio to `sink`."""

    def __init__(
        self,
        demuxer: Demuxer,
        sink: DemuxerSink,
        fault_log: FaultLog,
        choice: TrackChoice,
        state: SelectorState | None = None,
    ) -> None:
        # Even with a single track there is a history until its first audio, as others may yet be discovered.
        self.state = state or SelectorState(history_marks=[demuxer.get_history_mark()])
        self._demuxer, self._sink, self._fault_log, self._choice = demuxer, sink, fault_log, choice
        self._candidates: dict[int, Track] = {}
        self._withheld = TrackExcerpt()
        self._unmonitored_audio: DecodedAudio | None = None
        """The last audio that was passed on while there was a single track."""
        self._idle_tick_counts: dict[int, int] = {}
        """By track id, or `_VIDEO_ID`: the ticks since the selected track last yielded sound."""
        self._timeout_s = _TRACK_TIMEOUT_S
        self._probes: deque[tuple[Track, _Purpose]] = deque()
        demuxer.set_history_start(next(iter(self.state.history_marks), math.inf))

    @property
    def is_settled(self) -> bool:
        """True if `state` is sufficient to resume."""
        return not (self._withheld.events or self._probes or self._idle_tick_counts)

    @property
    def notices(self) -> list[str]:
        """The lists of programmes and tracks among which the user can choose."""
        selected = self._candidates.get(self.state.selected.id) if self.state.selected else None
        if selected is None or selected.id not in self.state.usable_ids:
            return []
        usable_tracks = [track for track in self._candidates.values() if track.id in self.state.usable_ids]
        return describe_alternatives(usable_tracks, selected)

    def run_step(self) -> bool:
        """Probe one track or run one demuxer step. Return False if more data is needed, or at the end."""
        if self._probes:
            self._probe_track(*self._probes.popleft())
            return True
        if self._demuxer.run_step(self):
            return True
        if self._demuxer.has_ended and self._idle_tick_counts and not self.state.usable_ids:
            self._queue_failover(allows_other_programmes=True)  # the recording is shorter than the timeout
        return bool(self._probes)

    def flush(self) -> None:
        """Write the withheld output to the sink."""
        if self._withheld.events:
            excerpt, self._withheld = self._withheld, TrackExcerpt()
            excerpt.write_to_sink(self._sink)
            self.state.has_audio |= bool(excerpt.duration_s)
            self.state.end_s = self.state.end_s if excerpt.end_s is None else excerpt.end_s
        self._idle_tick_counts.clear()
        self._timeout_s = _TRACK_TIMEOUT_S

    def describe_missing_audio(self) -> str:
        """Return the reason to report if the recording has yielded no audio."""
        if self._demuxer.tracks and not self._candidates:
            return describe_unmatched_choice(self._demuxer.tracks, self._choice)
        return self._demuxer.describe_missing_audio()

    def on_audio(self, audio: DecodedAudio) -> None:
        state = self.state
        if len(self._candidates) > 1:
            if self._withheld.events or self._idle_tick_counts or not self._is_level_current():
                if not has_sound(audio.frames[-1]):
                    self._withheld.on_audio(audio)
                    self._check_timeout()
                    return
                self._confirm_sound()
            state.end_s = audio.compute_end_s(state.end_s)
        else:
            if state.history_marks:
                self.flush()
                state.history_marks.clear()
                self._demuxer.set_history_start(math.inf)
            self._unmonitored_audio = audio
        state.has_audio = True
        self._sink.on_audio(audio)

    def get_batch_limit_s(self, timestamp_s: float) -> float:
        state, limit_s = self.state, self._sink.get_batch_limit_s(timestamp_s)
        if len(self._candidates) <= 1:
            return 0.0 if state.history_marks else limit_s
        if self._withheld.events or self._idle_tick_counts or not self._is_level_current():
            return 0.0
        elapsed_s = timestamp_s - (state.checked_s or 0.0)
        return min(limit_s, TICK_INTERVAL_S - elapsed_s) if elapsed_s >= 0 else 0.0

    def on_video_timestamp(self, timestamp_s: float, byte_offset: int) -> None:
        if self.state.history_marks:
            self._withheld.on_video_timestamp(timestamp_s, byte_offset)
            self._count_idle_tick(_VIDEO_ID)
        else:
            self._sink.on_video_timestamp(timestamp_s, byte_offset)

    def on_data_loss(self) -> None:
        (self._withheld if self._withheld.events else self._sink).on_data_loss()

    def on_track_tick(self, track_id: int) -> None:
        state, track = self.state, self._candidates.get(track_id)
        if track is None or state.selected is None:
            return
        tick_count = state.tick_counts[track_id] = state.tick_counts.get(track_id, 0) + 1
        self._count_idle_tick(track_id)
        if self._probes or tick_count % _TICKS_PER_PROBE:
            return
        ranked_ids = list(self._candidates)
        if ranked_ids.index(track_id) < ranked_ids.index(state.selected.id):
            self._probes.append((track, _Purpose.RETURN))
        elif (
            track_id not in state.usable_ids
            and not track.is_auxiliary
            and tick_count % _TICKS_PER_SURVEY in (_TICKS_PER_PROBE, 3 * _TICKS_PER_PROBE)
        ):
            self._probes.append((track, _Purpose.SURVEY))

    def on_tracks_changed(self) -> None:
        state = self.state
        self._candidates = rank_tracks(self._demuxer.tracks, self._choice)
        best_track = next(iter(self._candidates.values()), None)
        if best_track is None and not self._demuxer.can_add_tracks:
            raise HighlightdError(self.describe_missing_audio())
        selected = self._candidates.get(state.selected.id) if state.selected else None
        # A programme that has yielded audio is left for a better one only after a probe.
        if selected is None or (
            best_track is not None
            and best_track.id != state.best_track_id
            and (best_track.programme == selected.programme or not state.has_audio)
        ):
            selected = best_track
        if (selected and selected.id) != (state.selected and state.selected.id):
            if selected is not None and self._is_other_programme(selected) and not state.has_audio:
                self._withheld = TrackExcerpt()
            if state.has_audio:
                self.flush()
            self._switch_track(selected)
        state.selected, state.best_track_id = selected, best_track.id if best_track else None
        self._demuxer.select_track(selected)
        if len(self._candidates) > 1 and not state.history_marks:
            self._add_history_mark(keep_count=0)
            if self._unmonitored_audio is not None:
                state.end_s, self._unmonitored_audio = self._unmonitored_audio.compute_end_s(None), None

    def _is_level_current(self) -> bool:
        """Return True if the selected track had sound less than a tick ago."""
        end_s, checked_s = self.state.end_s, self.state.checked_s
        return end_s is not None and checked_s is not None and 0 <= end_s - checked_s < TICK_INTERVAL_S

    def _confirm_sound(self) -> None:
        state = self.state
        if state.selected is not None and state.selected.id not in state.usable_ids:
            state.usable_ids.append(state.selected.id)
        if not self._withheld.duration_s:
            self._withheld.end_s = state.end_s  # more exact than the estimate from the video
        self.flush()
        if not self._is_level_current():
            state.checked_s = state.end_s
            self._add_history_mark(keep_count=_HISTORY_MARK_COUNT - 1)

    def _add_history_mark(self, keep_count: int) -> None:
        marks = self.state.history_marks
        marks[:] = [*marks[max(0, len(marks) - keep_count) :], self._demuxer.get_history_mark()]
        self._demuxer.set_history_start(marks[0])

    def _count_idle_tick(self, stream_id: int) -> None:
        self._idle_tick_counts[stream_id] = self._idle_tick_counts.get(stream_id, 0) + 1
        self._check_timeout()

    def _get_idle_time_s(self) -> float:
        tick_count = max(self._idle_tick_counts.values(), default=0)
        return max(self._withheld.duration_s, tick_count * TICK_INTERVAL_S)

    def _check_timeout(self) -> None:
        if self._get_idle_time_s() >= self._timeout_s + self._demuxer.max_interleave_s and not self._probes:
            has_yielded_audio = bool(self._withheld.duration_s) or self.state.has_audio
            is_final = self._timeout_s == _PROGRAMME_TIMEOUT_S or not has_yielded_audio
            self._queue_failover(allows_other_programmes=is_final)

    def _queue_failover(self, *, allows_other_programmes: bool) -> None:
        """Queue a probe of each track that has advanced while the selected one had no sound, best first."""
        if allows_other_programmes:
            self._timeout_s = _PROGRAMME_TIMEOUT_S
        self._probes.extend(
            (track, _Purpose.FAILOVER)
            for track in self._candidates.values()
            if track.id in self._idle_tick_counts
            and (allows_other_programmes or not self._is_other_programme(track))
        )
        if not self._probes:
            self._handle_failed_failover()

    def _handle_failed_failover(self) -> None:
        active_tracks = (track for track in self._candidates.values() if track.id in self._idle_tick_counts)
        if self._timeout_s < _PROGRAMME_TIMEOUT_S and any(map(self._is_other_programme, active_tracks)):
            self._timeout_s = _PROGRAMME_TIMEOUT_S
        else:
            self.flush()
            self.state.checked_s = None
            self._add_history_mark(keep_count=0)

    def _is_other_programme(self, track: Track) -> bool:
        return self.state.selected is not None and track.programme != self.state.selected.programme

    def _probe_track(self, track: Track, purpose: _Purpose) -> None:
        state, excerpt = self.state, TrackExcerpt()
        self._demuxer.replay_track(track, excerpt)
        if not excerpt.ends_with_sound():
            state.sound_counts.pop(track.id, None)
            if purpose is _Purpose.FAILOVER and not self._probes:
                self._handle_failed_failover()
            return
        if track.id not in state.usable_ids:
            state.usable_ids.append(track.id)
        if purpose is _Purpose.FAILOVER:
            state.failover_count += 1
            self._splice_track(track, excerpt)
        elif purpose is _Purpose.RETURN:
            # Each failover doubles the evidence, so that an intermittent track does not keep taking over.
            sound_count = state.sound_counts[track.id] = state.sound_counts.get(track.id, 0) + 1
            if 2 * sound_count >= min(2**state.failover_count, 2 * _MAX_PROBES_TO_RETURN):
                self._splice_track(track, excerpt)

    def _splice_track(self, track: Track, excerpt: TrackExcerpt) -> None:
        """Select `track`, and pass on the part of its `excerpt` that follows the audio so far."""
        state, wrap_period_s = self.state, self._demuxer.wrap_period_s
        if track.id != state.best_track_id:
            self._fault_log.record_fault("the audio track gave no sound, so another was used")
        self._sink.on_track_end()
        if state.end_s is not None and excerpt.end_s is not None:
            start_s = excerpt.end_s - min(self._get_idle_time_s(), excerpt.duration_s)
            clock_error_s = math.remainder(start_s - state.end_s, wrap_period_s)
            if self._is_other_programme(track) and abs(clock_error_s) > _MAX_SHARED_CLOCK_ERROR_S:
                excerpt.drop_before(start_s, wrap_period_s)
                offsets = (event.byte_offset for event in excerpt.events if event)
                self._sink.on_clock_change(start_s, next(offsets, self._demuxer.byte_offset))
                state.end_s = start_s
            else:
                excerpt.drop_before(state.end_s, wrap_period_s)
        elif not self._is_other_programme(track):
            excerpt.events[:0] = self._withheld.list_video_timestamps()[:1]
        self._withheld = excerpt
        self.flush()
        self._switch_track(track)
        self._demuxer.select_track(track)
        self._add_history_mark(keep_count=0)

    def _switch_track(self, track: Track | None) -> None:
        state = self.state
        state.selected, state.checked_s = track, None
        state.switch_count += 1
        state.sound_counts.clear()
        self._probes.clear()
