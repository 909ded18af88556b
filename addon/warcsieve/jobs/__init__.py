"""Wires a job, its archive and its policy into a running capture."""
