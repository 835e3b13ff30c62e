"""A simulated match as PCM, and its division into a feed's blocks."""

from functools import cache

import highlightd
from benchmarks.harness.feed_connection import FeedConnection
from highlightd.demo.match import generate_match
from tests.support.match_recordings import GOAL_TIMES_S, MATCH_DURATION_S

RATE_HZ = 16_000
PCM_FIELDS = {"format": "s16le", "rate": RATE_HZ, "channels": 1}


@cache
def generate_match_pcm():
    samples = (generate_match(MATCH_DURATION_S, GOAL_TIMES_S) * 32767).astype("<i2")
    samples.flags.writeable = False
    return samples


@cache
def analyze_match_pcm():
    return highlightd.analyze(generate_match_pcm(), sample_rate=RATE_HZ)


def split_match(start_s=0.0, end_s=MATCH_DURATION_S, *, clock_offset_s=None, block_s=0.5):
    """Yield (data, timestamp) for an interval of the match. Without `clock_offset_s`, timestamps are None."""
    samples, block_length = generate_match_pcm()[: round(end_s * RATE_HZ)], round(block_s * RATE_HZ)
    for start in range(round(start_s * RATE_HZ), len(samples), block_length):
        timestamp = None if clock_offset_s is None else clock_offset_s + start / RATE_HZ
        yield samples[start : start + block_length].tobytes(), timestamp


def connect_feed(daemon, name, **fields):
    return FeedConnection(daemon.runtime_dir, name, **(fields if "format" in fields else PCM_FIELDS | fields))
