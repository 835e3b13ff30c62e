"""Match a Kodi PVR item, which has no file path, to a recording by title, channel and start time."""

import logging
import re
from collections.abc import Iterable, Sequence

from highlightd.playback.errors import AMBIGUOUS_RECORDING_NOTICE, ActionRejectedError, UnknownRecordingError
from highlightd.playback.players.base import PvrMetadata
from highlightd.protocol import Recording
from highlightd.text import contains_name, is_same_name

START_TIME_TOLERANCE_S = 20 * 60
"""DVRs report the start of either the programme or the recording, which differ by the padding."""
SEARCH_WINDOW_S = 86_400
"""Only recordings that start within this time of the item are compared by name, which is slower."""
MAX_RESTART_GAP_S = 20 * 60
DURATION_TOLERANCE_S = 5.0

logger = logging.getLogger(__name__)


def find_pvr_recording(metadata: PvrMetadata, recordings: Iterable[Recording]) -> Recording:
    """Return the only matching recording. Ambiguity is an error: a guess could use the wrong markers."""
    candidates = [recording for recording in recordings if _has_title_and_date(recording, metadata)]
    matches = _filter_by_channel(
        [each for each in candidates if _has_start_time(each, metadata)], metadata.channel
    )
    if matches and (last_file := _find_last_file(matches, candidates, metadata)):
        return last_file
    description = f"title {metadata.title!r}, channel {metadata.channel!r} and the PVR item's start time"
    if matches:
        raise ActionRejectedError(
            AMBIGUOUS_RECORDING_NOTICE, f"{len(matches)} recordings match {description}; expected one"
        )
    raise UnknownRecordingError(f"no recording matches {description}")


def _has_title_and_date(recording: Recording, metadata: PvrMetadata) -> bool:
    if recording.start_time is not None and abs(recording.start_time - metadata.start_time) > SEARCH_WINDOW_S:
        return False
    # If the DVR writes no metadata, the title is part of the file name.
    return is_same_name(recording.title, metadata.title) or contains_name(recording.path.stem, metadata.title)


def _has_start_time(recording: Recording, metadata: PvrMetadata) -> bool:
    def is_near(start_time: float | None) -> bool:
        return start_time is not None and abs(start_time - metadata.start_time) <= START_TIME_TOLERANCE_S

    if is_near(recording.start_time):
        return True
    write_span = _estimate_write_span(recording)
    return write_span is not None and is_near(write_span[0])


def _filter_by_channel(recordings: Sequence[Recording], channel: str) -> list[Recording]:
    """Return the recordings with the best evidence of being from `channel`."""
    if not channel:
        return list(recordings)
    unlabelled = [recording for recording in recordings if not recording.channel]
    return (
        [recording for recording in recordings if is_same_name(recording.channel, channel)]
        or [recording for recording in unlabelled if contains_name(recording.path.stem, channel)]
        or unlabelled
        # Tvheadend names a file after its title. The stream has the broadcaster's name for the channel, which
        # the viewer may have changed.
        or [
            recording
            for recording in recordings
            if contains_name(recording.path.stem, recording.title)
            and not contains_name(recording.path.stem, recording.channel)
        ]
    )


def _find_last_file(
    matches: Sequence[Recording], candidates: Sequence[Recording], metadata: PvrMetadata
) -> Recording | None:
    """Return the last file of the one DVR entry that `matches` belong to, or None if there are several.

    After a restart, Tvheadend continues `X.ts` in `X-1.ts`, `X-2.ts` and so on, and plays only the last.
    """
    first_path = min((match.path for match in matches), key=lambda path: len(path.stem))
    for base_stem in (first_path.stem, re.sub(r"-[1-9][0-9]{0,2}$", "", first_path.stem)):
        pattern = re.compile(
            rf"{re.escape(base_stem)}(?:-([1-9][0-9]{{0,2}}))?{re.escape(first_path.suffix)}"
        )
        numbers_by_id = {
            candidate.id: int(name_match[1] or 0)
            for candidate in candidates
            if candidate.path.parent == first_path.parent
            and (name_match := pattern.fullmatch(candidate.path.name))
        }
        if len(numbers_by_id) > 1 and all(match.id in numbers_by_id for match in matches):
            series = sorted(
                (each for each in candidates if each.id in numbers_by_id),
                key=lambda each: numbers_by_id[each.id],
            )
            last_file = max(matches, key=series.index)
            for candidate in series[series.index(last_file) + 1 :]:
                fits_without_channel = not candidate.channel and _has_start_time(candidate, metadata)
                if fits_without_channel or _is_continuation(last_file, candidate):
                    last_file = candidate
            return last_file
    return matches[0] if len(matches) == 1 else None


def _is_continuation(previous: Recording, candidate: Recording) -> bool:
    """Return True if `candidate` began soon after `previous` ended, and not as a programme of its own."""
    previous_span, span = _estimate_write_span(previous), _estimate_write_span(candidate)
    if not (previous_span and span):
        return False
    # Separate entries overlap by their padding, and a guide gives each its own start, on a full minute.
    is_scheduled = bool(candidate.channel and candidate.start_time and candidate.start_time % 60 == 0)
    return not is_scheduled and -DURATION_TOLERANCE_S <= span[0] - previous_span[1] <= MAX_RESTART_GAP_S


def _estimate_write_span(recording: Recording) -> tuple[float, float] | None:
    """Return the Unix times at which writing started and ended, from the modification time."""
    try:
        end_time = recording.path.stat().st_mtime
    except OSError as error:
        logger.info("cannot estimate the start time of %r: %s", str(recording.path), error.strerror)
        return None
    return end_time - recording.duration - recording.lag, end_time
