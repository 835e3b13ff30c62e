"""Sanitize untrusted names and titles for terminals and logs, and compare them across spellings."""

import os
import re

type AnyText = str | bytes | os.PathLike[str]

# Control characters, surrogates, and the bidirectional overrides that reorder the rest of a line.
_UNPRINTABLE_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_WINDOWS_1252_BY_SURROGATE = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", errors="replace") for byte in range(0x80, 0x100)
}
_PLACEHOLDERS = "?*_\ufffd"
"""What iconv and DVRs write in a file name for a character that they cannot transliterate."""
_DIGRAPHS = {"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"}
"""The transliterations of glibc's German and Nordic locales."""


def make_printable(text: AnyText) -> str:
    """Return `text` as one line without escape sequences.

    Whitespace becomes a space. Control characters, bidirectional overrides and bytes that are not UTF-8
    become U+FFFD. Format characters that belong to a spelling, such as joiners and soft hyphens, are kept.
    """
    return _UNPRINTABLE_PATTERN.sub("\ufffd", re.sub(r"\s", " ", os.fsdecode(text)))


def decode_text(text: AnyText) -> str:
    """Decode `text` as UTF-8, and each byte that is not UTF-8 as Windows-1252, which extends Latin-1."""
    decoded = text.decode(errors="surrogateescape") if isinstance(text, bytes) else os.fspath(text)
    return decoded if decoded.isascii() else decoded.translate(_WINDOWS_1252_BY_SURROGATE)


def normalize_text(text: AnyText) -> str:
    """Return `text` decoded, in Unicode's compatibility composition (NFKC), and in lower case."""
    if not (decoded := decode_text(text)).isascii():
        import unicodedata

        decoded = unicodedata.normalize("NFKC", decoded)
    return decoded.lower()


def fold_text(text: AnyText) -> str:
    """Return the words of `text` as lower-case ASCII, separated by single spaces: "1. FC Köln" is "1 fc koln"."""
    return " ".join(re.findall(r"[a-z0-9]+", _transliterate(normalize_text(text))))


def contains_name(text: AnyText, name: AnyText) -> bool:
    """Return True if `name` occurs in `text` as whole words, ignoring case, punctuation and spacing.

    `text` may be a DVR's ASCII form of the name: "Köln" occurs in "Koln-1", "Koeln" and "K?ln".
    """
    haystack = _transliterate_keeping_placeholders(text)
    words = list(re.finditer(r"[a-z]+|[0-9]+|[^a-z0-9]", haystack))
    ends = _find_name_ends(haystack, {word.start() for word in words}, name)
    return any(word.end() in ends for word in words)


def is_same_name(first: AnyText, second: AnyText) -> bool:
    """Return True if both spell the same name, as `contains_name` compares them. An empty name equals none."""
    return _is_spelling_of(first, second) or _is_spelling_of(second, first)


def _is_spelling_of(text: AnyText, name: AnyText) -> bool:
    haystack = _transliterate_keeping_placeholders(text)
    return any(not fold_text(haystack[end:]) for end in _find_name_ends(haystack, {0}, name))


def _transliterate(text: str) -> str:
    if text.isascii():
        return text
    from anyascii import anyascii

    return anyascii(text).lower()


def _transliterate_keeping_placeholders(text: AnyText) -> str:
    return _transliterate(normalize_text(text).replace("\ufffd", "?"))


def _find_name_ends(haystack: str, offsets: set[int], name: AnyText) -> set[int]:
    """Return the offsets in `haystack` at which a spelling of `name` ends that starts at one of `offsets`.

    Advancing a set of offsets takes polynomial time, whereas a regular expression with an alternation for
    each character can backtrack exponentially.
    """
    has_letters = False
    for character in normalize_text(name):
        if not (spelling := fold_text(character).replace(" ", "")):
            continue
        has_letters = True
        spellings = {spelling}
        if not character.isascii():
            spellings |= {_DIGRAPHS.get(character, spelling), *_PLACEHOLDERS}
        offsets = {
            offset + len(candidate)
            for offset in _skip_punctuation(haystack, offsets)
            for candidate in spellings
            if haystack.startswith(candidate, offset)
        }
        if not offsets:
            break
    return offsets if has_letters else set()


def _skip_punctuation(haystack: str, offsets: set[int]) -> set[int]:
    """Return `offsets` and every offset that only spaces and punctuation separate from one of them."""
    reachable: set[int] = set()
    for offset in offsets:
        while offset not in reachable:
            reachable.add(offset)
            if offset < len(haystack) and not haystack[offset].isalnum():
                offset += 1
    return reachable
