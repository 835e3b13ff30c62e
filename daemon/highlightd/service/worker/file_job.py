"""The job for a recording on disk."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from highlightd.analysis import AnalysisPipeline
from highlightd.errors import HighlightdError
from highlightd.models import Models
from highlightd.service.worker.job import AnalysisJob, SendReport, StaleCheckpointError, restore_detector
from highlightd.service.worker.messages import StartFileJob
from highlightd.service.worker.threaded_source import SourceBlockedError, ThreadedSource
from highlightd.sources import recording
from highlightd.sources.base import AudioSource


class FileJob(AnalysisJob):
    """Yields to the other jobs while its file blocks. `on_unblocked` is called from another thread."""

    def __init__(
        self, command: StartFileJob, models: Models, send_report: SendReport, on_unblocked: Callable[[], None]
    ) -> None:
        detector, checkpoint = restore_detector(command, models)
        open_file = partial(_open_file, command, checkpoint.source)
        self._source = ThreadedSource(open_file, on_unblocked, command.hang_timeout_s)
        super().__init__(command, AnalysisPipeline(self._source, detector), checkpoint, send_report)

    @property
    def due_at(self) -> float:
        return self._source.hang_deadline if self.is_blocked else super().due_at

    @property
    def is_blocked(self) -> bool:
        return self._source.is_blocked

    def process_next_block(self) -> None:
        with suppress(SourceBlockedError):
            super().process_next_block()


def _open_file(command: StartFileJob, checkpoint: dict[str, Any] | None) -> AudioSource:
    if os.path.realpath(command.path) != command.path:
        raise HighlightdError("the recording's path has been replaced by a symbolic link")
    open_recording = partial(
        recording.open_recording,
        Path(os.fsdecode(command.path)),
        growing=True,
        programme=command.settings.programme,
        audio_track=command.settings.audio_track,
    )
    try:
        return open_recording(checkpoint=checkpoint)
    except HighlightdError as error:
        # If the file opens without the checkpoint, the checkpoint caused the error.
        open_recording().close()
        raise StaleCheckpointError(str(error)) from error
