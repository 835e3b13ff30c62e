"""Assemble and start the HTTP interface, for both the daemon and `highlightd ui`."""

from functools import partial
from pathlib import Path

from highlightd.addons.kodi.package import build_addon_zip
from highlightd.addons.kodi.relay import KodiRelay
from highlightd.addons.mpv.registration import get_registration_directory, list_registered_endpoints
from highlightd.addons.routes import build_routes as build_addon_routes
from highlightd.client import Client
from highlightd.playback.controller import PlaybackController
from highlightd.playback.settings import PlaybackSettings
from highlightd.web.application import HttpApplication
from highlightd.web.event_stream import EventStreams
from highlightd.web.link import build_link
from highlightd.web.protocol_routes import build_protocol_routes
from highlightd.web.remote_routes import build_remote_routes
from highlightd.web.server import HttpServer
from highlightd.web.settings import HttpSettings
from highlightd.web.token import load_or_create_token

KODI_ADDON_PATH = "/service.highlightd.zip"


def start_http_server(
    settings: HttpSettings,
    playback: PlaybackSettings,
    controller: PlaybackController,
    *,
    runtime_dir: Path | None,
    state_dir: Path,
    discovers_players: bool = True,
) -> tuple[HttpServer, str]:
    """Return the running server, and the link that opens its page.

    With `discovers_players`, `controller` also controls the players that run the add-on or the script.
    """
    relay = KodiRelay(playback)
    if discovers_players:
        controller.add_discovery(relay.list_endpoints)
        controller.add_discovery(
            partial(list_registered_endpoints, get_registration_directory(runtime_dir), playback)
        )
    token_path = settings.get_token_path(state_dir)
    token = load_or_create_token(token_path) if token_path else None
    # The daemon limits the rate of each connection, so separate clients keep bulk requests from delaying keys.
    routes = [
        *build_protocol_routes(Client(runtime_dir)),
        *build_remote_routes(Client(runtime_dir), controller),
        *build_addon_routes(Client(runtime_dir), playback, relay),
    ]
    streams = EventStreams(Client(runtime_dir))
    application = HttpApplication(routes, streams, {KODI_ADDON_PATH: build_addon_zip}, token)
    server = HttpServer(application, settings.address, settings.port)
    return server, build_link(settings.address, server.port, token)
