"""Collect and compare the output of audio sources."""

import json
from dataclasses import dataclass, field

import numpy as np

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ, split_into_odd_chunks
from highlightd.sources.recording import open_recording
from tests.sources.signals import find_bursts_s


@dataclass
class SourceOutput:
    """The blocks read from a source, and its latest faults, one per line."""

    blocks: list = field(default_factory=list)
    faults: str = ""

    @property
    def samples(self):
        return np.concatenate([np.zeros(0, np.float32), *(block.samples for block in self.blocks)])

    @property
    def anchors(self):
        return [anchor for block in self.blocks for anchor in block.anchors]

    @property
    def duration_s(self):
        return sum(len(block.samples) for block in self.blocks) / SAMPLE_RATE_HZ

    @property
    def silence_s(self):
        return np.count_nonzero(self.samples == 0) / SAMPLE_RATE_HZ

    @property
    def bursts_s(self):
        return find_bursts_s(self.samples)

    def read_available(self, source):
        while (block := source.read()) is not None:
            self.blocks.append(block)
        self.faults = "\n".join(source.faults)
        return self

    def read_to_end(self, source):
        """Mark `source` as complete, read the remaining blocks, and close it."""
        try:
            source.mark_complete()
            self.read_available(source)
            assert source.is_exhausted
        finally:
            source.close()
        return self


def read_recording(path, **choice):
    return SourceOutput().read_to_end(open_recording(path, **choice))


def read_while_growing(path, typical_chunk_bytes=9_000, *, writes_per_restart=0, seed=0):
    """Read a copy of `path` while writing it, resuming from a checkpoint every `writes_per_restart` writes."""
    copy_path = path.with_name(f"growing-{path.name}")
    chunks = split_into_odd_chunks(path.read_bytes(), typical_chunk_bytes, seed)
    output = SourceOutput()
    with copy_path.open("wb", buffering=0) as file:
        source = open_recording(copy_path, growing=True)
        for write_count, chunk in enumerate(chunks, 1):
            file.write(chunk)
            output.read_available(source)
            if writes_per_restart and write_count % writes_per_restart == 0:
                source = reopen_from_checkpoint(source, copy_path, growing=True)
    return output.read_to_end(source)


def reopen_from_checkpoint(source, path, *, growing=False):
    checkpoint = json.loads(json.dumps(source.create_checkpoint()))
    source.close()
    return open_recording(path, growing=growing, checkpoint=checkpoint)


def assert_same_after_resume(resumed, uninterrupted):
    """Allow for the noise that decoders synthesise, which is far smaller than a one-sample shift's error."""
    assert len(resumed.samples) == len(uninterrupted.samples)
    difference = resumed.samples - uninterrupted.samples
    assert difference.std() < 0.004
    assert np.abs(difference).max() < 0.06
    assert resumed.anchors == uninterrupted.anchors
    assert resumed.faults == uninterrupted.faults
