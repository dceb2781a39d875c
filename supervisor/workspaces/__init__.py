"""Private places for children and checks. A workspace takes a commit and gives back what changed.

None is a `git worktree`. Those share the stash, refs, config and hooks with the real repository, and start
without dependencies or build output.
"""
