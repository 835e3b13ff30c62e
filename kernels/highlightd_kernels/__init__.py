"""Numerical kernels that operate on caller-owned arrays, with no I/O and no allocation.

Python code calls the entry points through `highlightd_kernels.loader.kernels`. Array arguments must be
C-contiguous, and kernels do not check bounds: callers must pass the shapes that the docstrings give. "Flat (a, b)"
is a one-dimensional array of at least a * b elements in row-major order; "ln power" is a natural logarithm.
"""
