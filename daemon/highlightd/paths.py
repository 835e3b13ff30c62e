"""Default directories, following XDG and systemd, and discovery of a running daemon's sockets."""

import os
import socket
from pathlib import Path

from highlightd.errors import HighlightdError

SYSTEM_RUNTIME_DIR = Path("/run/highlightd")
SYSTEM_STATE_DIR = Path("/var/lib/highlightd")
SYSTEM_CONFIG_PATH = Path("/etc/highlightd/highlightd.toml")
REQUEST_SOCKET_NAME = "requests.sock"
EVENT_SOCKET_NAME = "events.sock"
FEED_SOCKET_NAME = "feed.sock"
MAX_SOCKET_PATH_BYTES = 107

# Descriptors of runtime directories by (device, inode). Never closed: ZeroMQ may reconnect at any time.
_directory_descriptors: dict[tuple[int, int], int] = {}


class DaemonUnreachableError(HighlightdError):
    """No daemon is running, access to its socket is denied, or a request timed out."""


def _get_environment_path(variable_name: str) -> Path | None:
    # systemd may list several directories, and XDG requires that a relative path be ignored.
    first_path = os.environ.get(variable_name, "").split(":")[0]
    return Path(first_path) if os.path.isabs(first_path) else None


def _get_user_state_dir() -> Path:
    return (_get_environment_path("XDG_STATE_HOME") or Path("~/.local/state").expanduser()) / "highlightd"


def _list_user_runtime_dirs() -> list[Path]:
    session_dir = _get_environment_path("XDG_RUNTIME_DIR")
    return ([session_dir / "highlightd"] if session_dir else []) + [_get_user_state_dir() / "run"]


def get_default_state_dir() -> Path:
    """Return the directory of the store and the export ledger, unless `state_dir` is configured."""
    return _get_environment_path("STATE_DIRECTORY") or _get_user_state_dir()


def get_default_runtime_dir() -> Path:
    """Return the directory in which a daemon binds its sockets, unless `runtime_dir` is configured."""
    return _get_environment_path("RUNTIME_DIRECTORY") or _list_user_runtime_dirs()[0]


def get_user_config_path() -> Path:
    """Return the path of the user's configuration file, which need not exist."""
    config_dir = _get_environment_path("XDG_CONFIG_HOME") or Path("~/.config").expanduser()
    return config_dir / "highlightd" / "highlightd.toml"


def build_ipc_endpoint(runtime_dir: Path, socket_name: str) -> str:
    """Return the ZeroMQ endpoint of a socket in `runtime_dir`.

    A path that exceeds MAX_SOCKET_PATH_BYTES or is not printable is addressed through /proc/self/fd.
    In that case `runtime_dir` must exist.
    """
    path = runtime_dir.absolute() / socket_name
    if len(os.fsencode(path)) <= MAX_SOCKET_PATH_BYTES and str(path).isprintable():
        return f"ipc://{path}"
    directory_stat = os.stat(runtime_dir)
    identity = directory_stat.st_dev, directory_stat.st_ino
    if identity not in _directory_descriptors:
        _directory_descriptors[identity] = os.open(runtime_dir, os.O_PATH)
    return f"ipc:///proc/self/fd/{_directory_descriptors[identity]}/{socket_name}"


def find_daemon(runtime_dir: Path | None = None) -> Path:
    """Return the runtime directory of a running daemon, or raise DaemonUnreachableError.

    Without `runtime_dir`, try the user's directories and then the system's.
    """
    candidates = [runtime_dir] if runtime_dir else [*_list_user_runtime_dirs(), SYSTEM_RUNTIME_DIR]
    reason = f"no daemon is running in {' or '.join(map(str, candidates))}; start one with `highlightd serve`"
    for candidate in candidates:
        # ZeroMQ retries without reporting an error, whereas a plain connect() fails immediately.
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as probe:
            try:
                probe.connect(build_ipc_endpoint(candidate, REQUEST_SOCKET_NAME).removeprefix("ipc://"))
            except BlockingIOError:  # The daemon is listening, but its backlog is full.
                return candidate
            except PermissionError:
                if runtime_dir or candidate == SYSTEM_RUNTIME_DIR:
                    reason = (
                        f"not allowed to reach the daemon in {candidate}; join its group"
                        " (`sudo adduser $USER highlightd`) and log in again"
                    )
            except OSError:
                continue
            else:
                return candidate
    raise DaemonUnreachableError(reason)
