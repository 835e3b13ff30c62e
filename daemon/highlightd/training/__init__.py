"""Model training for `highlightd train`. The daemon never imports this package."""
