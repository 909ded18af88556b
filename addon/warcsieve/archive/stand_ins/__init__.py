"""Answers that stand in for a page or file, such as a login form."""
