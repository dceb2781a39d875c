"""Holds requests so that they stay within a provider's limits.

429s for five tries in a row or seven of ten, of at least two requests, are taken for a limit. If more
requests are open than were lately accepted, their number is capped. Any other limit is met with a pause and
single tries, and after a second outage with spacing. Some 429s remain: they are how a changed limit is
noticed.
"""

from supervisor.gateway.pacing.flight import Request
from supervisor.gateway.pacing.pacer import Pacer, Ticket
from supervisor.gateway.pacing.patience import LONGEST_WAIT

__all__ = ["LONGEST_WAIT", "Pacer", "Request", "Ticket"]
