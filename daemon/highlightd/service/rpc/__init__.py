"""The server side of the protocol: ZeroMQ sockets, rate limiting and request handlers."""
