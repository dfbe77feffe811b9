"""Radar and pipe results on the pipeline's route: one map, one chainage, one ranking."""
