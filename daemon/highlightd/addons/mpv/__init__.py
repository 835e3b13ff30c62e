"""The mpv script, and the bridge process that it starts."""
