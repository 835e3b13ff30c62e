"""Limit the CPU time that each connection's requests may consume."""

import time
from collections.abc import Callable

from highlightd.protocol import RequestRefusedError

# A token bucket of CPU seconds: it refills at CPU_SHARE per second and holds BURST_CPU_S.
CPU_SHARE = 0.5
BURST_CPU_S = 1.0
MIN_REQUEST_COST_S = 0.001
MAX_TRACKED_CLIENTS = 256


class RequestRateLimiter:
    """One token bucket for each of the MAX_TRACKED_CLIENTS most recently served connections."""

    def __init__(self) -> None:
        # The monotonic time at which each client's bucket is full again.
        self._refilled_at: dict[bytes, float] = {}

    def run_metered[Result](self, client_id: bytes, serve_request: Callable[[], Result]) -> Result:
        """Call `serve_request` and charge its CPU time to `client_id`. Refuse with "busy" if none is left."""
        now, start_cpu_s = time.monotonic(), time.thread_time()
        refilled_at = max(self._refilled_at.get(client_id, now), now)
        if refilled_at - now > BURST_CPU_S / CPU_SHARE:
            raise RequestRefusedError("busy", "too many requests on this connection; retry after a delay")
        try:
            return serve_request()
        finally:
            cost_s = max(time.thread_time() - start_cpu_s, MIN_REQUEST_COST_S)
            self._refilled_at.pop(client_id, None)
            self._refilled_at[client_id] = refilled_at + cost_s / CPU_SHARE
            if len(self._refilled_at) > MAX_TRACKED_CLIENTS:
                del self._refilled_at[next(iter(self._refilled_at))]
