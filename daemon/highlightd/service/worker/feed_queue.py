"""The bounded queue of one feed's blocks, which holds each block until the worker has analysed it."""

from collections import deque

from highlightd.feed_protocol import MAX_BLOCK_BYTES, MAX_QUEUED_BLOCKS, MAX_QUEUED_BYTES, FeedBlock

# The worker acknowledges when it has no more blocks, so this also bounds the interval between acknowledgements.
MAX_FORWARDED_BYTES = MAX_BLOCK_BYTES


class FeedQueue:
    """Blocks are appended, then forwarded to the worker, and then consumed."""

    def __init__(self, end_s: float) -> None:
        self.end_s = end_s
        """The sender's time at the end of the consumed blocks."""
        self.waiting_bytes = 0
        self._waiting: deque[FeedBlock] = deque()
        self._forwarded: deque[FeedBlock] = deque()
        self._forwarded_bytes = 0

    def __len__(self) -> int:
        return len(self._waiting) + len(self._forwarded)

    @property
    def can_forward(self) -> bool:
        """True if `take_batch` would return a block. Blocks after an end wait for the next job."""
        is_ending = bool(self._forwarded) and self._forwarded[-1].is_end
        return bool(self._waiting) and self._forwarded_bytes < MAX_FORWARDED_BYTES and not is_ending

    @property
    def is_ending(self) -> bool:
        """True if the last block is an end."""
        blocks = self._waiting or self._forwarded
        return bool(blocks) and blocks[-1].is_end

    def append_block(self, block: FeedBlock) -> bool:
        """Queue `block`. If the queue is full, queue only its size, as a gap, and return False."""
        queued_bytes = self.waiting_bytes + self._forwarded_bytes + len(block.data)
        if block.is_end or (queued_bytes <= MAX_QUEUED_BYTES and len(self) < MAX_QUEUED_BLOCKS):
            self._waiting.append(block)
            self.waiting_bytes += len(block.data)
            return True
        if self._waiting and (gap := self._waiting[-1]).dropped_bytes:
            gap.dropped_bytes += len(block.data)
            gap.sequence = block.sequence
        elif block.data and not self.is_ending:
            self._waiting.append(FeedBlock(block.stream, b"", None, block.sequence, len(block.data)))
        return False

    def take_batch(self) -> list[FeedBlock]:
        """Return the next blocks to forward."""
        batch = []
        while self.can_forward:
            batch.append(block := self._waiting.popleft())
            self._forwarded.append(block)
            self.waiting_bytes -= len(block.data)
            self._forwarded_bytes += len(block.data)
        return batch

    def pop_consumed(self, end_s: float, block_count: int | None = None) -> list[FeedBlock]:
        """Remove and return the first `block_count` forwarded blocks, by default all. They end at `end_s`."""
        blocks = [self._forwarded.popleft() for _ in range(block_count or len(self._forwarded))]
        self._forwarded_bytes -= sum(len(block.data) for block in blocks)
        self.end_s = end_s
        return blocks

    def rewind(self) -> None:
        """Make the forwarded blocks wait again, because their job was lost."""
        self._waiting.extendleft(reversed(self._forwarded))
        self.waiting_bytes += self._forwarded_bytes
        self._forwarded.clear()
        self._forwarded_bytes = 0
        # The job may have stored a part of them. With a timestamp, the next job recognises that part.
        block = next((block for block in self._waiting if block.data), None)
        if block and block.timestamp_s is None and block.stream.format != "mpegts":
            block.timestamp_s = self.end_s
