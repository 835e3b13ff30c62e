"""Inspect recordings, and pass the results to the main thread in batches."""

from collections.abc import Callable, Sequence

from highlightd.errors import HighlightdError
from highlightd.once_logger import OnceLogger
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.scan_result import ScanResult
from highlightd.service.discovery.inspector import RecordingInspector
from highlightd.service.metadata.path_parser import parse_recording_path
from highlightd.text import make_printable

BATCH_SIZE = 50
"""Limits the time for which storing one batch delays a request."""


class ResultQueue:
    """Confines any error to the recording that causes it. Only one scanner thread may use it."""

    def __init__(
        self,
        catalog: RecordingCatalog,
        inspector: RecordingInspector,
        submit_results: Callable[[Sequence[ScanResult]], None],
    ) -> None:
        self._catalog = catalog
        self._inspector = inspector
        self._submit_results = submit_results
        self._results: list[ScanResult] = []
        self._read_error_logger = OnceLogger("recording read errors")

    def inspect_recording(
        self,
        path: bytes,
        sidecar_count: int | None = None,
        *,
        refresh_metadata: bool = False,
        is_touched: bool = False,
    ) -> bool:
        """Queue a result if the recording has changed. Return False if it does not exist."""
        try:
            if result := self._inspector.inspect_recording(
                path, sidecar_count, refresh_metadata=refresh_metadata, is_touched=is_touched
            ):
                self._results.append(result)
        except FileNotFoundError, NotADirectoryError:
            return False
        except OSError as error:
            self._handle_read_error(path, str(error.strerror))
        except HighlightdError:
            raise  # The store has failed.
        except Exception as error:
            self._handle_read_error(path, repr(error))
        if len(self._results) >= BATCH_SIZE:
            self.flush()
        return True

    def queue_failure(self, path: bytes, reason: str) -> None:
        """Queue a result that creates a failed entry for `path`, unless one is already listed."""
        entry = self._catalog.find_by_path(path)
        if not entry or entry.fingerprint or entry.missing:
            self._results.append(
                ScanResult(
                    path, entry, None, None, metadata=parse_recording_path(path), failure_reason=reason
                )
            )

    def flush(self) -> None:
        """Block until the main thread has applied the queued results."""
        if self._results:
            results, self._results = self._results, []
            self._submit_results(results)

    def _handle_read_error(self, path: bytes, reason: str) -> None:
        entry = self._catalog.by_path.get(path)
        if entry and entry.fingerprint:
            # The error may be transient, and replacing the entry would delete its markers.
            self._read_error_logger.log_warning(
                path, "cannot read %s: %s; keeping its stored results", make_printable(path), reason
            )
        else:
            self.queue_failure(path, f"cannot be read: {reason}")
