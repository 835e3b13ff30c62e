"""On-screen notices, and the exception that carries one."""

import xbmc
import xbmcgui

from . import ADDON_ID

HEADING = "Highlights"
NOTICE_DURATION_MS = 1500
ERROR_DURATION_MS = 6000


class AddonError(Exception):
    """A failure. `notice` is the on-screen text, and `detail` goes to Kodi's log."""

    def __init__(self, notice: str, detail: object) -> None:
        super().__init__(f"{notice}: {detail}")
        self.notice = notice


def show_notice(notice: str) -> None:
    xbmcgui.Dialog().notification(HEADING, notice, "", NOTICE_DURATION_MS, False)


def show_error(error: AddonError) -> None:
    xbmc.log(f"{ADDON_ID}: {error}", xbmc.LOGWARNING)
    xbmcgui.Dialog().notification(
        HEADING, error.notice, xbmcgui.NOTIFICATION_WARNING, ERROR_DURATION_MS, False
    )
