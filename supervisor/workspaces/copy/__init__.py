"""Workspaces that are private copies outside the repository. They need nothing of the kernel."""

from supervisor.workspaces.copy.pool import CopyWorkspaces, copy_leftovers, remove_copies

__all__ = ["CopyWorkspaces", "copy_leftovers", "remove_copies"]
