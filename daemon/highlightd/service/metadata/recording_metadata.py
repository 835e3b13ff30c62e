"""The program guide data of a recording."""

from msgspec import Struct, field, structs

from highlightd.text import AnyText, contains_name, decode_text, make_printable

MAX_TEXT_CHARACTERS = 200
MAX_GENRE_COUNT = 16
DVB_SPORT_CODES = frozenset(range(0x40, 0x50)) - {0x42}
"""The content codes of sports events. 0x42 is a sports magazine."""


class RecordingMetadata(Struct, frozen=True, omit_defaults=True, gc=False):
    """Metadata from a file name, a stream, a sidecar or an announcement. The encoded field names are persisted."""

    title: str = ""
    channel: str = ""
    start_time: float | None = None
    """Seconds since the Unix epoch."""
    content_codes: tuple[int, ...] = field(default=(), name="codes")
    """DVB content bytes (EN 300 468, table 28)."""
    genres: tuple[str, ...] = ()
    sport: str = ""
    """Set only by an announcement that names the sport explicitly."""
    subtitle: str = ""
    is_inferred_event: bool = False
    """True if the event was selected from a stream's guide, so that it may be an adjacent programme."""

    def with_defaults_from(self, defaults: RecordingMetadata) -> RecordingMetadata:
        """Return a copy in which each empty field has the value from `defaults`.

        An inferred event with an unrelated title may be the previous programme. Its genre therefore applies
        only if it is sport and nothing else is known.
        """
        if defaults.is_inferred_event and not self._accepts_genre_of(defaults):
            defaults = structs.replace(defaults, content_codes=(), subtitle="", is_inferred_event=False)
        pairs = zip(structs.astuple(self), structs.astuple(defaults), strict=True)
        return RecordingMetadata(*(value or default for value, default in pairs))

    def _accepts_genre_of(self, event: RecordingMetadata) -> bool:
        if self.is_inferred_event:
            return self.title == event.title
        if not self.title or contains_name(self.title, event.title) or contains_name(event.title, self.title):
            return True
        return not (self.content_codes or self.genres or DVB_SPORT_CODES.isdisjoint(event.content_codes))


def sanitize_text(text: AnyText | None) -> str:
    """Return untrusted text as one printable line of at most `MAX_TEXT_CHARACTERS` characters."""
    return make_printable(decode_text(text or "").rstrip("\0").strip()[:MAX_TEXT_CHARACTERS])
