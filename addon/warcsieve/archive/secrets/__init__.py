"""What keeps secrets out of the archive, and finds a URL again without them."""
