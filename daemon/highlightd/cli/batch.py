"""Run a function on many recordings, each in its own process, so that a failure or a crash stops no other."""

import math
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from highlightd.errors import HighlightdError
from highlightd.recording_paths import get_recording_path, is_vdr_directory, list_part_paths
from highlightd.service.recording_files import is_media_file

PROGRESS_INTERVAL_S = 0.2

type ProgressCallback = Callable[[float], None]
type Task[Result] = Callable[[Path, ProgressCallback], Result]


def expand_directories(paths: Iterable[Path]) -> list[Path]:
    """Replace each directory with the recordings at any depth below it, by name. Hidden names are omitted."""
    recordings: list[Path] = []
    for path in paths:
        # A directory without recordings is kept, so that it is reported as an error.
        recordings += (path.is_dir() and sorted(_find_recordings(path))) or [path]
    return list(dict.fromkeys(recordings))


def run_tasks[Result](
    task: Task[Result], paths: Sequence[Path], job_count: int, on_progress: ProgressCallback | None
) -> Iterator[Result | HighlightdError]:
    """Yield the result or the error of `task` for each of `paths`, in their order.

    At most `job_count` processes run at once. They are forked, and so share the caller's imports and models.
    """
    context = multiprocessing.get_context("fork")
    fractions = context.RawArray("d", len(paths))
    sizes = [max(_get_size(path), 1) for path in paths]
    # Starting the largest first keeps every core busy until the end.
    queued_indexes = deque(sorted(range(len(paths)), key=lambda index: -sizes[index]))
    running: dict[Connection, tuple[int, BaseProcess]] = {}
    outcomes: dict[int, Result | HighlightdError] = {}

    def run_in_child(index: int, sender: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            _reject_searched_directory(paths[index])
            sender.send(task(paths[index], lambda fraction: fractions.__setitem__(index, fraction)))
        except (HighlightdError, OSError) as error:
            sender.send(HighlightdError(str(error)))

    try:
        for next_index in range(len(paths)):
            while next_index not in outcomes:
                while queued_indexes and len(running) < job_count:
                    index = queued_indexes.popleft()
                    receiver, sender = context.Pipe(duplex=False)
                    process = context.Process(target=run_in_child, args=(index, sender))
                    process.start()
                    sender.close()
                    running[receiver] = index, process
                ready = wait(running, PROGRESS_INTERVAL_S if on_progress else None)
                for connection in running.keys() & ready:
                    index, child = running.pop(connection)
                    outcomes[index], fractions[index] = _receive_outcome(connection, child, paths[index]), 1.0
                if on_progress:
                    on_progress(math.sumprod(fractions, sizes) / sum(sizes))
            yield outcomes.pop(next_index)
    finally:
        for _, child in running.values():
            child.kill()


def _reject_searched_directory(path: Path) -> None:
    """Raise for a directory in which `expand_directories` found nothing. The task reports an unreadable one."""
    if path.is_dir() and os.access(path, os.R_OK) and not is_vdr_directory(path.resolve()):
        raise HighlightdError(f"cannot analyse {path}: it contains no recordings or audio files")


def _receive_outcome(connection: Connection, process: BaseProcess, path: Path) -> Any:
    with connection, suppress(EOFError):
        outcome = connection.recv()
        process.join()
        return outcome
    process.join()
    return HighlightdError(f"cannot analyse {path}: its process ended with status {process.exitcode}")


def _find_recordings(directory: Path) -> Iterator[Path]:
    """Also yield each unreadable directory, so that it is reported as an error."""
    errors: list[OSError] = []
    for parent, directory_names, file_names in directory.walk(on_error=errors.append):
        directory_names[:] = [name for name in directory_names if not name.startswith(".")]
        for name in file_names:
            if not name.startswith(".") and is_media_file(os.fsencode(name)):
                yield get_recording_path(parent / name)
    yield from (Path(error.filename) for error in errors)


def _get_size(path: Path) -> int:
    with suppress(OSError):
        return sum(part_path.stat().st_size for part_path in list_part_paths(path))
    return 0
