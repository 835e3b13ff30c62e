"""The analysis API that the `highlightd` package exports, documented in docs/python.md."""
