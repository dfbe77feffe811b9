"""`pipe inspect`."""
