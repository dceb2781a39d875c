"""Workspaces on the workers of a Dask cluster. Dask gives transport and membership, and nothing else."""

import importlib.util

from supervisor.errors import SuperviseError


def require_dask() -> None:
    if not importlib.util.find_spec("distributed"):
        hint = "install supervise with its extra, as with `pip install '.[cluster]'` in its clone"
        raise SuperviseError("workers need Dask, which is not installed", hint)
