"""Reproduce the result tables of the three papers, including variants that the detector does not ship."""
