"""Log recurring failures without flooding the journal."""

import logging
from collections.abc import Hashable

MAX_WARNING_COUNT = 20


class OnceLogger:
    """Logs one warning per key, for at most `MAX_WARNING_COUNT` keys, which also bounds its memory."""

    def __init__(self, topic: str) -> None:
        """`topic` is a plural noun phrase that names the warnings in the notice of their suppression."""
        self._topic = topic
        self._logged_keys: set[Hashable] = set()

    def log_warning(self, key: Hashable, message: str, *arguments: object) -> None:
        """Log `message % arguments`, unless `key` was logged before or the limit has been reached."""
        if key in self._logged_keys or len(self._logged_keys) >= MAX_WARNING_COUNT:
            return
        self._logged_keys.add(key)
        logging.warning(message, *arguments)
        if len(self._logged_keys) == MAX_WARNING_COUNT:
            logging.warning("logged %d %s; further ones are suppressed", MAX_WARNING_COUNT, self._topic)
