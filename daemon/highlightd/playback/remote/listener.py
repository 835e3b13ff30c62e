"""Monitor hot-pluggable remote controls and dispatch the actions of their keys."""

import logging
import os
import queue
import select
import threading
import time
from collections.abc import Callable

from highlightd.errors import HighlightdError
from highlightd.playback.errors import PlayerUnavailableError
from highlightd.playback.remote.input_devices import KeyReader, find_input_devices
from highlightd.playback.remote.key_map import KeyMap
from highlightd.playback.settings import Action, RemoteSettings

RESCAN_INTERVAL_S = 2.0
MAX_ACTION_AGE_S = 3.0
"""Older actions are dropped, so that those queued while a player hung do not all run when it recovers."""
MAX_QUEUED_ACTIONS = 32

logger = logging.getLogger(__name__)


class RemoteListener:
    """Call `perform_action(action, player_name)` for each key press, from construction until `stop`.

    One thread reads keys, and each player name has a thread that dispatches its actions, so that a slow player
    delays neither key timestamps nor another player.
    """

    def __init__(
        self, settings: RemoteSettings, perform_action: Callable[[Action, str | None], object]
    ) -> None:
        self._settings, self._perform_action = settings, perform_action
        self._key_map = KeyMap(settings.keys)
        self._readers: dict[str, KeyReader] = {}
        self._unreadable_paths: set[str] = set()
        self._queues: dict[str | None, queue.SimpleQueue[tuple[Action, float] | None]] = {
            player_name: queue.SimpleQueue() for player_name in [settings.player, *settings.players]
        }
        self._stop_read_fd, self._stop_write_fd = os.pipe()
        self._reader_thread = threading.Thread(target=self._run_read_loop, name="remote", daemon=True)
        self._reader_thread.start()
        for player_name in self._queues:
            threading.Thread(
                target=self._run_dispatch_loop, args=(player_name,), name="keys", daemon=True
            ).start()

    def stop(self) -> None:
        os.close(self._stop_write_fd)
        for actions in self._queues.values():
            actions.put(None)
        self._reader_thread.join(0.1)

    def _run_read_loop(self) -> None:
        rescan_at = 0.0
        while True:
            if time.monotonic() >= rescan_at:
                self._open_new_devices()
                rescan_at = time.monotonic() + RESCAN_INTERVAL_S
            needs_rescan = self._settings.list_evdev_patterns() or not self._readers
            timeout_s = max(0.0, rescan_at - time.monotonic()) if needs_rescan else None
            ready_fds = self._poll_descriptors(timeout_s)
            if self._stop_read_fd in ready_fds:
                break
            for reader in [reader for reader in self._readers.values() if reader.fileno() in ready_fds]:
                self._queue_actions(reader)
        for reader in self._readers.values():
            reader.close()
        os.close(self._stop_read_fd)

    def _poll_descriptors(self, timeout_s: float | None) -> set[int]:
        poller = select.poll()
        for descriptor in [self._stop_read_fd, *(reader.fileno() for reader in self._readers.values())]:
            poller.register(descriptor, select.POLLIN)
        return {descriptor for descriptor, _ in poller.poll(None if timeout_s is None else timeout_s * 1000)}

    def _open_new_devices(self) -> None:
        for path, open_reader in find_input_devices(self._settings).items():
            if path in self._readers:
                continue
            try:
                self._readers[path] = open_reader()
                self._unreadable_paths.discard(path)
            except OSError as error:
                if path not in self._unreadable_paths:
                    logger.warning("cannot read the remote control %r yet: %s", path, error.strerror or error)
                self._unreadable_paths.add(path)

    def _queue_actions(self, reader: KeyReader) -> None:
        presses = reader.read_key_presses()
        if presses is None:
            logger.info("the remote control %r disconnected", reader.path)
            self._readers.pop(reader.path).close()
            return
        for press in presses:
            actions = self._queues[press.player_name]
            if (action := self._key_map.resolve_action(press)) and actions.qsize() < MAX_QUEUED_ACTIONS:
                actions.put((action, press.received_at))

    def _run_dispatch_loop(self, player_name: str | None) -> None:
        for action, received_at in iter(self._queues[player_name].get, None):
            if time.monotonic() - received_at > MAX_ACTION_AGE_S:
                logger.info("%s: dropped after more than %g s in the queue", action, MAX_ACTION_AGE_S)
                continue
            try:
                self._perform_action(action, player_name)
            except PlayerUnavailableError as error:
                logger.info("%s: %s", action, error)  # Normal: the keys have other uses in a player's menus.
            except HighlightdError as error:
                logger.warning("%s: %s", action, error)
            except Exception:
                logger.exception("%s failed", action)  # A malformed response must not end this thread.
