"""Checking and mending an archive."""
