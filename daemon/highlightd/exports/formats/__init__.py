"""One module for each sidecar format, with a `merge_highlights(content, request)` function."""
