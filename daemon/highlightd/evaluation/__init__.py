"""Truth files and the metrics that compare markers and events with them."""
