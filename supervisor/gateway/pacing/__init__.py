"""Holds requests so that they stay within a provider's limits."""

from supervisor.gateway.pacing.flight import Request
from supervisor.gateway.pacing.pacer import Pacer, Ticket
from supervisor.gateway.pacing.patience import LONGEST_WAIT

__all__ = ["LONGEST_WAIT", "Pacer", "Request", "Ticket"]
