"""Find players by name, query their states, and choose the one that an action applies to."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from highlightd.playback.errors import (
    ActionRejectedError,
    NoPlayerError,
    PlayerIdleError,
    PlayerUnavailableError,
    UnknownPlayerError,
)
from highlightd.playback.players.base import PlayerEndpoint, PlayerGroup, PlayerKind, PlayerStatus
from highlightd.playback.players.registry import NO_PLAYER_MESSAGE
from highlightd.playback.settings import DEVICE_SEPARATOR

SLOW_PLAYER_TIMEOUT_S = 0.25
"""Once one player is known to be playing, the others have this long to respond."""

type PlayerActivity = Literal["playing", "paused", "idle", "unreachable"]
type PlayerSource = PlayerEndpoint | PlayerGroup
type PlayerDiscovery = Callable[[], Iterable[PlayerEndpoint]]
type RecordingPredicate = Callable[[PlayerEndpoint, PlayerStatus], bool]


@dataclass(frozen=True, slots=True)
class PlayerSummary:
    """A player and what it is doing."""

    name: str
    kind: PlayerKind
    state: PlayerActivity


@dataclass(frozen=True, slots=True)
class _Probe:
    source: PlayerSource
    state: PlayerActivity
    endpoint: PlayerEndpoint | None = None
    """None for a group that is unreachable or empty."""
    status: PlayerStatus | None = None
    error: Exception | None = None


class PlayerDirectory:
    """The players of one controller, in order of preference. Thread-safe.

    `has_known_recording` tells whether a player is playing a recording that has markers.
    """

    def __init__(self, sources: Mapping[str, PlayerSource], has_known_recording: RecordingPredicate) -> None:
        self._configured_sources, self._has_known_recording = sources, has_known_recording
        self.discoveries: list[PlayerDiscovery] = []
        """Each returns the players that are connected at present, which follow the configured ones."""
        self._unreachable_names: set[str] = set()

    def list_players(self) -> list[PlayerSummary]:
        """Query every player."""
        return [
            PlayerSummary((probe.endpoint or probe.source).name, probe.source.kind, probe.state)
            for probe in self._probe_sources([*self._collect_sources().values()], is_complete=True)
        ]

    def find_endpoint(self, player_name: str | None, *, allow_idle: bool = False) -> PlayerEndpoint:
        """Return the named player, or else the one that is playing, paused or, with `allow_idle`, idle.

        A player that is the only candidate is returned without a query, so it may be in any state.
        """
        sources = self._select_sources(player_name)
        if len(sources) == 1 and isinstance(sources[0], PlayerEndpoint):
            return sources[0]
        probes = self._probe_sources(sources, is_complete=False)
        for state in ("playing", "paused", "idle") if allow_idle else ("playing", "paused"):
            if endpoint := self._choose_endpoint([probe for probe in probes if probe.state == state]):
                return endpoint
        errors = [probe.error for probe in probes if probe.error]
        if len(errors) == 1:
            raise errors[0]
        is_any_idle = any(probe.state == "idle" for probe in probes)
        raise (PlayerIdleError if is_any_idle else PlayerUnavailableError)("; ".join(map(str, errors)))

    def _collect_sources(self) -> dict[str, PlayerSource]:
        """A discovered player is omitted if it is also configured, and numbered if its name is in use."""
        sources = dict(self._configured_sources)
        configured_keys = {each.state_key for each in sources.values() if isinstance(each, PlayerEndpoint)}
        for endpoint in (endpoint for list_endpoints in self.discoveries for endpoint in list_endpoints()):
            if endpoint.state_key not in configured_keys:
                name, numbers = endpoint.name, count(2)
                while name in sources:
                    name = f"{endpoint.name} ({next(numbers)})"
                sources[name] = replace(endpoint, name=name)
        return sources

    def _select_sources(self, player_name: str | None) -> list[PlayerSource]:
        sources = self._collect_sources()
        if player_name is None:
            if not sources:
                raise NoPlayerError(NO_PLAYER_MESSAGE)
            return [*sources.values()]
        if source := sources.get(player_name):
            return [source]
        group = sources.get(player_name.partition(DEVICE_SEPARATOR)[0])
        endpoints = group.list_endpoints() if isinstance(group, PlayerGroup) else []
        for endpoint in endpoints:
            if endpoint.name.casefold() == player_name.casefold():
                return [endpoint]
        names = [*sources, *(endpoint.name for endpoint in endpoints)]
        raise UnknownPlayerError(f"unknown player {player_name!r}; expected one of {names}")

    def _choose_endpoint(self, probes: list[_Probe]) -> PlayerEndpoint | None:
        probes = [probe for probe in probes if probe.endpoint]
        if len(probes) > 1:
            probes = [
                probe
                for probe in probes
                if probe.endpoint and probe.status and self._has_known_recording(probe.endpoint, probe.status)
            ] or probes
        # The members of a group have no order of preference, and a guess would control another person's screen.
        names = [
            probe.endpoint.name for probe in probes if probe.endpoint and probe.source is probes[0].source
        ]
        if len(names) > 1:
            raise ActionRejectedError(
                "Choose a player first", f"{names} are all {probes[0].state}; expected a player's name"
            )
        return probes[0].endpoint if probes else None

    def _probe_sources(self, sources: list[PlayerSource], *, is_complete: bool) -> list[_Probe]:
        """Query concurrently. Unless `is_complete`, an unresponsive player does not delay one that is playing."""
        completed: queue.SimpleQueue[tuple[str, list[_Probe]]] = queue.SimpleQueue()
        for source in sources:
            threading.Thread(
                target=lambda source=source: completed.put((source.name, self._probe_source(source))),
                name="probe",
                daemon=True,
            ).start()
        results: dict[str, list[_Probe]] = {}
        deadline = None
        while pending_names := {source.name for source in sources} - results.keys():
            if deadline and pending_names <= self._unreachable_names:
                break
            try:
                name, probes = completed.get(timeout=deadline and max(0.0, deadline - time.monotonic()))
            except queue.Empty:
                break
            results[name] = probes
            if not (is_complete or deadline) and any(probe.state == "playing" for probe in probes):
                deadline = time.monotonic() + SLOW_PLAYER_TIMEOUT_S
        return [probe for source in sources for probe in results.get(source.name, [])]

    def _probe_source(self, source: PlayerSource) -> list[_Probe]:
        try:
            endpoints = source.list_endpoints() if isinstance(source, PlayerGroup) else [source]
            probes = [_probe_endpoint(source, endpoint) for endpoint in endpoints]
        except Exception as error:  # Reported through the probe, so that one player cannot affect the others.
            probes = [_Probe(source, _classify_error(error), error=error)]
        if all(probe.state == "unreachable" for probe in probes):
            self._unreachable_names.add(source.name)
        else:
            self._unreachable_names.discard(source.name)
        return probes


def _probe_endpoint(source: PlayerSource, endpoint: PlayerEndpoint) -> _Probe:
    try:
        with closing(endpoint.connect()) as player:
            status = player.get_status()
    except ActionRejectedError:  # The player is playing an item that cannot be identified.
        return _Probe(source, "playing", endpoint)
    except PlayerUnavailableError as error:
        return _Probe(source, _classify_error(error), endpoint, error=error)
    return _Probe(source, "paused" if status.is_paused else "playing", endpoint, status)


def _classify_error(error: Exception) -> PlayerActivity:
    return "idle" if isinstance(error, PlayerIdleError) else "unreachable"
