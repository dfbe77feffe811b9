"""`pipe fuse`, `pipe calibrate` and `evaluate`."""
