"""The code that runs inside Kodi. It may use only Kodi's modules and the standard library of Python 3.8."""

ADDON_ID = "service.highlightd"
