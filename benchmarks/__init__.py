"""Accuracy and performance benchmarks; run each as `python -m benchmarks.NAME`."""
