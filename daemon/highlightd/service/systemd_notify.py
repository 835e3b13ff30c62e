"""systemd's notification protocol, sd_notify(3)."""

import logging
import os
import socket

log = logging.getLogger(__name__)


class SystemdNotifier:
    """Sends state changes to $NOTIFY_SOCKET. Does nothing if that variable is unset."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self.watchdog_timeout_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        """The unit's WatchdogSec, or 0 if the watchdog is disabled."""

    def send_state(self, state: str) -> None:
        """Send an assignment such as "READY=1" without blocking."""
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection:
                connection.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            log.warning("cannot send %s to systemd at %r: %s", state, self._address, error)
