"""NumPy in, formula out."""
