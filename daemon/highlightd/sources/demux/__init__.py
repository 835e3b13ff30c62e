"""Demuxers that extract and decode one audio track from a recording."""
