"""Navigation between highlights in media players."""
