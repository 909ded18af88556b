"""What is kept. Values go in, and a `Verdict` that names its rule comes out; there is no I/O."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warcsieve.policy.filters import parse_filter as parse_filter
    from warcsieve.policy.filters.base import FilterKind as FilterKind
    from warcsieve.policy.gates import has_content as has_content
    from warcsieve.policy.judge import Policy as Policy
    from warcsieve.policy.labelling import LabelRule as LabelRule
    from warcsieve.policy.labelling import parse_label_rule as parse_label_rule
    from warcsieve.policy.mistakes import warnings as warnings
    from warcsieve.policy.robots import Robots as Robots
    from warcsieve.policy.rules import Rule as Rule
    from warcsieve.policy.rules import Source as Source
    from warcsieve.policy.rules import parse_rules as parse_rules
    from warcsieve.policy.state import PolicyState as PolicyState
    from warcsieve.policy.state import RobotsNeeded as RobotsNeeded
    from warcsieve.policy.verdict import Candidate as Candidate
    from warcsieve.policy.verdict import Explanation as Explanation
    from warcsieve.policy.verdict import Stage as Stage
    from warcsieve.policy.verdict import Step as Step
    from warcsieve.policy.verdict import Verdict as Verdict
else:
    # Loaded on first use, so that `--help` can read `topics` without paying for the matchers.
    _EXPORTS = {
        "filters": ("parse_filter",),
        "filters.base": ("FilterKind",),
        "gates": ("has_content",),
        "judge": ("Policy",),
        "labelling": ("LabelRule", "parse_label_rule"),
        "mistakes": ("warnings",),
        "robots": ("Robots",),
        "rules": ("Rule", "Source", "parse_rules"),
        "state": ("PolicyState", "RobotsNeeded"),
        "verdict": ("Candidate", "Explanation", "Stage", "Step", "Verdict"),
    }

    def __getattr__(name):
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
