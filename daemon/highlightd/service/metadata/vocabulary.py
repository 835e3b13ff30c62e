"""Find the phrases of `vocabulary.toml` in titles and genres."""

import functools
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from highlightd.text import AnyText, fold_text, normalize_text

VOCABULARY_PATH = Path(__file__).with_name("vocabulary.toml")

# Thai, Hangul, kana and Han. Their words are not delimited, and transliteration would merge homophones.
_UNSEGMENTED_PATTERN = re.compile("([\u0e00-\u0e7f\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af]+)")
_SEGMENT_SEPARATOR_PATTERN = re.compile(r"[:;,/|&+()\[\]\u2013\u2014\u30fb]|\s-\s")


class SportMention(NamedTuple):
    sport: str
    is_weak: bool
    """Whether other sports use the phrase too, as with "Premier League"."""


class Vocabulary:
    """The folded phrases. Each is padded with a space at each end that must be a word boundary."""

    def __init__(self, *, is_ascii_only: bool) -> None:
        document = tomllib.loads(VOCABULARY_PATH.read_text(encoding="utf-8"))

        def fold_phrases(lines: Iterable[str]) -> list[str]:
            phrases = (phrase.strip() for line in lines for phrase in line.split(","))
            return [_fold_phrase(phrase) for phrase in phrases if phrase.isascii() or not is_ascii_only]

        titles, genres = document["titles"], document["genres"]
        self._mentions: dict[str, SportMention | None] = dict.fromkeys(fold_phrases(titles["unrelated"]))
        for sport, table in document["sports"].items():
            for key in ("phrases", "weak_phrases"):
                mention = SportMention(sport, is_weak=key == "weak_phrases")
                self._mentions |= dict.fromkeys(fold_phrases(table.get(key, [])), mention)
        self._homonyms = set(fold_phrases(titles["homonyms"]))
        self._event_words = fold_phrases(titles["event_words"])
        self._sport_genres = fold_phrases(genres["sport"])
        self._event_genres = fold_phrases(genres["event"])
        self._magazine_genres = set(fold_phrases(genres["magazine"]))
        self._non_sport_genres = {phrase.strip() for phrase in fold_phrases(genres["non_sport"])}
        self._codes_by_genre = {
            phrase: int(code, 16) for code, lines in genres["codes"].items() for phrase in fold_phrases(lines)
        }

    def find_mentions(self, text: AnyText, *, is_known_sport: bool) -> list[SportMention]:
        """Return the sports that `text` mentions: unambiguous phrases first, then in order of occurrence.

        A phrase inside a longer one does not count. Unless `is_known_sport`, nor does a homonym such as "Golf",
        except where it stands alone or near a word such as "Open".
        """
        folded = _fold_words(text)
        spans = [
            (match.start() + phrase.startswith(" "), match.end() - phrase.endswith(" "), phrase)
            for phrase in self._mentions
            if phrase in folded
            for match in re.finditer(re.escape(phrase), folded)
        ]
        mentions = []
        covered_end = 0
        for _, end, phrase in sorted(spans, key=lambda span: (span[0], -span[1])):
            if end <= covered_end:
                continue
            covered_end = end
            mention = self._mentions[phrase]
            if mention and (
                is_known_sport or phrase not in self._homonyms or self._has_context(phrase, text)
            ):
                mentions.append(mention)
        return sorted(mentions, key=lambda mention: mention.is_weak)

    def find_content_codes(self, genre: str) -> list[int]:
        """Return the DVB content codes of the categories that `genre` names."""
        folded = _fold_words(genre)
        return [code for phrase, code in self._codes_by_genre.items() if phrase in folded]

    def is_sport_genre(self, genre: str) -> bool:
        folded = _fold_words(genre)
        return any(phrase in folded for phrase in self._sport_genres) or self.is_event_genre(genre)

    def is_event_genre(self, genre: str) -> bool:
        """Return True if `genre` names a sport, a category of sports or an event, and not just "Sport"."""
        folded = _fold_words(genre)
        return any(phrase in folded for phrase in self._event_genres) or bool(
            self.find_content_codes(genre) or self.find_mentions(genre, is_known_sport=True)
        )

    def is_magazine_genre(self, genre: str) -> bool:
        """Return True if `genre`, or a whole segment of it, is a programme about sport rather than an event."""
        segments = [_fold_words(genre), *_fold_segments(genre)]
        return any(
            segment.strip() == phrase.strip() for segment in segments for phrase in self._magazine_genres
        )

    def is_non_sport_genre(self, genre: str) -> bool:
        """Return True if a whole segment of `genre` is a non-sport genre, or consists only of such words."""
        return any(
            segment.strip() in self._non_sport_genres or self._non_sport_genres.issuperset(segment.split())
            for segment in _fold_segments(genre)
        )

    def _has_context(self, homonym: str, text: AnyText) -> bool:
        return any(word in _fold_words(text) for word in self._event_words) or any(
            [word for word in segment.split() if not word.isdigit()] == homonym.split()
            for segment in _fold_segments(text)
        )


def load_vocabulary(*texts: str) -> Vocabulary:
    """Return a vocabulary that suffices for `texts`. ASCII text needs no transliteration tables in memory."""
    return _load_vocabulary(is_ascii_only=all(map(str.isascii, texts)))


_load_vocabulary = functools.cache(Vocabulary)


def _fold_words(text: AnyText) -> str:
    """Return the transliterated words of `text`, each between spaces. Unsegmented scripts are retained."""
    runs = _UNSEGMENTED_PATTERN.split(normalize_text(text))
    words = (run if index % 2 else fold_text(run) for index, run in enumerate(runs))
    return f" {' '.join(filter(None, words))} "


def _fold_segments(text: AnyText) -> list[str]:
    segments = map(_fold_words, _SEGMENT_SEPARATOR_PATTERN.split(normalize_text(text)))
    return [segment for segment in segments if segment.strip()]


def _fold_phrase(phrase: str) -> str:
    folded = _fold_words(phrase)
    if phrase.startswith("*") or _UNSEGMENTED_PATTERN.match(phrase[0]):
        folded = folded.lstrip()
    return folded.rstrip() if phrase.endswith("*") or _UNSEGMENTED_PATTERN.match(phrase[-1]) else folded
