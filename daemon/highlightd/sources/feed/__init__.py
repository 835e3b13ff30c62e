"""The audio source for blocks that arrive on the feed socket."""
