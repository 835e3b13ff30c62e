"""Live chapters: replace the chapters of mpv's file with its highlights, and restore them."""

from typing import Any

from highlightd.anchors import to_container_s
from highlightd.playback.context import PlaybackContext
from highlightd.playback.players.mpv import MpvPlayer

CHAPTER_TITLE = "Highlight"

type ChapterList = list[dict[str, Any]]


def build_chapters(context: PlaybackContext) -> ChapterList:
    """Return a chapter at the start of each highlight in the file that is open, on mpv's clock."""
    timeline = context.timeline
    times_s = [
        max(0.0, to_container_s(timeline.anchors, marker.start))
        for marker in context.select_highlights()
        if timeline.first_s <= marker.start <= timeline.last_s
    ]
    # mpv does not sort the list, and container timestamps may jump backwards.
    return [{"title": CHAPTER_TITLE, "time": round(time_s, 3)} for time_s in sorted(times_s)]


class LiveChapters:
    """The replacement of one file's chapters. Construction saves the file's own."""

    def __init__(self, player: MpvPlayer) -> None:
        self._player = player
        self._original_chapters = self._get_chapters()

    def update(self, context: PlaybackContext) -> None:
        # mpv drops a chapter beyond the duration that it knows, so the comparison is with its own list.
        if (chapters := build_chapters(context)) != self._get_chapters():
            self._player.run_command("set_property", "chapter-list", chapters)

    def restore(self) -> None:
        self._player.run_command("set_property", "chapter-list", self._original_chapters)

    def _get_chapters(self) -> ChapterList:
        return self._player.run_command("get_property", "chapter-list")
