"""Holds requests so that they stay within a provider's limits."""

from supervisor.gateway.pacing.pacer import Pacer, Ticket

__all__ = ["Pacer", "Ticket"]
