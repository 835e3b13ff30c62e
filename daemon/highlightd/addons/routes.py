"""The HTTP routes that the add-ons call."""

from functools import partial

from highlightd.addons.kodi.handler import handle_kodi_request
from highlightd.addons.kodi.messages import KodiCommand, KodiPoll, KodiRequest, KodiResponse
from highlightd.addons.kodi.relay import KodiRelay
from highlightd.client import Client
from highlightd.http_routes import Route
from highlightd.playback.backends.daemon import create_daemon_backend
from highlightd.playback.settings import PlaybackSettings


def build_routes(client: Client, settings: PlaybackSettings, relay: KodiRelay) -> list[Route]:
    """Return the routes, which send their requests through `client`."""
    handler = partial(handle_kodi_request, create_daemon_backend(client), settings)
    summary = "Report the status of a Kodi and an action, and get the seek and the notice to apply"
    poll_summary = "Report the status of a Kodi, and wait for a command from the phone page"
    return [
        Route("kodi", summary, KodiRequest, KodiResponse, handler),
        Route("kodi/poll", poll_summary, KodiPoll, KodiCommand, relay.handle_poll),
    ]
