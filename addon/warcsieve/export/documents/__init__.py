"""Rewrites pages, styles and images so that they work without a server."""
