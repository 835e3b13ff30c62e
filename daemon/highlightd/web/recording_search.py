"""The phone page's list of recordings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from highlightd.client import Client
from highlightd.protocol import Recording
from highlightd.text import make_printable
from highlightd.web.remote_messages import RecordingPage, RecordingSearch, RecordingSummary

VISIBLE_TITLE_LENGTH = 30
"""The page truncates long titles, so those that agree in this many characters may look identical."""


def summarize_recording(recording: Recording) -> RecordingSummary:
    return RecordingSummary(
        id=recording.id,
        title=recording.title or make_printable(recording.path.name),
        channel=recording.channel,
        start_time=recording.start_time,
        sport=recording.sport,
        state=recording.state,
        live=recording.live,
        playable=recording.path.is_absolute(),
    )


def search_recordings(client: Client, search: RecordingSearch) -> RecordingPage:
    recordings = client.list_recordings(
        query=search.query or None,
        include_skipped=False,
        sort=search.sort,
        offset=search.offset,
        limit=search.limit + 1,
    )
    path_suffixes = _find_path_suffixes(recordings)
    summaries = [
        replace(
            summarize_recording(recording),
            rating=recording.rating if search.include_rating else None,
            path_suffix=path_suffixes.get(recording.path, ""),
        )
        for recording in recordings[: search.limit]
    ]
    return RecordingPage(summaries, has_more=len(recordings) > search.limit)


def _find_path_suffixes(recordings: Iterable[Recording]) -> dict[Path, str]:
    """Return a distinguishing path suffix for each recording whose row would look like another's."""
    paths_by_appearance = defaultdict(list)
    for recording in recordings:
        title = summarize_recording(recording).title[:VISIBLE_TITLE_LENGTH]
        start_minute = (recording.start_time or 0) // 60
        paths_by_appearance[title, recording.channel, start_minute].append(recording.path)
    return {
        path: make_printable(suffix)
        for paths in paths_by_appearance.values()
        if len(paths) > 1
        for path, suffix in zip(paths, _get_shortest_distinct_suffixes(paths), strict=True)
    }


def _get_shortest_distinct_suffixes(paths: Sequence[Path]) -> list[Path]:
    for part_count in range(1, max(len(path.parts) for path in paths)):
        suffixes = [Path(*path.parts[-part_count:]) for path in paths]
        if len(set(suffixes)) == len(paths):
            return suffixes
    return list(paths)
