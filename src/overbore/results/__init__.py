"""The result folder on disk, and the decisions that people make about it."""
