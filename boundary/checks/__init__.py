"""Named checks, one for each package, where together they catch all that one whole check would."""

from boundary.checks.proposal import Checks, checks_for_new_owners, propose_checks

__all__ = ["Checks", "checks_for_new_owners", "propose_checks"]
