"""Agents that speak the Agent Client Protocol. Only `client` imports its library, which is slow to load."""
