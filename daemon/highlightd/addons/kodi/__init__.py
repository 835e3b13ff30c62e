"""The Kodi add-on (in `addon/`), its zip, and the code that serves its requests."""
