"""Builds the Debian packages: `python -m deploy`."""
