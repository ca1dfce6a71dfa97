"""What `compare` and `sweep` share: work in cells, which are stored as they finish."""
