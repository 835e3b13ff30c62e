"""The feed socket, through which another program sends audio."""
