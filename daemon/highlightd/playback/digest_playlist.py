"""Play the digest of one or more recordings, in a running player or in an mpv that is launched for it."""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from highlightd.errors import HighlightdError
from highlightd.playback.backends.base import PlaybackBackend
from highlightd.playback.controller import DIGEST_POLL_INTERVAL_S, PlaybackController
from highlightd.playback.digest import DigestEndReason
from highlightd.playback.errors import (
    ActionRejectedError,
    PlayerIdleError,
    PlayerUnavailableError,
    RecordingUnavailableError,
)
from highlightd.playback.mpv_launcher import bind_keys, handle_keys, is_mpv_listening, launch_mpv
from highlightd.playback.players.mpv import LOAD_TIMEOUT_S, UNPLAYABLE_NOTICE, connect_mpv
from highlightd.playback.settings import Action, PlaybackSettings
from highlightd.selection import SelectionCriteria, SelectionOverrides, select_across_recordings


@dataclass(frozen=True, slots=True)
class PlaylistEntry:
    """One recording of a digest."""

    path: Path
    backend: PlaybackBackend
    marker_ids: list[int] | None
    """Its share of the digest, or None to repeat the selection during playback."""


def build_playlist(
    backends: Mapping[Path, PlaybackBackend], criteria: SelectionCriteria
) -> list[PlaylistEntry]:
    """Return an entry for each recording that contributes to the digest. Raise an error if none does."""
    results = [backend.marker_source.get_markers(path) for path, backend in backends.items()]
    highlight_lists = select_across_recordings((result.markers for result in results), criteria)
    is_single = len(backends) == 1
    entries = [
        PlaylistEntry(path, backend, None if is_single else [marker.id for marker in highlights])
        for (path, backend), highlights in zip(backends.items(), highlight_lists, strict=True)
        if highlights or (is_single and results[0].recording.live)
    ]
    if not entries:
        raise HighlightdError(
            f"there is no highlight to play in {', '.join(repr(str(path)) for path in backends)}"
        )
    return entries


def play_digest(
    entries: Sequence[PlaylistEntry],
    settings: PlaybackSettings,
    overrides: SelectionOverrides,
    mpv_options: Sequence[str],
) -> None:
    """Block until the digest ends or, if mpv had to be launched, until mpv exits. `settings` has at most one player."""
    player = next(iter(settings.collect_players().values()), None)
    if player and (not player.mpv or is_mpv_listening(player.mpv)):
        with closing(_PlaylistRunner(entries, settings, overrides)) as runner:
            runner.play_entries()
        return
    # With --keep-open, mpv does not exit at the end of a file that is growing or is followed by another.
    if len(entries) > 1 or entries[0].backend.marker_source.get_markers(entries[0].path).recording.live:
        mpv_options = ["--keep-open=yes", *mpv_options]
    with (
        launch_mpv(player.mpv if player else None, mpv_options) as socket_path,
        closing(connect_mpv(socket_path)) as mpv,
    ):
        local_settings = replace(settings, mpv=socket_path, kodi=None, players={}, paths={})
        with closing(_PlaylistRunner(entries, local_settings, overrides)) as runner:
            bind_keys(mpv)
            key_thread = threading.Thread(target=handle_keys, args=(mpv, runner.perform_action), daemon=True)
            key_thread.start()
            if runner.play_entries():
                with suppress(PlayerUnavailableError), closing(connect_mpv(socket_path)) as connection:
                    connection.run_command("quit")
            key_thread.join()


class _PlaylistRunner:
    """Each entry has its own controller, because a local analysis is a backend for one recording."""

    def __init__(
        self, entries: Sequence[PlaylistEntry], settings: PlaybackSettings, overrides: SelectionOverrides
    ) -> None:
        self._entries, self._overrides = entries, overrides
        self._controllers = [PlaybackController(entry.backend, settings) for entry in entries]
        self._index = 0

    def close(self) -> None:
        for controller in self._controllers:
            controller.stop()

    def perform_action(self, action: Action) -> None:
        self._controllers[self._index].perform_action(action)

    def play_entries(self) -> bool:
        """Return True if the digest was played to its end, and False if it was interrupted or became live."""
        for index, (entry, controller) in enumerate(zip(self._entries, self._controllers, strict=True)):
            self._index = index
            controller.open_recording(entry.path)
            _wait_until_playing(controller, entry.path)
            is_last = index == len(self._entries) - 1
            if controller.start_digest(self._overrides, entry.marker_ids, announces_end=is_last):
                if controller.wait_for_digest() is not DigestEndReason.COMPLETE:
                    return False
            elif entry.marker_ids is None:
                return not entry.backend.marker_source.get_markers(entry.path).recording.live
        return True


def _wait_until_playing(controller: PlaybackController, path: Path) -> None:
    """Kodi and Jellyfin acknowledge a request to play before they have opened the file."""
    deadline = time.monotonic() + LOAD_TIMEOUT_S
    while True:
        try:
            with controller.open_context() as context:
                if context.recording.path.resolve() == path.resolve():
                    return
                reason = f"it is playing {str(context.recording.path)!r}"
        except (PlayerIdleError, ActionRejectedError) as error:
            reason = str(error)
        if time.monotonic() > deadline:
            raise RecordingUnavailableError(
                UNPLAYABLE_NOTICE,
                f"the player did not open {str(path)!r} within {LOAD_TIMEOUT_S:g} s: {reason}",
            )
        time.sleep(DIGEST_POLL_INTERVAL_S)
