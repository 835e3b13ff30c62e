"""Discovery of recordings in watched directories, and tracking of their liveness."""
