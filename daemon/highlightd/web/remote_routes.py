"""The routes of the phone page, which control players through the playback controller."""

import inspect
import time
from collections.abc import Callable
from typing import Any

import msgspec

from highlightd.client import Client
from highlightd.http_routes import RequestBody, Route
from highlightd.playback.controller import PlaybackController
from highlightd.playback.errors import ActionRejectedError, PlaybackError, RecordingUnavailableError
from highlightd.playback.player_directory import PlayerSummary
from highlightd.playback.recording_lookup import DELETED_NOTICE
from highlightd.protocol import RequestRefusedError
from highlightd.selection import merge_spans
from highlightd.web.recording_search import search_recordings, summarize_recording
from highlightd.web.remote_messages import (
    ActionCommand,
    CommandResult,
    CriteriaCommand,
    Graph,
    GraphMarker,
    JumpCommand,
    OpenCommand,
    PauseCommand,
    PlayerCommand,
    PlayerRequest,
    RecordingPage,
    RecordingSearch,
    RemoteProblem,
    RemoteState,
)

MAX_GRAPH_POINTS = 360
EXPIRED_NOTICE = "Not done, because the box did not answer in time"


def build_remote_routes(client: Client, controller: PlaybackController) -> list[Route]:
    handlers = _RemoteHandlers(client, controller)
    return [
        _build_query_route("players", RequestBody, list[PlayerSummary], handlers.list_players),
        _build_query_route("state", PlayerRequest, RemoteState, handlers.get_state),
        _build_query_route("graph", PlayerRequest, Graph, handlers.get_graph),
        _build_query_route("recordings", RecordingSearch, RecordingPage, handlers.search_recordings),
        _build_command_route("press", ActionCommand, handlers.perform_action),
        _build_command_route("pause", PauseCommand, handlers.set_paused),
        _build_command_route("adjust", CriteriaCommand, handlers.update_criteria),
        _build_command_route("open", OpenCommand, handlers.open_recording),
        _build_command_route("go-to", JumpCommand, handlers.jump_to_marker),
    ]


def _build_query_route[T: RequestBody](
    name: str, request_type: type[T], result_type: Any, handler: Callable[[T], Any]
) -> Route:
    summary = inspect.getdoc(handler) or ""
    return Route(f"remote/{name}", summary, request_type, result_type, handler, is_read_only=True)


def _build_command_route[T: PlayerCommand](
    name: str, command_type: type[T], handler: Callable[[T], str]
) -> Route:
    """Return a route that refuses an expired command. `handler` returns the notice."""

    def run_command(command: T) -> CommandResult:
        if command.expires_at is not None and (delay_s := time.time() - command.expires_at) > 0:
            raise ActionRejectedError(
                EXPIRED_NOTICE, f"the command arrived {delay_s:.1f} s after `expires_at`"
            )
        return CommandResult(handler(command))

    return Route(
        f"remote/{name}", inspect.getdoc(command_type) or "", command_type, CommandResult, run_command
    )


class _RemoteHandlers:
    def __init__(self, client: Client, controller: PlaybackController) -> None:
        self._client, self._controller = client, controller

    def list_players(self, _: RequestBody) -> list[PlayerSummary]:
        """List the players. This waits for those that do not respond."""
        return self._controller.list_players()

    def search_recordings(self, search: RecordingSearch) -> RecordingPage:
        """Search the recordings, without spoilers."""
        return search_recordings(self._client, search)

    def get_state(self, request: PlayerRequest) -> RemoteState:
        """Describe what a player is doing, without spoilers."""
        try:
            with self._controller.open_context(request.player) as context:
                return RemoteState(
                    playing=summarize_recording(context.recording),
                    player=context.endpoint.name,
                    paused=context.status.is_paused,
                    digest_active=context.digest is not None,
                    digest_end=context.digest_end,
                    criteria=context.criteria,
                    time=time.time(),
                )
        except PlaybackError as error:
            criteria = self._controller.load_criteria(request.player)
            return RemoteState(
                criteria=criteria, problem=RemoteProblem(error.code, error.notice), time=time.time()
            )

    def get_graph(self, request: PlayerRequest) -> Graph:
        """Reveal the highlights of the recording that is playing."""
        with self._controller.open_context(request.player) as context:
            digest_highlights = context.select_digest_highlights()
            highlights = context.select_highlights()
        return Graph(
            recording_id=context.recording.id,
            duration=context.recording.duration,
            position=context.position_s,
            curve=_downsample_curve(self._client.get_curve(context.recording.id)),
            markers=[GraphMarker(marker.id, marker.start, marker.peak) for marker in highlights],
            digest_s=sum(end_s - start_s for start_s, end_s in merge_spans(digest_highlights)),
        )

    def perform_action(self, command: ActionCommand) -> str:
        return self._controller.perform_action(command.action, command.player).notice

    def set_paused(self, command: PauseCommand) -> str:
        self._controller.set_paused(command.paused, command.player)
        return ""

    def update_criteria(self, command: CriteriaCommand) -> str:
        changes: dict[str, Any] = {
            name: value
            for name, value in msgspec.structs.asdict(command).items()
            if value is not None and name not in PlayerCommand.__struct_fields__
        }
        self._controller.update_criteria(command.player, **changes)
        return ""

    def open_recording(self, command: OpenCommand) -> str:
        try:
            recording = self._client.markers(command.recording_id).recording
        except RequestRefusedError as error:
            if error.code == "not_found":
                raise RecordingUnavailableError(DELETED_NOTICE, str(error)) from error
            raise
        self._controller.open_recording(recording.path, command.player)
        return "Playing"

    def jump_to_marker(self, command: JumpCommand) -> str:
        return self._controller.jump_to_marker(command.recording_id, command.marker_id, command.player).notice


def _downsample_curve(curve: list[float]) -> list[float]:
    """Reduce to at most `MAX_GRAPH_POINTS` values by bin maximum, because a mean would hide short peaks."""
    bin_size = max(1, -(-len(curve) // MAX_GRAPH_POINTS))
    return [round(max(curve[index : index + bin_size]), 3) for index in range(0, len(curve), bin_size)]
