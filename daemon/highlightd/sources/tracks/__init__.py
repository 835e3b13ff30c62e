"""The choice among the programmes and audio tracks of a recording, for every container."""
