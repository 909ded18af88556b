"""Questions about a policy, answered from the archive and without the network."""

from warcsieve.analysis.comparison import Difference, Group, IdleRule, Side, WhatIf
from warcsieve.analysis.explanation import Why, why
from warcsieve.analysis.trial import what_if

__all__ = ["Difference", "Group", "IdleRule", "Side", "WhatIf", "Why", "what_if", "why"]
