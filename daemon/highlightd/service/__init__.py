"""The daemon: a supervisor process that owns the sockets and the store, and one analysis worker process."""
