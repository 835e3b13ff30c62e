"""The timeline overlay. It adds controls to the video window, because a dialog would capture the keys."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import xbmcgui

FULLSCREEN_VIDEO_WINDOW_ID = 12005
TEXTURE_PATH = str(Path(__file__).parents[1] / "resources" / "white.png")
# Fractions of the window's size. The overlay lies above the area that skins use for the seek bar.
TRACK_LEFT, TRACK_WIDTH, TRACK_CENTRE_Y = 0.06, 0.88, 0.76
PANEL_PADDING, MIN_BAR_WIDTH = 0.012, 0.003


class Style(NamedTuple):
    colour: str
    """AARRGGBB."""
    height: float
    """A fraction of the window's height."""


PANEL = Style("D014181F", 0.07)
TRACK = Style("FF6B7686", 0.008)
HIGHLIGHT = Style("FFFFB020", 0.028)
CURSOR = Style("FFFFFFFF", 0.05)


class TimelineOverlay:
    """Draws the recording as a track, with a bar for each highlight and a cursor at the position."""

    def __init__(self) -> None:
        self._window = xbmcgui.Window(FULLSCREEN_VIDEO_WINDOW_ID)
        self._images: list[xbmcgui.ControlImage] = []

    def draw(self, timeline: dict[str, Any]) -> None:
        """Show or update the overlay. The values in `timeline` are fractions of the recording's duration."""
        bars = [
            (PANEL, -PANEL_PADDING, 1 + PANEL_PADDING),
            (TRACK, 0.0, 1.0),
            *((HIGHLIGHT, start, end) for start, end in timeline["highlights"]),
            (CURSOR, timeline["position"], timeline["position"]),
        ]
        rectangles = [self._compute_rectangle(*bar) for bar in bars]
        if len(bars) == len(self._images):
            for image, (x, y, width, _) in zip(self._images, rectangles):
                image.setPosition(x, y)
                image.setWidth(width)
            return
        self.hide()
        self._images = [
            xbmcgui.ControlImage(*rectangle, TEXTURE_PATH, colorDiffuse=f"0x{style.colour}")
            for (style, _, _), rectangle in zip(bars, rectangles)
        ]
        self._window.addControls(self._images)

    def hide(self) -> None:
        if self._images:
            self._window.removeControls(self._images)
            self._images = []

    def abandon(self) -> None:
        """Hide the overlay without waiting for the GUI thread, which is blocked while Kodi stops an add-on."""
        for image in self._images:
            image.setVisible(False)

    def _compute_rectangle(self, style: Style, start: float, end: float) -> tuple[int, int, int, int]:
        """Return x, y, width and height in the skin's coordinates."""
        window_width, window_height = self._window.getWidth(), self._window.getHeight()
        return (
            round((TRACK_LEFT + start * TRACK_WIDTH) * window_width),
            round((TRACK_CENTRE_Y - style.height / 2) * window_height),
            round(max((end - start) * TRACK_WIDTH, MIN_BAR_WIDTH) * window_width),
            round(style.height * window_height),
        )
