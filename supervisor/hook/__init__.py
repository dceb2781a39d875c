"""Ownership for the sub-agents of one Claude Code conversation.

It runs on every tool call, so each module is imported only by the calls that need it.
"""
