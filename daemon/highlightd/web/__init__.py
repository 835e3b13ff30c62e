"""The HTTP interface: the protocol as JSON, server-sent events, and the phone page."""
