"""Decide whether and when a recording is analysed again after a failure."""

import math
import time
from collections.abc import Callable
from enum import Enum, auto

# The delay after each consecutive failure. After one more, there is no retry until the recording changes.
RETRY_DELAYS_S = (0.5, 5.0, 60.0, 900.0)
# The delays after errors in a live recording, which is retried for as long as it grows. The last one repeats.
LIVE_RETRY_DELAYS_S = (0.5, *[5.0] * 8, 60.0)
# A hang blocks the backlog until the timeout and needs a restart of the worker, so it counts as this many failures.
HANG_FAILURE_COUNT = 3
# A retry is imminent from this long before its time until this long after.
IMMINENT_RETRY_WINDOW_S = 5.0


class FailureKind(Enum):
    """How a job failed. A crash also interrupts all other jobs."""

    ERROR = auto()
    CRASH = auto()
    HANG = auto()


def compute_retry_delay_s(failure_count: int, kind: FailureKind, *, is_live: bool) -> float:
    """Return the delay after failure number `failure_count` (from 1), or infinity if no retry follows."""
    if is_live and kind is FailureKind.ERROR:
        return LIVE_RETRY_DELAYS_S[min(failure_count, len(LIVE_RETRY_DELAYS_S)) - 1]
    return RETRY_DELAYS_S[failure_count - 1] if failure_count <= len(RETRY_DELAYS_S) else math.inf


class RetryPolicy:
    """Tracks each failed recording's retry time in memory. The catalog persists the failure counts."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._retry_times: dict[int, float] = {}

    def record_failure(
        self, recording_id: int, previous_failure_count: int, kind: FailureKind, *, is_live: bool
    ) -> int:
        """Schedule the retry and return the recording's new failure count."""
        failure_count = previous_failure_count + (HANG_FAILURE_COUNT if kind is FailureKind.HANG else 1)
        delay_s = compute_retry_delay_s(failure_count, kind, is_live=is_live)
        self._retry_times[recording_id] = self._clock() + delay_s
        return failure_count

    def record_success(self, recording_id: int) -> None:
        self._retry_times.pop(recording_id, None)

    def is_attempt_allowed(self, recording_id: int, failure_count: int, *, is_live: bool) -> bool:
        """Return True if the recording may be analysed now. A `failure_count` of 0 cancels any delay."""
        if failure_count and self._clock() < self._retry_times.get(recording_id, 0):
            return False
        return is_live or failure_count <= len(RETRY_DELAYS_S)

    def has_imminent_retry(self) -> bool:
        """Return True if a retry time is within IMMINENT_RETRY_WINDOW_S of now. Discard earlier times."""
        now = self._clock()
        self._retry_times = {
            recording_id: retry_at
            for recording_id, retry_at in self._retry_times.items()
            if retry_at > now - IMMINENT_RETRY_WINDOW_S
        }
        return min(self._retry_times.values(), default=math.inf) < now + IMMINENT_RETRY_WINDOW_S
