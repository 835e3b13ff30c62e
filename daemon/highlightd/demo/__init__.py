"""A synthetic match, and a recorder that writes it as a DVR would."""
