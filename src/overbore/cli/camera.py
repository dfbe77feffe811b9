"""`pipe detect` and `pipe train`."""
