"""Finds the links in HTML, SVG and XML."""
