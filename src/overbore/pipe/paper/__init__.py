"""The pipe paper as published: three branches, reliability-constrained fusion, and its seven baselines."""
