"""Readers for what a crawler records."""
