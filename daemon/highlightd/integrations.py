"""The service's only interface to HTTP, players, remote controls, exports and alerts: settings, start-up and checks."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from highlightd.alerts.settings import AlertSettings
from highlightd.client import Client
from highlightd.exports.settings import ExportSettings
from highlightd.playback.settings import PlaybackSettings, RemoteSettings
from highlightd.protocol import NamedPlayer, PlaybackSettingsResult
from highlightd.web.link import remove_link, write_link
from highlightd.web.settings import HttpSettings

__all__ = [
    "AlertSettings",
    "ExportSettings",
    "HttpSettings",
    "PlaybackSettings",
    "RemoteSettings",
    "RunningIntegrations",
    "build_playback_settings_result",
    "find_http_problems",
    "find_integration_problems",
    "start_integrations",
]


class RunningIntegrations:
    """A handle that stops the threads started by `start_integrations`."""

    def __init__(
        self, stop_callbacks: Iterable[Callable[[], None]], list_problems: Callable[[], list[str]] = list
    ) -> None:
        self.list_problems = list_problems
        """Returns the current error messages, for the daemon's status."""
        self._stop_callbacks = list(stop_callbacks)

    def stop(self) -> None:
        for stop_callback in self._stop_callbacks:
            stop_callback()


def start_integrations(
    playback: PlaybackSettings,
    remote: RemoteSettings,
    export: ExportSettings,
    *,
    alerts: AlertSettings,
    http: HttpSettings | None,
    runtime_dir: Path,
    state_dir: Path,
) -> RunningIntegrations:
    """Start HTTP, remote controls, exports and alerts in threads. Each is imported only if configured."""
    stop_callbacks = []
    remove_link(runtime_dir)  # An earlier run may have had another [http] table.
    if http or remote.has_inputs:
        from highlightd.playback.backends.daemon import create_daemon_backend
        from highlightd.playback.controller import PlaybackController

        controller = PlaybackController(create_daemon_backend(Client(runtime_dir)), playback)
        if http:
            from highlightd.web.service import start_http_server

            server, link = start_http_server(
                http, playback, controller, runtime_dir=runtime_dir, state_dir=state_dir
            )
            write_link(runtime_dir, link)
            stop_callbacks.append(server.stop)
        if remote.has_inputs:
            from highlightd.playback.remote.listener import RemoteListener

            stop_callbacks.append(RemoteListener(remote, controller.perform_action).stop)
        stop_callbacks.append(controller.stop)
    if export.formats:
        from highlightd.exports.auto_export import AutoExporter

        stop_callbacks.append(AutoExporter(export, runtime_dir, state_dir).stop)
    if alerts.webhook:
        from highlightd.alerts.webhook import WebhookAlerter

        alerter = WebhookAlerter(alerts, runtime_dir, state_dir)
        return RunningIntegrations([*stop_callbacks, alerter.stop], lambda: alerter.problems)
    return RunningIntegrations(stop_callbacks)


def build_playback_settings_result(playback: PlaybackSettings) -> PlaybackSettingsResult:
    """Convert the [playback] table to the result of a `playback_settings` request."""
    return PlaybackSettingsResult(
        mpv=Path(playback.mpv) if playback.mpv else None,
        kodi=playback.kodi,
        paths={player_path: Path(daemon_path) for player_path, daemon_path in playback.paths.items()},
        criteria=playback.criteria,
        players=msgspec.convert(
            msgspec.to_builtins(playback.players), dict[str, NamedPlayer], dec_hook=lambda _, path: Path(path)
        ),
    )


def find_http_problems(http: HttpSettings, *, runtime_dir: Path, state_dir: Path) -> list[str]:
    """Return one message for a port or a token file that cannot be used."""
    from highlightd.web import checks

    return list(checks.find_http_problems(http, runtime_dir=runtime_dir, state_dir=state_dir))


def find_integration_problems(
    playback: PlaybackSettings, remote: RemoteSettings, export: ExportSettings, *, watch_dirs: Iterable[Path]
) -> list[str]:
    """Return one message for each player, input device or export directory that cannot be used."""
    from highlightd.playback.checks import find_playback_problems

    problems = find_playback_problems(playback, remote)
    if export.formats:
        problems += filter(None, map(_find_sidecar_problem, watch_dirs))
    return problems


def _find_sidecar_problem(watch_dir: Path) -> str | None:
    for directory, _, file_names in os.walk(watch_dir):
        if (file_names or directory == str(watch_dir)) and not os.access(directory, os.W_OK | os.X_OK):
            return f"[export] is enabled, but this user cannot write sidecars in {directory!r}"
    return None
