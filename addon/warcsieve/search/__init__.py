"""Full-text search of captured pages."""

from warcsieve.search.searching import Hit, search

__all__ = ["Hit", "search"]
