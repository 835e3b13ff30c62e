"""Real processes and fake devices that both the benchmarks and the tests use. Does not import pytest."""
