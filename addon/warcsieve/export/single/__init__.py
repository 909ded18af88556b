"""The exports that are one file."""
