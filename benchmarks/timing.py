"""Measures CPU time, user plus system, and wall time."""

import resource
import subprocess
import time
from collections.abc import Callable, Sequence

import numpy as np

RUN_COUNT = 3


def measure_cpu_s(function: Callable[[], object]) -> float:
    """Return the CPU seconds that `function` uses, in this process and its terminated children."""

    def get_total_cpu_s() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start_s = get_total_cpu_s()
    function()
    return get_total_cpu_s() - start_s


def measure_min_cpu_s(functions: Sequence[Callable[[], object]]) -> list[float]:
    """Return each function's minimum over RUN_COUNT runs, interleaved so that load changes affect all alike."""
    return np.min(
        [[measure_cpu_s(function) for function in functions] for _ in range(RUN_COUNT)], axis=0
    ).tolist()


def run_quietly(*command: object) -> None:
    subprocess.run([str(argument) for argument in command], check=True, stdout=subprocess.DEVNULL)


def measure_wall_s(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time
