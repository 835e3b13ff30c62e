"""The order of preference of audio tracks, and the user's choice among them."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from highlightd.sources.demux.base import Track
from highlightd.text import make_printable

_MAX_LISTED_COUNT = 20
_MAX_LABEL_LENGTH = 40


class TrackChoice(NamedTuple):
    """The service id and the track number to which selection is restricted. None allows any."""

    programme: int | None = None
    audio_track: int | None = None

    def allows_track(self, track: Track) -> bool:
        return self.programme in (None, track.programme) and self.audio_track in (None, track.number)


def rank_tracks(tracks: Sequence[Track], choice: TrackChoice) -> dict[int, Track]:
    """Return the tracks that `choice` allows, by id, best first."""
    programmes = list(dict.fromkeys(track.programme for track in tracks))

    def get_rank(track: Track) -> tuple[int, ...]:
        programme_rank = (track.programme is None, not track.has_video, programmes.index(track.programme))
        return *programme_rank, track.is_auxiliary, not track.is_declared, not track.is_default

    ranked: dict[int, Track] = {}
    for track in sorted(filter(choice.allows_track, tracks), key=get_rank):
        ranked.setdefault(track.id, track)  # programmes can share a track
    return ranked


def describe_unmatched_choice(tracks: Sequence[Track], choice: TrackChoice) -> str:
    """Return why `choice` allows none of `tracks`."""
    matches = [track for track in tracks if choice.programme in (None, track.programme)]
    if not matches:
        programmes = _format_programmes(tracks)
        detail = f"the programmes with audio are {programmes}" if programmes else "it has no programmes"
        return f"it has no programme {choice.programme} with audio; {detail}"
    subject = "it" if choice.programme is None else f"programme {choice.programme}"
    _, first_programme = next(groupby(matches, attrgetter("programme")))
    return (
        f"{subject} has no audio track {choice.audio_track}; its tracks are {_format_tracks(first_programme)}"
    )


def describe_alternatives(usable_tracks: Sequence[Track], selected: Track) -> list[str]:
    """Return a notice for each choice that the user has among `usable_tracks`, which include `selected`."""
    notices = []
    if selected.programme is not None and len({track.programme for track in usable_tracks} - {None}) > 1:
        notices.append(
            f"several programmes have sound: {_format_programmes(usable_tracks)}; programme "
            f"{selected.programme} is analysed; choose with --programme, or with programme in a rule"
        )
    siblings = [track for track in usable_tracks if track.programme == selected.programme]
    if len(siblings) > 1:
        notices.append(
            f"several audio tracks have sound: {_format_tracks(siblings)}; track {selected.number} is "
            "analysed; choose with --audio-track, or with audio_track in a rule"
        )
    return notices


def _format_programmes(tracks: Iterable[Track]) -> str:
    return _format_labels({track.programme: track.programme_name for track in tracks if track.programme})


def _format_tracks(tracks: Iterable[Track]) -> str:
    return _format_labels({track.number: track.language for track in tracks})


def _format_labels(labels: dict[int, str]) -> str:
    items = [
        f"{number} ({make_printable(label[:_MAX_LABEL_LENGTH])})" if label else str(number)
        for number, label in sorted(labels.items())
    ]
    omitted_count = len(items) - _MAX_LISTED_COUNT
    return ", ".join(items[:_MAX_LISTED_COUNT]) + (f" and {omitted_count} more" if omitted_count > 0 else "")
