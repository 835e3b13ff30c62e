"""Signal-processing kernels: downmix, front-end features, pitch tracking and step statistics."""
