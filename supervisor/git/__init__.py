"""The only code that runs git.

It does so directly. GitPython 3.2.1 reads nothing in a SHA-256 repository, cannot remove a `GIT_DIR` that a
hook hands us, drops names that are not UTF-8, and is slow to import.

Trees are edited by path, and not with `git merge-tree`, whose rename detection can move a change to a path
that was not judged.
"""
