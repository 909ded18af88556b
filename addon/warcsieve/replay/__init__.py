"""Answers HTTP requests from an archive alone."""

from warcsieve.replay.answers import Answer, Miss
from warcsieve.replay.replayer import Replayer

__all__ = ["Answer", "Miss", "Replayer"]
