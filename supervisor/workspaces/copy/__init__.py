"""Workspaces that are private copies outside the repository. They need nothing of the kernel."""

from supervisor.workspaces.copy.leftovers import copy_leftovers, remove_copies
from supervisor.workspaces.copy.pool import CopyWorkspaces

__all__ = ["CopyWorkspaces", "copy_leftovers", "remove_copies"]
