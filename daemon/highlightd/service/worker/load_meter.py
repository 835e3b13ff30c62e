"""Measure the worker's recent CPU load."""

import os
import time
from collections import deque
from pathlib import Path

WINDOW_S = 10.0
SAMPLE_INTERVAL_S = 2.0


class LoadMeter:
    """Samples a process's CPU time. It needs no samples while the process is idle."""

    def __init__(self, pid: int) -> None:
        self._stat_path = Path(f"/proc/{pid}/stat")
        self._samples = deque([(time.monotonic(), self._read_cpu_s())])

    def sample_if_due(self) -> None:
        now = time.monotonic()
        if now - self._samples[-1][0] >= SAMPLE_INTERVAL_S:
            self._samples.append((now, self._read_cpu_s()))
        while len(self._samples) > 1 and now - self._samples[0][0] > WINDOW_S:
            self._samples.popleft()

    def measure_load(self) -> float:
        """Return the fraction of one core that the process used in about the last WINDOW_S."""
        self.sample_if_due()
        sampled_at, cpu_s = self._samples[0]
        return round(max(0.0, self._read_cpu_s() - cpu_s) / max(time.monotonic() - sampled_at, 1.0), 3)

    def _read_cpu_s(self) -> float:
        """Return 0 if the process has exited and was reaped."""
        try:
            user_ticks, system_ticks = self._stat_path.read_bytes().rpartition(b") ")[2].split()[11:13]
        except FileNotFoundError, ProcessLookupError:
            return 0.0
        return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")
