"""The Kodi add-on and the mpv script, which put the playback actions inside those players."""
