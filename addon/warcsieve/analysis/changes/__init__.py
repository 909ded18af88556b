"""What changed between runs, as a reader would see it. All clients ask here."""
