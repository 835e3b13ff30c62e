"""A sender on the feed socket that uses plain ZeroMQ and msgpack, as one in another language would."""

from itertools import count

import msgpack
import zmq

from benchmarks.harness.daemon import TIMEOUT_S
from highlightd import paths

WINDOW_BLOCKS = 32


class FeedConnection:
    """`fields`, such as `format` and `rate`, accompany every block."""

    def __init__(self, runtime_dir, name, **fields):
        self.name, self.fields = name, fields
        self.replies = []
        """Every reply received."""
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger, self.socket.rcvtimeo = 0, TIMEOUT_S * 1000
        self.socket.connect(paths.build_ipc_endpoint(runtime_dir, paths.FEED_SOCKET_NAME))
        self._sequences = count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send_message(self, op, **fields):
        self.socket.send(msgpack.packb({"v": 1, "op": op, "name": self.name, **fields}))

    def send_block(self, data, **fields):
        self.send_message("audio", data=bytes(data), **(self.fields | fields))

    def receive_reply(self, reply_type):
        """Return the next reply of `reply_type`. Raise RuntimeError at an unexpected error reply."""
        while True:
            self.replies.append(reply := msgpack.unpackb(self.socket.recv()))
            if reply["type"] == reply_type:
                return reply
            if reply["type"] == "error":
                raise RuntimeError(reply["message"])

    def send_blocks(self, blocks):
        """Send each (data, timestamp) with back-pressure, and return the last acknowledgement."""
        sequence, acknowledgement = 0, None

        def wait_for_sequence(minimum):
            nonlocal acknowledgement
            while not acknowledgement or acknowledgement["sequence"] < minimum:
                acknowledgement = self.receive_reply("ack")

        for index, (data, timestamp) in enumerate(blocks):
            self.send_block(data, timestamp=timestamp, sequence=(sequence := next(self._sequences)))
            if index >= WINDOW_BLOCKS:
                wait_for_sequence(sequence - WINDOW_BLOCKS)
        wait_for_sequence(sequence)
        return acknowledgement

    def end_feed(self):
        self.send_message("end")
        return self.receive_reply("ended")
