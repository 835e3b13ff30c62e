"""Export highlights as sidecar files for other programs, or as a highlight reel."""
