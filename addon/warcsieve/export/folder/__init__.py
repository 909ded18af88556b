"""The export to a folder: names, the files themselves, and the front page."""
