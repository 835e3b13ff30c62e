"""Records the real pipeline's calls to the kernels and the network, and replays them on another build.

As a script it imports only the daemon's dependencies: `calls.py record RECORDING CALLS`, `calls.py replay CALLS`.
"""

import sys
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import msgpack
import numpy as np

from highlightd.analysis import analyze_recording
from highlightd.detect.cues.networks import SoundModel
from highlightd.models import load_models
from highlightd.settings import METHODS, AnalysisSettings
from highlightd.sources.recording import open_recording
from highlightd_kernels.loader import kernels

NETWORK = "network"
NETWORK_CALL_COUNT = 140
RECORDED_CALL_NUMBERS = {number**2 for number in range(1, 20)}


def _encode_numpy(value):
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.str, "shape": value.shape, "data": value.tobytes()}
    return value.item()


def _decode_array(fields):
    if "dtype" in fields:
        return np.frombuffer(fields["data"], fields["dtype"]).reshape(fields["shape"]).copy()
    return fields


def dumps(value):
    return msgpack.packb(value, default=_encode_numpy)


def loads(data):
    return msgpack.unpackb(data, object_hook=_decode_array)


def record_calls(recording):
    """Analyse `recording` with every method, and return sampled argument lists by function name."""
    from highlightd_kernels.registry import discover_entry_points

    calls, counts = defaultdict(list), Counter()

    def wrap_with_recorder(name, function, skipped_count=0):
        def record_call(*arguments):
            counts[name] += 1
            is_recorded = (
                counts[name] <= NETWORK_CALL_COUNT
                if name == NETWORK
                else counts[name] in RECORDED_CALL_NUMBERS
            )
            if is_recorded:
                calls[name].append(loads(dumps(arguments[skipped_count:])))
            return function(*arguments)

        return record_call

    for name in discover_entry_points():
        setattr(kernels, name, wrap_with_recorder(name, getattr(kernels, name)))
    SoundModel.predict_step = wrap_with_recorder(NETWORK, SoundModel.predict_step, skipped_count=1)
    for method in METHODS:
        analyze_recording(recording, AnalysisSettings("tennis", method), load_models())
    with closing(
        open_recording(recording, growing=True)
    ) as source:  # Only this searches for unwritten bytes.
        source.read()
    return calls


def replay_calls(calls):
    """Repeat each call, and return its result followed by its arguments' final values."""
    network = load_models().get(SoundModel)
    runtime = sys.modules[type(network.interpreter).__module__]
    outcomes = defaultdict(list)
    for name, argument_lists in calls.items():
        function = network.predict_step if name == NETWORK else getattr(kernels, name)
        for arguments in argument_lists:
            outcomes[name].append([function(*arguments), *arguments])
    return {"cpu": kernels.cpu, "runtime": runtime.__package__, "numpy": np.__version__, "outcomes": outcomes}


if __name__ == "__main__":
    if sys.argv[1] == "record":
        Path(sys.argv[3]).write_bytes(dumps(record_calls(Path(sys.argv[2]))))
    else:
        sys.stdout.buffer.write(dumps(replay_calls(loads(Path(sys.argv[2]).read_bytes()))))
