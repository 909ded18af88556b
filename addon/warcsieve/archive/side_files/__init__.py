"""SQLite files besides the index: caches, the search index and scratch tables."""
