"""Causal detection of highlight markers in audio samples. No I/O, sockets or clocks."""
