"""The catalog of known recordings and its SQLite store."""
