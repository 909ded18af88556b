"""What the other parts ask of the index."""
