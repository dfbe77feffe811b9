"""Findings in the codes that utilities ask for: EN 13508-2, CJJ 181, or a user's own table."""
