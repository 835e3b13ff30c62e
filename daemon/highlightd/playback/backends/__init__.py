"""Sources of markers and stores of player state: the daemon, or an in-process analysis."""
