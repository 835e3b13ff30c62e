"""The detection methods, each of which converts a step's cues to an excitement value."""
