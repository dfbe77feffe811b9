"""`review`, `export` and `corridor`."""
