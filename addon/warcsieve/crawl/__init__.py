"""The seed driver: frontier, politeness, robots.txt, sitemaps and fetchers."""
