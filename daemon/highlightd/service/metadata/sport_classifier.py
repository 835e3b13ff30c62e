"""Determine a recording's sport from its metadata and path, or that it should be skipped."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Protocol

from highlightd.service.metadata.path_parser import parse_recording_path
from highlightd.service.metadata.recording_metadata import DVB_SPORT_CODES, RecordingMetadata
from highlightd.service.metadata.vocabulary import SportMention, load_vocabulary
from highlightd.text import decode_text, normalize_text

GENERIC_SPORT = "generic"
SKIP_SPORT = "skip"
"""The pseudo-sport of a recording that must not be analysed."""

# Codes below 0x10 (undefined) and from 0xB0 (characteristics such as "live") do not identify a subject.
DVB_SUBJECT_CODES = range(0x10, 0xB0)
SPORTS_BY_DVB_CODE = {
    0x43: ("soccer",),
    0x44: ("tennis",),
    0x45: (GENERIC_SPORT, "american-football", "baseball", "basketball", "cricket", "ice-hockey", "rugby"),
    0x46: ("athletics",),
    0x47: ("motorsport",),
    0x48: (GENERIC_SPORT,),
    0x49: (GENERIC_SPORT, "ice-hockey"),
    0x4A: (GENERIC_SPORT,),
    0x4B: (GENERIC_SPORT,),
}
"""The sports that each code allows. The first applies unless text selects another."""
SPORTS_BY_WEAK_GENRE = {
    "soccer": ("soccer", "american-football", "rugby", GENERIC_SPORT),
    GENERIC_SPORT: (GENERIC_SPORT, "ice-hockey"),
}
"""The same for the genres "Football" and "Hockey", whose meaning depends on the country."""


class SportRuleLike(Protocol):
    """The attributes of a configured `[[rules]]` entry."""

    @property
    def match(self) -> str:
        """A shell pattern for the title, the channel or the path."""

    @property
    def sport(self) -> str | None:
        """A sport name, `SKIP_SPORT`, or None to infer the sport."""


def find_rule[RuleT: SportRuleLike](
    metadata: RecordingMetadata, path: bytes, rules: Sequence[RuleT]
) -> RuleT | None:
    """Return the first rule that matches the title, the channel, the path or the title in the path."""
    if not rules:
        return None
    names = [
        normalize_text(name).casefold()
        for name in (metadata.title, metadata.channel, path, parse_recording_path(path).title)
    ]
    for rule in rules:
        if any(fnmatchcase(name, normalize_text(rule.match).casefold()) for name in names):
            return rule
    return None


def classify_sport(
    metadata: RecordingMetadata,
    path: bytes,
    root: bytes,
    rules: Sequence[SportRuleLike],
    configured_sport: str | None,
    default_sport: str = GENERIC_SPORT,
) -> str:
    """Return a sport name or `SKIP_SPORT`.

    In descending precedence: an announced sport, `rules`, a non-sport genre, `configured_sport`, DVB content
    codes, genre text, the title, the subtitle, the path below `root`, and `default_sport`.
    """
    if metadata.sport:
        return metadata.sport
    if (rule := find_rule(metadata, path, rules)) and rule.sport:
        return rule.sport
    if is_non_sport(metadata):
        return SKIP_SPORT
    return configured_sport or _identify_sport(metadata, decode_text(path.removeprefix(root)), default_sport)


def is_non_sport(metadata: RecordingMetadata) -> bool:
    """Return True if the genre is known and is not a sports event. A sports magazine is not an event."""
    if codes := [code for code in metadata.content_codes if code in DVB_SUBJECT_CODES]:
        return DVB_SPORT_CODES.isdisjoint(codes)
    if not (genres := metadata.genres):
        return False
    vocabulary = load_vocabulary(*genres)
    if any(map(vocabulary.is_magazine_genre, genres)):
        return not any(map(vocabulary.is_event_genre, genres))
    return any(map(vocabulary.is_non_sport_genre, genres)) and not any(map(vocabulary.is_sport_genre, genres))


def _identify_sport(metadata: RecordingMetadata, relative_path: str, default_sport: str) -> str:
    """Let each kind of evidence select among the sports that the stronger kinds allow."""
    allowed_sports = _find_allowed_sports(metadata.content_codes)
    if len(allowed_sports) == 1:
        return allowed_sports[0]
    texts = (metadata.title, metadata.subtitle, relative_path)
    vocabulary = load_vocabulary(*metadata.genres, *texts)
    genre_codes = [code for genre in metadata.genres for code in vocabulary.find_content_codes(genre)]
    allowed_sports = allowed_sports or _find_allowed_sports(genre_codes)

    def find_mention(text: str, *, is_known_sport: bool) -> SportMention | None:
        mentions = vocabulary.find_mentions(text, is_known_sport=is_known_sport)
        return next((one for one in mentions if not allowed_sports or one.sport in allowed_sports), None)

    # DVB's "Team sports (excluding football)" mentions soccer, which its content code does not allow.
    if genre_mention := find_mention(" , ".join(metadata.genres), is_known_sport=True):
        if not genre_mention.is_weak:
            return genre_mention.sport
        allowed_sports = SPORTS_BY_WEAK_GENRE.get(genre_mention.sport, (genre_mention.sport,))
    is_known_sport = not DVB_SPORT_CODES.isdisjoint(metadata.content_codes) or any(
        map(vocabulary.is_sport_genre, metadata.genres)
    )
    for text in texts:
        if mention := find_mention(text, is_known_sport=is_known_sport):
            return mention.sport
    fallback_sport = allowed_sports[0] if allowed_sports else GENERIC_SPORT
    is_default_allowed = not allowed_sports or default_sport in allowed_sports
    return default_sport if fallback_sport == GENERIC_SPORT and is_default_allowed else fallback_sport


def _find_allowed_sports(content_codes: Sequence[int]) -> tuple[str, ...]:
    """Return the sports of the most specific code, or () if no code restricts the sport."""
    candidates = filter(None, map(SPORTS_BY_DVB_CODE.get, content_codes))
    return min(candidates, key=lambda sports: (sports[0] == GENERIC_SPORT, -len(sports)), default=())
