"""Keep the sidecars of the recordings that share one stem, such as `match.ts` and `match.mkv`, current."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from highlightd.client import DaemonUnreachableError, RequestRefusedError
from highlightd.errors import HighlightdError
from highlightd.exports.formats.edl import is_edl_used_by_tvheadend
from highlightd.exports.formats.registry import get_default_sidecar_path, write_sidecar
from highlightd.exports.request import ExportRequest
from highlightd.exports.sidecar_writer import SidecarBusyError, get_fingerprint
from highlightd.protocol import Recording

type RequestBuilder = Callable[[Path, Recording | None], ExportRequest]
"""Takes a `SidecarTarget`'s `recording_path` and `owner`."""

logger = logging.getLogger(__name__)


class SidecarTarget(NamedTuple):
    format_name: str
    recording_path: Path
    owner: Recording | None
    """The recording whose highlights the sidecar holds. None withdraws highlightd's entries."""


@dataclass(slots=True)
class SidecarGroup:
    """The export state of one stem. A sidecar that several of its recordings could use has one owner."""

    recording_ids: list[int] = field(default_factory=list)
    former_paths: tuple[Path, ...] = ()
    """The paths of renamed, replaced and removed recordings whose entries are still to be withdrawn."""
    needs_recheck: bool = False
    error_messages: frozenset[str] = frozenset()
    _exported_version: int | None = None
    _sidecar_fingerprint: int | None = None

    def synchronize_sidecars(
        self,
        recordings: Sequence[Recording],
        formats: Sequence[str],
        build_request: RequestBuilder,
        *,
        retry_errors: bool,
    ) -> None:
        """Write the sidecars if `recordings` or the files have changed."""
        targets = _assign_owners(recordings, self.former_paths, formats)
        watched_paths = [*targets, *(path.with_suffix(".txt") for path in targets if path.suffix == ".edl")]
        fingerprint = _combine_fingerprints(watched_paths)
        version = hash(tuple((each.id, each.revision, each.state, each.path) for each in recordings))
        if self._sidecar_fingerprint not in (None, fingerprint):
            # Let a program that writes in several steps finish first.
            self._sidecar_fingerprint, self.needs_recheck = fingerprint, True
            return
        is_retry = retry_errors and bool(self.error_messages)
        if not (version != self._exported_version or self.former_paths or self.needs_recheck or is_retry):
            return
        try:
            is_complete = self._write_targets(targets, build_request)
        except (DaemonUnreachableError, RequestRefusedError) as error:
            logger.debug("deferring an export to the next pass: %s", error)
            self.needs_recheck = True
            return
        self._exported_version, self._sidecar_fingerprint = version, _combine_fingerprints(watched_paths)
        # This export's writes could mask another program's, so any change requires a recheck.
        self.needs_recheck = not is_complete or self._sidecar_fingerprint != fingerprint
        if is_complete:
            self.former_paths = ()

    def _write_targets(self, targets: dict[Path, SidecarTarget], build_request: RequestBuilder) -> bool:
        """Log the errors that the previous export did not have. Return False if a sidecar was in use."""
        subjects = {(target.recording_path, target.owner) for target in targets.values()}
        requests = {subject: build_request(*subject) for subject in subjects}
        error_messages, is_complete = set(), True
        # `edl` precedes `sm`, whose content depends on it.
        for path, (format_name, recording_path, owner) in sorted(targets.items()):
            request = requests[recording_path, owner]
            try:
                has_edl = format_name == "sm" and path.with_suffix(".edl") in targets
                if has_edl and is_edl_used_by_tvheadend(recording_path):
                    request = replace(request, highlights=[])
                if recording_path.exists() or not owner:
                    write_sidecar(format_name, request, path)
            except SidecarBusyError as error:
                logger.debug("%s", error)
                is_complete = False
            except (HighlightdError, OSError) as error:
                if owner:  # Otherwise the sidecar is another program's, and probably never held highlights.
                    error_messages.add(str(error))
            except Exception as error:  # One malformed sidecar must not terminate the export thread.
                error_messages.add(f"cannot export to {str(path)!r}: {error!r}")
        for error_message in error_messages - self.error_messages:
            logger.warning("%s", error_message)
        self.error_messages = frozenset(error_messages)
        return is_complete


def _assign_owners(
    recordings: Sequence[Recording], former_paths: Sequence[Path], formats: Sequence[str]
) -> dict[Path, SidecarTarget]:
    """Give each sidecar to the first recording that was found and can be analysed, if there is one."""
    unusable_paths = [recording.path for recording in recordings if not _can_own_sidecars(recording)]
    owners = sorted(filter(_can_own_sidecars, recordings), key=lambda recording: -recording.id)
    claims: list[tuple[Path, Recording | None]] = [(path, None) for path in (*former_paths, *unusable_paths)]
    targets = {
        path: SidecarTarget(format_name, recording_path, owner)
        for recording_path, owner in [*claims, *((owner.path, owner) for owner in owners)]
        for format_name in formats
        if (path := get_default_sidecar_path(format_name, recording_path))
    }
    # A waiting recording's sidecars stay valid while a cache is rebuilt, unless they were its predecessor's.
    return {
        path: target
        for path, target in targets.items()
        if former_paths
        or not (target.owner and target.owner.state == "waiting" and not target.owner.duration)
    }


def _can_own_sidecars(recording: Recording) -> bool:
    return recording.state != "skipped" and not (recording.state == "failed" and not recording.duration)


def _combine_fingerprints(paths: Sequence[Path]) -> int:
    return hash(tuple(filter(None, map(get_fingerprint, paths))))
