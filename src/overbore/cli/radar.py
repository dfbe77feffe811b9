"""`radar fit` and `radar scan`."""
