"""`pipe gauge`."""
