"""Answers HTTP requests from an archive alone."""

from warcsieve.replay.answers import Answer, ReplayMiss
from warcsieve.replay.replayer import Replayer

__all__ = ["Answer", "ReplayMiss", "Replayer"]
