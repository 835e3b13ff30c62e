"""The entry point that Kodi runs when it starts, or when the add-on is enabled."""

from lib.service import Service

Service().run()
