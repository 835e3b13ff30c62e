"""The static files of the phone page."""
