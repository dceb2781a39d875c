"""Hands `boundary` the paths of a working tree or a commit, and a way to read them."""
