"""The script for `mitmdump -s addon/main.py`."""

from warcsieve.session.mitmdump import Warcsieve

addons = [Warcsieve()]
