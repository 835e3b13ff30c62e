"""Recording metadata: parsers of file names, sidecars, stream tables and tags, and sport classification."""
