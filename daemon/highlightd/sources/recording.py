"""The audio source for a recording on disk, complete or still growing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from highlightd.errors import HighlightdError
from highlightd.sources import written_bytes
from highlightd.sources.base import SAMPLE_RATE_HZ, SILENCE_AMPLITUDE, AudioBlock, AudioSource
from highlightd.sources.checkpoint import RecordingCheckpoint, SnapshotQueue, SourceSnapshot
from highlightd.sources.demux import signatures
from highlightd.sources.demux.base import Demuxer, DemuxerSink
from highlightd.sources.demux.container import ContainerDemuxer
from highlightd.sources.demux.transport import TransportDemuxer
from highlightd.sources.faults import FaultLog
from highlightd.sources.file_reader import RecordingFileReader
from highlightd.sources.renderer import AudioRenderer
from highlightd.sources.timeline import BLOCK_SAMPLES, EARLY_END_FAULT, AudioTimeline, TimelineState
from highlightd.sources.tracks.selector import TrackSelector
from highlightd.sources.tracks.selector_state import SelectorState
from highlightd.sources.tracks.track import TrackChoice

NO_AUDIO_TIMEOUT_S = 10.0
"""How long a file may grow without yielding audio before that is reported as a fault."""
_MAX_READ_TIME_S = 0.1
_CHECKPOINT_MISMATCH = "the checkpoint does not match this file"


def open_recording(
    path: Path,
    *,
    growing: bool = False,
    checkpoint: dict[str, Any] | None = None,
    programme: int | None = None,
    audio_track: int | None = None,
) -> AudioSource:
    """Open a file or a VDR `.rec` directory. Unless `growing` is set, it is marked as complete.

    `programme` (a service id) and `audio_track` (from 1) restrict the selection of a track.
    """
    source = RecordingSource(path, checkpoint, TrackChoice(programme, audio_track))
    if not growing:
        source.mark_complete()
    return source


class RecordingSource:
    """An `AudioSource` that connects a file reader, a demuxer, a track selector and a timeline."""

    dropped_s = 0.0

    def __init__(self, path: Path, checkpoint: dict[str, Any] | None, choice: TrackChoice) -> None:
        self._path = path
        self._choice = choice
        self._fault_log = FaultLog()
        self._demuxer: Demuxer | None = None
        self._probing_demuxer: TransportDemuxer | None = None
        self._selector: TrackSelector | None = None
        self._snapshots = SnapshotQueue()
        self._warm_up_end: SourceSnapshot | None = None
        """While resuming: the snapshot up to which decoded audio is discarded."""
        self._last_anchor_count = 0
        self._has_writer_finished = self._has_ended = self._has_sound = False
        self._is_caught_up = False
        self._stall_reason = ""
        self._last_size = 0
        self._no_audio_since: float | None = None
        with self._translate_errors():
            self._file_reader = RecordingFileReader(path)
            self._reader = written_bytes.WrittenBytesReader(self._file_reader)
            self._timeline = self._create_timeline(AudioRenderer())
            try:
                if checkpoint:
                    self._restore_checkpoint(msgspec.convert(checkpoint, RecordingCheckpoint, str_keys=True))
            except (ValueError, IndexError, OverflowError, OSError, msgspec.ValidationError) as error:
                self.close()
                raise HighlightdError(f"{_CHECKPOINT_MISMATCH}: {error}") from error

    @property
    def faults(self) -> list[str]:
        read_duration_s = self._timeline.renderer.read_sample_count / SAMPLE_RATE_HZ
        is_silent = not self._has_sound and read_duration_s >= NO_AUDIO_TIMEOUT_S
        silence = "the audio has been silent so far" if is_silent else ""
        transient_faults = filter(None, (self._stall_reason, self._reader.transient_error, silence))
        notices = self._selector.notices if self._selector else []
        return [*notices, *self._fault_log.format_faults(), *transient_faults]

    @property
    def progress(self) -> float:
        if self._has_ended or self._is_caught_up:
            return 1.0
        if self._demuxer is None or not self._last_size:
            return 0.0
        return min(1.0, self._demuxer.byte_offset / self._last_size)

    @property
    def is_exhausted(self) -> bool:
        return self._has_ended and self._timeline.renderer.unread_sample_count <= 0

    def read(self) -> AudioBlock | None:
        with self._translate_errors():
            previous_audio_count = self._timeline.audio_count
            has_more_input = not self._has_ended and self._decode_block()
            if not self._reader.transient_error:
                self._monitor_growth(has_new_audio=self._timeline.audio_count > previous_audio_count)
            block = self._timeline.read_block()
            self._monitor_level(block)
        self._is_caught_up = not has_more_input
        self._snapshots.drop_old_snapshots(self._timeline.renderer.read_sample_count)
        return AudioBlock(np.zeros(0, np.float32)) if block is None and has_more_input else block

    def mark_complete(self) -> None:
        self._has_writer_finished = True

    def create_checkpoint(self) -> dict[str, Any]:
        checkpoint = RecordingCheckpoint(
            version=3,
            read_sample_count=self._timeline.renderer.read_sample_count,
            has_sound=self._has_sound,
            is_transport=isinstance(self._demuxer, TransportDemuxer),
            snapshots=self._snapshots.usable_pair,
        )
        return cast(dict[str, Any], msgspec.to_builtins(checkpoint, str_keys=True))

    def close(self) -> None:
        if self._demuxer is not None:
            self._demuxer.close()
        self._file_reader.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Re-raise errors as a HighlightdError that names the recording."""
        try:
            yield
        except HighlightdError as error:
            raise HighlightdError(f"cannot read {self._path}: {error}") from error
        except OSError as error:
            raise HighlightdError(f"cannot read {self._path}: {error.strerror}") from error

    def _create_timeline(self, renderer: AudioRenderer, state: TimelineState | None = None) -> AudioTimeline:
        return AudioTimeline(renderer, self._fault_log, self._file_reader.locate_offset, state=state)

    def _restore_checkpoint(self, checkpoint: RecordingCheckpoint) -> None:
        self._has_sound = checkpoint.has_sound
        if not checkpoint.snapshots:
            self._timeline = self._create_timeline(
                AudioRenderer(read_sample_count=checkpoint.read_sample_count)
            )
            return
        warm_up_start, warm_up_end = checkpoint.snapshots
        if (size := self._reader.get_size()) < warm_up_end.byte_offset:
            raise ValueError(f"its size is {size} bytes; expected at least {warm_up_end.byte_offset}")
        self._warm_up_end = warm_up_end
        self._snapshots.usable_pair = checkpoint.snapshots
        self._snapshots.add_snapshot(warm_up_end)
        self._fault_log.records = dict(warm_up_end.faults)
        renderer = AudioRenderer(warm_up_end.segment, read_sample_count=checkpoint.read_sample_count)
        self._timeline = self._create_timeline(renderer, warm_up_end.timeline_state)
        demuxer_class = TransportDemuxer if checkpoint.is_transport else ContainerDemuxer
        self._read_signature()
        demuxer = demuxer_class(self._reader, self._fault_log, warm_up_start.demuxer_state)
        self._set_demuxer(demuxer, warm_up_end.selector_state.copy_state())

    def _read_signature(self) -> bytes:
        """Return the first bytes of the file, and tell the reader which zeros their format can contain."""
        signature = self._reader.read(0, signatures.SIGNATURE_BYTES)
        if signatures.is_pcm_container(signature):
            self._reader.policy = written_bytes.PCM_POLICY
        elif signatures.is_transport_stream(signature):
            self._reader.policy = written_bytes.TRANSPORT_STREAM_POLICY
        return signature

    def _set_demuxer(self, demuxer: Demuxer, selector_state: SelectorState | None = None) -> None:
        if isinstance(demuxer, TransportDemuxer):
            self._reader.policy = written_bytes.TRANSPORT_STREAM_POLICY
        self._selector = TrackSelector(demuxer, self._timeline, self._fault_log, self._choice, selector_state)
        self._demuxer, self._probing_demuxer = demuxer, None
        self._timeline.wrap_period_s = demuxer.wrap_period_s

    def _select_demuxer(self) -> None:
        """Set the demuxer from the file's content, unless the decision needs more data."""
        signature, is_complete = self._read_signature(), self._reader.is_complete
        if is_complete and not signature:
            raise HighlightdError("it is empty")
        must_wait = (
            not is_complete
            and signatures.has_trailing_index(signature)
            and not signatures.is_fragmented_mp4(self._reader)
        )
        if must_wait or is_complete:
            self._stall_reason = "this kind of file cannot be read until it is finished" if must_wait else ""
        if must_wait or (not is_complete and len(signature) < signatures.SIGNATURE_BYTES):
            return
        if not signatures.is_known_container(signature):
            self._probing_demuxer = self._probing_demuxer or TransportDemuxer(self._reader, self._fault_log)
            is_supported = self._probing_demuxer.probe_stream()
            if is_supported is None:
                return
            if is_supported:
                self._set_demuxer(self._probing_demuxer)
                return
        self._set_demuxer(ContainerDemuxer(self._reader, self._fault_log))

    def _decode_block(self) -> bool:
        """Demux and decode until a block is buffered. Return True if more input may be available already."""
        deadline = time.monotonic() + _MAX_READ_TIME_S
        while self._has_writer_finished and not self._reader.is_complete:
            self._reader.scan_tail()
            if time.monotonic() > deadline:
                return True
        if self._demuxer is None:
            self._select_demuxer()
        if (demuxer := self._demuxer) is None or (selector := self._selector) is None:
            return False
        timeline, renderer = self._timeline, self._timeline.renderer
        while renderer.unread_sample_count < BLOCK_SAMPLES or not timeline.state.has_audio:
            if not (selector.run_step() if self._warm_up_end is None else demuxer.run_step(DemuxerSink())):
                if demuxer.has_ended:
                    self._handle_end_of_file(demuxer, selector)
                return False
            if self._warm_up_end is not None:
                if demuxer.step_count == self._warm_up_end.step_count:
                    self._fault_log.records, self._warm_up_end = dict(self._warm_up_end.faults), None
                    selector.on_tracks_changed()
            elif (
                timeline.anchor_count != self._last_anchor_count
                and timeline.is_settled
                and selector.is_settled
            ):
                self._take_snapshot_if_due(demuxer, selector)
            if time.monotonic() > deadline:
                break
        return True

    def _handle_end_of_file(self, demuxer: Demuxer, selector: TrackSelector) -> None:
        if self._warm_up_end is not None:
            raise HighlightdError(
                f"{_CHECKPOINT_MISMATCH}: it ends after {demuxer.step_count} demuxer steps; "
                f"expected at least {self._warm_up_end.step_count}"
            )
        selector.flush()
        timeline = self._timeline
        if not timeline.state.has_audio:
            raise HighlightdError(selector.describe_missing_audio())
        timeline.flush()
        end_s = timeline.renderer.position_s + timeline.state.container_offset_s
        if isinstance(demuxer, ContainerDemuxer) and demuxer.has_video_after_audio(end_s):
            self._fault_log.record_fault(EARLY_END_FAULT)
        self._has_ended = True

    def _take_snapshot_if_due(self, demuxer: Demuxer, selector: TrackSelector) -> None:
        renderer = self._timeline.renderer
        if self._snapshots.is_due(renderer.position_s):
            if (demuxer_state := demuxer.save_state()) is None:
                return
            snapshot = SourceSnapshot(
                position_s=renderer.position_s,
                step_count=demuxer.step_count,
                byte_offset=demuxer.byte_offset,
                demuxer_state=demuxer_state,
                selector_state=selector.state.copy_state(),
                timeline_state=msgspec.structs.replace(self._timeline.state),
                segment=renderer.copy_segment(),
                faults=dict(self._fault_log.records),
            )
            self._snapshots.add_snapshot(snapshot)
        self._last_anchor_count = self._timeline.anchor_count

    def _monitor_level(self, block: AudioBlock | None) -> None:
        """Raise HighlightdError if the recording has ended without any sound."""
        if not self._has_sound and block is not None:
            self._has_sound = bool(np.abs(block.samples).max() > SILENCE_AMPLITUDE)
        if not self._has_sound and self.is_exhausted:
            raise HighlightdError("its audio is silent throughout")

    def _monitor_growth(self, *, has_new_audio: bool) -> None:
        """Set `_stall_reason` if the file has grown for `NO_AUDIO_TIMEOUT_S` without yielding audio."""
        size = self._reader.get_size()
        has_grown, self._last_size = size > self._last_size, size
        if has_new_audio:
            self._no_audio_since, self._stall_reason = None, ""
        elif has_grown:
            if self._no_audio_since is None:
                self._no_audio_since = time.monotonic()
            elif time.monotonic() - self._no_audio_since >= NO_AUDIO_TIMEOUT_S:
                cause = f": {self._selector.describe_missing_audio()}" if self._selector else ""
                self._stall_reason = self._stall_reason or f"the file grows but no audio arrives{cause}"
