"""The schema and loader of the configuration file. docs/configuration.md is generated from the docstrings."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from highlightd import paths
from highlightd.config_file import lowercase_fields, read_config_file
from highlightd.constraints import (
    NonEmptyString,
    PaddingSeconds,
    Port,
    PositiveCount,
    ProgrammeNumber,
    Share,
    TimeoutSeconds,
)
from highlightd.custom_sports import SportConfig, SportName, build_custom_sport, list_sport_names
from highlightd.integrations import (
    AlertSettings,
    ExportSettings,
    HttpSettings,
    PlaybackSettings,
    RemoteSettings,
)
from highlightd.once_logger import OnceLogger
from highlightd.service.metadata.sport_classifier import SKIP_SPORT
from highlightd.settings import METHODS, SPORTS, AnalysisSettings

CURVE_KEY_PATTERN = r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}\Z"

_once_logger = OnceLogger("unknown sports")


def validate_choice(name: str, value: str | None, choices: list[str]) -> None:
    """Raise ValueError unless `value` is None or one of `choices`."""
    if value is not None and value not in choices:
        raise ValueError(f"{name} {value!r} is not one of {', '.join(choices)}")


class SportRule(Struct, frozen=True, forbid_unknown_fields=True):
    """Rules override the programme guide's sport and the choice of audio. The first rule that matches applies."""

    match: NonEmptyString
    """A shell pattern such as `Match of the Day*`, matched against the title, the channel and the path."""
    sport: str | None = None
    """[A sport](detection.md#sports), or `skip` to leave the recording unanalysed. If unset, it is inferred."""
    programme: ProgrammeNumber | None = None
    """The service id of the programme to analyse. If unset, the best one that carries sound."""
    audio_track: PositiveCount | None = None
    """The audio track to analyse, from 1. If unset, the best one that carries sound."""

    def __post_init__(self) -> None:
        lowercase_fields(self, "sport")
        if not (self.sport or self.programme or self.audio_track):
            raise ValueError(f"the rule for {self.match!r} sets none of sport, programme and audio_track")


class AnalysisConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """How recordings are analysed. Changing any key except `models` reanalyses the affected recordings."""

    sport: str | None = None
    """The sport of every recording that no announcement, rule or non-sport genre applies to.
    If unset, it is inferred from the genre, title and path."""
    method: str = AnalysisSettings().method
    """The detection method: `fused`, `rui` or `xiong`."""
    before_s: PaddingSeconds | None = None
    """Seconds from a marker's start to its reaction. If unset, a marker starts at the play."""
    after_s: PaddingSeconds | None = None
    """Seconds from a reaction's onset to its marker's end. If unset, a marker ends with the reaction."""
    share: Share = AnalysisSettings().share
    """For the `xiong` method: the fraction of the longest reaction at which a reaction is a highlight."""
    models: NonEmptyString | None = None
    """A directory of models written by `highlightd train`. If unset, the bundled models are used."""

    def __post_init__(self) -> None:
        lowercase_fields(self, "sport", "method")
        validate_choice("method", self.method, [*METHODS])


class LimitsConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """Concurrency and timeouts."""

    live: Annotated[int, Meta(ge=1, le=64)] = 8
    """The maximum number of live recordings analysed concurrently."""
    feeds: Annotated[int, Meta(ge=0, le=64)] = 8
    """The maximum number of [feeds](feed.md) that are open concurrently, in addition to `live`."""
    idle_s: TimeoutSeconds = 15.0
    """Seconds without growth after which a recording is considered ended."""
    stall_s: TimeoutSeconds = 600.0
    """Replaces `idle_s` while the writer holds the file open, or a start was announced but no end."""
    forget_s: TimeoutSeconds = 15.0
    """Seconds after which a missing file is considered deleted."""
    poll_s: TimeoutSeconds = 2.0
    """The minimum seconds between polls for changes that inotify misses, such as writes over NFS."""
    hang_s: TimeoutSeconds = 20.0
    """Seconds after which a blocked read fails its recording, or a worker without progress is restarted."""


class NetworkConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """TCP endpoints, in addition to the local sockets."""

    address: str | None = None
    """The IP address to listen on. Any but a loopback address requires `secret_key_file` and `allowed_keys`.
    If unset, TCP is disabled."""
    request_port: Port = 5710
    """The port of the request socket."""
    event_port: Port = 5711
    """The port of the event socket."""
    feed_port: Port | None = None
    """The port of the [feed socket](feed.md), such as 5712. If unset, feeds are local only."""
    secret_key_file: str | None = None
    """A file, not world-readable, that holds the daemon's secret CURVE key in Z85. If unset, TCP connections
    are neither authenticated nor encrypted."""
    allowed_keys: tuple[str, ...] = ()
    """The public CURVE keys, in Z85, of the clients that may connect."""

    def __post_init__(self) -> None:
        for key in self.allowed_keys:
            if not re.match(CURVE_KEY_PATTERN, key):
                raise ValueError(f"{key!r} in allowed_keys is not a CURVE key of 40 Z85 characters")
        if bool(self.secret_key_file) != bool(self.allowed_keys):
            raise ValueError("secret_key_file and allowed_keys must be set together")
        if self.request_port == self.event_port:
            raise ValueError(f"request_port and event_port must differ, but both are {self.event_port}")
        if self.feed_port in (self.request_port, self.event_port):
            raise ValueError(f"feed_port {self.feed_port} must differ from request_port and event_port")
        if self.address is None:
            return
        if not ipaddress.ip_address(self.address).is_loopback and not self.allowed_keys:
            raise ValueError(
                f"{self.address} is not a loopback address, so set secret_key_file and allowed_keys"
            )


class DaemonConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """What the daemon analyses, and where it keeps its files."""

    watch: list[NonEmptyString] = []
    """The directories that the DVR records into. Their subdirectories are watched too."""
    capture: NonEmptyString | None = None
    """A sound device to analyse, such as `hw:1,0`, for a receiver that outputs audio but writes no file.
    If unset, nothing is captured."""
    state_dir: NonEmptyString | None = None
    """The directory of the store. If unset: `/var/lib/highlightd` for the system service, and
    `$XDG_STATE_HOME/highlightd` for a user."""
    runtime_dir: NonEmptyString | None = None
    """The directory of the sockets. If unset: `/run/highlightd` for the system service, and
    `$XDG_RUNTIME_DIR/highlightd` for a user."""
    analysis: AnalysisConfig = AnalysisConfig()
    """How recordings are analysed."""
    rules: list[SportRule] = []
    """Rules that assign a sport to recordings."""
    sports: dict[SportName, SportConfig] = {}
    """Added and changed sports."""
    limits: LimitsConfig = LimitsConfig()
    """Concurrency and timeouts."""
    network: NetworkConfig = NetworkConfig()
    """TCP endpoints."""
    http: HttpSettings | None = None
    """The HTTP interface and the phone page."""
    playback: PlaybackSettings = msgspec.field(default_factory=PlaybackSettings)
    """The players to control, and the default selection criteria."""
    remote: RemoteSettings = msgspec.field(default_factory=RemoteSettings)
    """Remote controls and their key map."""
    export: ExportSettings = msgspec.field(default_factory=ExportSettings)
    """Sidecar files that are written automatically."""
    alerts: AlertSettings = msgspec.field(default_factory=AlertSettings)
    """A webhook for the highlights of live recordings."""

    def __post_init__(self) -> None:
        lowercase_fields(self, "sports")
        self.remote.validate_player_names(self.playback)
        sport_names = list_sport_names(self.sports)
        validate_choice("sport", self.analysis.sport, sport_names)
        for rule in self.rules:
            validate_choice("sport", rule.sport, [*sport_names, SKIP_SPORT])

    def build_settings(self, sport: str, rule: SportRule | None = None) -> AnalysisSettings:
        """Return the settings for a recording of `sport`. `rule` is the one that matches it, if any."""
        analysis, custom_sport = self.analysis, build_custom_sport(sport, self.sports)
        if not custom_sport and sport not in (*SPORTS, SKIP_SPORT):
            # A stored announcement can outlive the table that defined its sport.
            _once_logger.log_warning(sport, "sport %r is not configured; analysing it as generic", sport)
            sport = "generic"
        return AnalysisSettings(
            sport,
            analysis.method,
            analysis.before_s,
            analysis.after_s,
            analysis.share,
            custom_sport,
            rule.programme if rule else None,
            rule.audio_track if rule else None,
        )

    @property
    def state_path(self) -> Path:
        """The absolute path of `state_dir` or its default."""
        return Path(self.state_dir or paths.get_default_state_dir()).absolute()

    @property
    def runtime_path(self) -> Path:
        """The absolute path of `runtime_dir` or its default."""
        return Path(self.runtime_dir or paths.get_default_runtime_dir()).absolute()


def load_config(path: Path) -> DaemonConfig:
    """Read and validate a TOML file. Relative paths in it are resolved against its directory."""
    return _resolve_paths(read_config_file(path, DaemonConfig), path.absolute().parent)


def _resolve_paths(config: DaemonConfig, base_directory: Path) -> DaemonConfig:
    def resolve_path(path: str | None) -> Any:
        return path and str(base_directory / os.path.expanduser(path))

    return replace(
        config,
        watch=[resolve_path(directory) for directory in config.watch],
        state_dir=resolve_path(config.state_dir),
        runtime_dir=resolve_path(config.runtime_dir),
        analysis=replace(config.analysis, models=resolve_path(config.analysis.models)),
        http=config.http and replace(config.http, token_file=resolve_path(config.http.token_file)),
        network=replace(config.network, secret_key_file=resolve_path(config.network.secret_key_file)),
        playback=config.playback.resolve_paths(resolve_path),
        remote=config.remote.resolve_paths(resolve_path),
    )
