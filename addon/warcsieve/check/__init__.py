"""Looks at an exported copy as a reader would, and says what is missing or broken."""
