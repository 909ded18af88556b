"""Reads HTTrack's command line and translates it into a job."""
