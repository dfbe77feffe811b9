"""Readers for radar files, one module for each format."""
