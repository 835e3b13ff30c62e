"""The MPEG transport-stream demuxer kernel and its constants."""
