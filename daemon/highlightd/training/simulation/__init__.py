"""Simulate labelled broadcasts from corpus clips. The audio for a seed depends on the order of random draws."""
