"""Perform playback actions for the command line, the remote controls, the add-ons and the web page."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from highlightd.errors import HighlightdError
from highlightd.playback import actions
from highlightd.playback.actions import LEAD_IN_STEP_S, THRESHOLD_STEP, ActionResult
from highlightd.playback.backends.base import PlaybackBackend
from highlightd.playback.context import PlaybackContext
from highlightd.playback.digest import DigestEndReason, announce_digest_end, begin_digest, continue_digest
from highlightd.playback.errors import ActionRejectedError, PlayerUnavailableError, describe_error
from highlightd.playback.player_directory import PlayerDirectory, PlayerDiscovery, PlayerSummary
from highlightd.playback.player_state import CriteriaChanges
from highlightd.playback.players.base import Player, PlayerEndpoint, PlayerStatus
from highlightd.playback.players.registry import build_player_sources
from highlightd.playback.recording_lookup import check_playable, find_open_recording
from highlightd.playback.settings import Action, PlaybackSettings
from highlightd.selection import SelectionCriteria, SelectionOverrides
from highlightd.viewer_schema import DigestState

DIGEST_POLL_INTERVAL_S = 0.4

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _DigestRun:
    digest: DigestState
    announces_end: bool
    end_reason: DigestEndReason | None = None


class PlaybackController:
    """Controls the players in `settings`, or else `endpoints`. Thread-safe; a slow player delays no other.

    A `player_name` of None means the player that is playing, or else one that is paused. `overrides` apply to
    this controller only, and are not stored. With `is_polled`, a digest has no thread, and the caller must
    call `advance_digest` every `DIGEST_POLL_INTERVAL_S`.
    """

    def __init__(
        self,
        backend: PlaybackBackend,
        settings: PlaybackSettings,
        overrides: SelectionOverrides | None = None,
        *,
        endpoints: Iterable[PlayerEndpoint] | None = None,
        is_polled: bool = False,
    ) -> None:
        self._backend, self._default_criteria, self._is_polled = backend, settings.criteria, is_polled
        self._overrides: SelectionOverrides = overrides or {}
        self._directory = PlayerDirectory(
            build_player_sources(settings, endpoints), self._has_known_recording
        )
        self._locks: dict[str, threading.RLock] = {}
        self._digest_threads: dict[str, tuple[threading.Thread, _DigestRun]] = {}
        self._stop_requested = threading.Event()

    def add_discovery(self, list_endpoints: PlayerDiscovery) -> None:
        """Also control the players that `list_endpoints` returns. It is called for every action."""
        self._directory.discoveries.append(list_endpoints)

    def list_players(self) -> list[PlayerSummary]:
        """Query the state of every player."""
        return self._directory.list_players()

    def perform_action(self, action: Action, player_name: str | None = None) -> ActionResult:
        """Perform `action`, and show the result's notice on the player's screen."""
        endpoint = self._directory.find_endpoint(player_name)
        with self._connect(endpoint, show_errors=True) as player:
            result = self._dispatch_action(action, endpoint, player)
            player.show_notice(result.notice)
            return result

    def jump_to_marker(
        self, recording_id: int, marker_id: int, player_name: str | None = None
    ) -> ActionResult:
        """Seek to a marker of the recording that is playing, with the lead-in if it is a highlight."""
        with self.open_context(player_name) as context:
            if context.recording.id == recording_id:
                for marker in context.select_highlights() + context.candidates:
                    if marker.id == marker_id:
                        return ActionResult("Highlight", context.jump_to(marker.start, marker.id))
            raise ActionRejectedError(
                "That highlight is not in the recording that is playing",
                f"marker {marker_id} of recording {recording_id} is not in the recording that is playing",
            )

    def open_recording(self, recording_path: Path, player_name: str | None = None) -> None:
        """Play a recording. If it is missing or unreadable, raise an error and leave the player as it is."""
        check_playable(self._backend.marker_source, recording_path)
        endpoint = self._directory.find_endpoint(player_name, allow_idle=True)
        with self._connect(endpoint) as player:
            self._backend.state_store.update_state(
                endpoint.state_key, jump=None, digest=None, digest_end=None
            )
            player.open_recording(recording_path, endpoint.paths)

    def set_paused(self, is_paused: bool, player_name: str | None = None) -> None:
        """Pause or resume, whether or not the recording has markers."""
        with self._connect(self._directory.find_endpoint(player_name)) as player:
            player.get_status()  # Raises PlayerIdleError if there is nothing to pause.
            player.set_paused(is_paused)

    def load_criteria(self, player_name: str | None = None) -> SelectionCriteria:
        """Return the criteria of a player, which may be idle, or the configured ones if none can be chosen."""
        try:
            endpoint = self._directory.find_endpoint(player_name, allow_idle=True)
        except PlayerUnavailableError, ActionRejectedError:
            return self._default_criteria
        return self._backend.state_store.load_state(endpoint.state_key).resolve_criteria(
            self._default_criteria
        )

    def update_criteria(self, player_name: str | None = None, **changes: Unpack[CriteriaChanges]) -> None:
        """Store `changes` for one player, which may be idle."""
        endpoint = self._directory.find_endpoint(player_name, allow_idle=True)
        self._backend.state_store.update_state(endpoint.state_key, **changes)

    def start_digest(
        self,
        overrides: SelectionOverrides,
        marker_ids: list[int] | None = None,
        *,
        announces_end: bool = True,
    ) -> bool:
        """Start a digest of the whole recording, or of `marker_ids`. Return False if it has nothing to play."""
        with self.open_context() as context:
            digest = DigestState(context.recording.id, time.time(), 0.0, overrides.copy(), marker_ids)
            self._start_digest_run(context, _DigestRun(digest, announces_end))
            return context.digest is not None

    def advance_digest(self, player_name: str | None = None) -> bool:
        """Run one iteration of the player's digest. Return False if it has none, or if it has now ended."""
        with self.open_context(player_name) as context:
            if context.digest is None:
                return False
            if end_reason := continue_digest(context, context.digest):
                announce_digest_end(context, end_reason)
            return end_reason is None

    def wait_for_digest(self) -> DigestEndReason | None:
        """Block until the digests that this controller started have ended. Return None if one was interrupted."""
        end_reason = None
        for thread, run in [*self._digest_threads.values()]:
            thread.join()
            end_reason = run.end_reason
        return end_reason

    def stop(self) -> None:
        """Stop the digest threads, waiting at most `DIGEST_POLL_INTERVAL_S` for each."""
        self._stop_requested.set()
        for thread, _ in [*self._digest_threads.values()]:
            thread.join(DIGEST_POLL_INTERVAL_S)

    @contextmanager
    def open_context(
        self, player_name: str | None = None, *, show_errors: bool = False
    ) -> Iterator[PlaybackContext]:
        """Connect to a player and yield its context, holding that player's lock.

        With `show_errors`, the notice of an error is also shown on the player's screen.
        """
        endpoint = self._directory.find_endpoint(player_name)
        with self._connect(endpoint, show_errors=show_errors) as player:
            yield self._create_context(endpoint, player)

    @contextmanager
    def _connect(self, endpoint: PlayerEndpoint, *, show_errors: bool = False) -> Iterator[Player]:
        with self._get_lock(endpoint), closing(endpoint.connect()) as player:
            try:
                yield player
            except HighlightdError as error:
                # An idle player shows nothing, because the same keys have other uses in its menus.
                if show_errors and not isinstance(error, PlayerUnavailableError):
                    with suppress(HighlightdError):  # The original error is raised below.
                        player.show_notice(describe_error(error).notice)
                raise

    def _get_lock(self, endpoint: PlayerEndpoint) -> threading.RLock:
        return self._locks.setdefault(endpoint.state_key, threading.RLock())

    def _create_context(self, endpoint: PlayerEndpoint, player: Player) -> PlaybackContext:
        return PlaybackContext(self._backend, endpoint, player, self._default_criteria, self._overrides)

    def _has_known_recording(self, endpoint: PlayerEndpoint, status: PlayerStatus) -> bool:
        try:
            return find_open_recording(self._backend, endpoint, status)[0].recording.state != "skipped"
        except ActionRejectedError:
            return False

    def _dispatch_action(self, action: Action, endpoint: PlayerEndpoint, player: Player) -> ActionResult:
        if action == "play-pause":
            was_paused = player.get_status().is_paused
            player.set_paused(not was_paused)
            return ActionResult("Playing" if was_paused else "Paused")
        context = self._create_context(endpoint, player)
        match action:
            case "next" | "previous":
                return actions.skip_to_highlight(context, action)
            case "back":
                return actions.undo_skip(context)
            case "digest":
                return self._toggle_digest(context)
            case "more" | "fewer":
                return actions.step_threshold(
                    context, THRESHOLD_STEP if action == "fewer" else -THRESHOLD_STEP
                )
            case "earlier" | "later":
                return actions.step_lead_in(
                    context, LEAD_IN_STEP_S if action == "earlier" else -LEAD_IN_STEP_S
                )
            case "every-point":
                return actions.toggle_every_point(context)
            case "mark":
                return actions.mark_position(context)
            case "reject":
                return actions.reject_watched_highlight(context)
            case "undo-correction":
                return actions.undo_correction(context)

    def _toggle_digest(self, context: PlaybackContext) -> ActionResult:
        if context.digest:
            context.update_state(digest=None)
            return ActionResult("Digest off")
        digest = DigestState(context.recording.id, time.time(), context.position_s, {})
        return self._start_digest_run(context, _DigestRun(digest, announces_end=True))

    def _start_digest_run(self, context: PlaybackContext, run: _DigestRun) -> ActionResult:
        result = begin_digest(context, run.digest)
        if context.digest and not self._is_polled:
            thread = threading.Thread(
                target=self._run_digest, args=(context.endpoint, run), name="digest", daemon=True
            )
            thread.start()
            self._digest_threads[context.endpoint.state_key] = thread, run
        return result

    def _run_digest(self, endpoint: PlayerEndpoint, run: _DigestRun) -> None:
        try:
            with closing(endpoint.connect()) as player:
                while not (run.end_reason or self._stop_requested.wait(DIGEST_POLL_INTERVAL_S)):
                    with self._get_lock(endpoint):
                        context = self._create_context(endpoint, player)
                        if context.digest != run.digest:
                            break
                        run.end_reason = continue_digest(context, run.digest)
                        if run.end_reason and run.announces_end:
                            announce_digest_end(context, run.end_reason)
        except PlayerUnavailableError as error:
            logger.info("the digest stopped: %s", error)  # Normal when the viewer stops playback.
        except (HighlightdError, OSError) as error:
            logger.warning("the digest stopped: %s", error)
        # If this fails, the digest expires through its heartbeat timeout.
        with suppress(HighlightdError), self._get_lock(endpoint):
            if self._backend.state_store.load_state(endpoint.state_key).digest == run.digest:
                self._backend.state_store.update_state(endpoint.state_key, digest=None)
