"""The script for `mitmdump -s addon/main.py`."""

from warcsieve.jobs.mitmdump import Warcsieve

addons = [Warcsieve()]
