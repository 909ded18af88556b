"""A selective web archiver. `warcsieve.api` is public; every other module is private."""
