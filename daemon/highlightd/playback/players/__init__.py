"""Clients for the control interfaces of mpv, Kodi and Jellyfin."""
