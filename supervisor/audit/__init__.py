"""Judging work that no run supervised: a working tree, an index or a range of commits."""
