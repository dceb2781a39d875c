"""Mistakes in `workers` that need no cluster to show. tests/cluster has the rest."""

import pytest

from tests.run.project import EDIT_A, task


@pytest.mark.parametrize(
    ("keys", "flags", "words"),
    [
        ({"workers": "tcp://scheduler:8786"}, [], "where TLS is required"),
        ({}, ["--workers", "10.0.0.1:8786"], "where TLS is required"),
        ({}, ["--workers", "tls://scheduler"], "is not the address of a Dask scheduler"),
        ({"cluster": {"variables": ["KEY=value"]}}, [], "cannot name a variable"),
        ({}, ["--workers", "localhost:8786", "--isolation", "shared"], "workers cannot share your checkout"),
    ],
)
def test_a_mistake_starts_nothing(any_project, keys, flags, words):
    outcome = any_project.run(task("a", EDIT_A), flags=flags, expect=2, **keys)
    assert words in outcome.text and any_project.changed() == []


def test_without_dask_only_workers_are_refused(any_project):
    (any_project.outside / "sitecustomize.py").write_text("import sys; sys.modules['distributed'] = None")
    any_project.env["PYTHONPATH"] = str(any_project.outside)
    outcome = any_project.run(task("a", EDIT_A), workers="localhost:8786", expect=2)
    assert "pip install '.[cluster]'" in outcome.text
    assert any_project.run(flags=["--workers", ""])["a"]["worker"] is None
