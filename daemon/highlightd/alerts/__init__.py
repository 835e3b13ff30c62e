"""One alert for each highlight of a live recording, and its delivery to a webhook."""
