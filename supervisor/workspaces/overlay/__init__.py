"""Copy-on-write views of the checkout, each mounted at the checkout's own path.

The layers of a view, topmost first:

    upper     what the child wrote, its throwaway repository, and a copy of a small scope (seeds.py)
    delta     how the workspace's commit differs from the frozen one (delta.py)
    setup     what `setup` made (setups.py)
    frozen    the tracked files of the run's base, shared by all workspaces (frozen.py)
    veil      for the check: hides the user's build output (mask.py)
    mask      hides all of the checkout but its ignored files (mask.py)
    checkout  left out if the mask could copy those
"""

from supervisor.workspaces.overlay.leftovers import overlay_leftovers, remove_overlays
from supervisor.workspaces.overlay.probe import overlay_obstacle
from supervisor.workspaces.overlay.workspaces import OverlayWorkspaces

__all__ = ["OverlayWorkspaces", "overlay_leftovers", "overlay_obstacle", "remove_overlays"]
