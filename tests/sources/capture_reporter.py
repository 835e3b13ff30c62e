"""Capture from a device and print a JSON report every 0.2 s. Arguments: the device, and a JSON checkpoint.

It is a separate process because PortAudio reads the ALSA configuration only once.
"""

import json
import sys
import time

import numpy as np

from highlightd.sources.base import SAMPLE_RATE_HZ
from highlightd.sources.capture import open_capture
from tests.sources.source_output import SourceOutput

if __name__ == "__main__":
    source = open_capture(sys.argv[1], checkpoint=json.loads(sys.argv[2]))
    while True:
        samples = SourceOutput().read_available(source).samples
        report = {
            "unix_time": time.time(),
            "duration_s": len(samples) / SAMPLE_RATE_HZ,
            "loud_offsets_s": (np.flatnonzero(np.abs(samples) > 0.2)[::100] / SAMPLE_RATE_HZ).tolist(),
            "faults": "\n".join(source.faults),
            "checkpoint": source.create_checkpoint(),
        }
        print(json.dumps(report), flush=True)
        time.sleep(0.2)
