"""The checks behind `highlightd check`. They create and modify no files."""

import os
import shutil
import socket
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from highlightd import paths
from highlightd.errors import HighlightdError
from highlightd.integrations import find_http_problems, find_integration_problems
from highlightd.service.catalog.store import STORE_FILE_NAME, check_schema_version
from highlightd.service.catalog.store_recovery import MIN_FREE_BYTES
from highlightd.service.config import DaemonConfig
from highlightd.service.directories import resolve_watched_roots
from highlightd.service.discovery.directory_tree import DirectoryTree, describe_external_link
from highlightd.service.recording_files import add_sampled_crc, stat_recording
from highlightd.service.rpc.tcp import read_secret_key
from highlightd.service.worker.process import check_worker_startup

MAX_PROBLEMS_PER_ROOT = 5


def find_problems(config: DaemonConfig) -> list[str]:
    """Return a one-line message for each problem that would prevent `config` from working."""
    problems = []
    if not (config.watch or config.capture):
        problems.append("nothing to analyse: set `watch` or `capture`")
    roots = resolve_watched_roots(config.watch)
    for root in roots:
        root_problems = list(_find_watched_root_problems(root, roots))
        problems += root_problems[:MAX_PROBLEMS_PER_ROOT]
        if len(root_problems) > MAX_PROBLEMS_PER_ROOT:
            problems.append(f"and {len(root_problems) - MAX_PROBLEMS_PER_ROOT} more in {os.fsdecode(root)}")
    problems += _find_daemon_directory_problems(config.state_path, "state", paths.SYSTEM_STATE_DIR)
    problems += _find_daemon_directory_problems(config.runtime_path, "runtime", paths.SYSTEM_RUNTIME_DIR)
    problems += _run_check(lambda: _check_store_schema(config.state_path / STORE_FILE_NAME))
    problems += _run_check(lambda: check_worker_startup(config.analysis.models))
    problems += _run_check(lambda: _check_tcp_ports(config))
    problems += _run_check(lambda: read_secret_key(config.network))
    if config.http:
        problems += find_http_problems(
            config.http, runtime_dir=config.runtime_path, state_dir=config.state_path
        )
    if config.capture:
        from highlightd.sources.capture import get_capture_error

        problems += filter(None, [get_capture_error(config.capture)])
    watch_dirs = [Path(os.fsdecode(root)) for root in roots if os.path.isdir(root)]
    return problems + find_integration_problems(
        config.playback, config.remote, config.export, watch_dirs=watch_dirs
    )


def _run_check(check: Callable[[], object]) -> list[str]:
    """Return the message of the error that `check` raises, or an empty list."""
    try:
        check()
    except (HighlightdError, OSError) as error:
        return [str(error)]
    return []


def _find_watched_root_problems(root: bytes, all_roots: list[bytes]) -> Iterator[str]:
    try:
        os.scandir(root).close()
    except OSError as error:
        yield f"cannot read the watched directory {os.fsdecode(root)}: {error.strerror}"
        return
    tree = DirectoryTree(root, all_roots, on_directory=lambda _: None)
    for path, _, link_target in tree.walk(root):
        if link_target:
            yield f"{os.fsdecode(path)} {describe_external_link(link_target)}"
            continue
        try:
            add_sampled_crc(path, stat_recording(path))
        except OSError as error:
            yield f"cannot read {os.fsdecode(path)}: {error.strerror or 'not a regular file'}"
    yield from tree.problems.values()


def _find_daemon_directory_problems(directory: Path, purpose: str, systemd_directory: Path) -> Iterator[str]:
    existing_path = next(path for path in (directory, *directory.parents) if os.path.exists(path))
    if directory == systemd_directory and existing_path != directory:
        return  # systemd creates it when the unit starts.
    if not existing_path.is_dir():
        yield f"the {purpose} directory {directory} cannot be created: {existing_path} is not a directory"
    elif not os.access(existing_path, os.W_OK | os.X_OK):
        yield f"the {purpose} directory {directory} cannot be written by this user"
    elif purpose == "state" and shutil.disk_usage(existing_path).free < MIN_FREE_BYTES:
        yield f"the disk of the state directory {directory} is full"


def _check_store_schema(path: Path) -> None:
    if os.access(path, os.R_OK):
        # With immutable=1, SQLite creates no -wal or -shm file owned by this user in the daemon's directory.
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
            check_schema_version(path, connection)


def _check_tcp_ports(config: DaemonConfig) -> None:
    """Bind the TCP ports, unless the daemon of this configuration is running and holds them."""
    network = config.network
    if not network.address:
        return
    with suppress(HighlightdError):
        paths.find_daemon(config.runtime_path)
        return
    family = socket.AF_INET6 if ":" in network.address else socket.AF_INET
    for port in (network.request_port, network.event_port):
        try:
            socket.create_server((network.address, port), family=family).close()
        except OSError as error:
            raise HighlightdError(
                f"cannot listen on {network.address} port {port}: {os.strerror(error.errno or 0)}"
            ) from error
