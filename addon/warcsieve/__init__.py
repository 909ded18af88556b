"""A selective web archiver."""
