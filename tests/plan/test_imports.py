import os

import pytest

from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.planning.plan import make_plan
from supervisor.planning.policy import proposed_ownership


@pytest.fixture
def repo(sandbox, monkeypatch):
    monkeypatch.setattr(os, "environ", sandbox.env)
    return Repository.find(sandbox.repo)


def test_imports_and_links_count_on_disk_and_in_a_commit(sandbox, repo):
    long_file = "// padding\n" * 5000 + "import '../b/x.js'"
    sandbox.write(
        {f"{name}/package.json": f'{{"name": "{name}"}}' for name in "abcd"} | {"b/x.js": "", "b/LICENSE": ""}
    )
    (sandbox.repo / "c/shared").symlink_to("../b")
    (sandbox.repo / "d/LICENSE").symlink_to("../b/LICENSE")
    (sandbox.repo / "d/outside.js").symlink_to("../../elsewhere.js")
    sandbox.commit({"a/long.js": long_file})
    (sandbox.repo / "d/untracked.js").symlink_to("../a/long.js")

    assert make_plan(repo).graph.edges == [
        ("a", "b", "import", "a/long.js", 5001),
        ("c", "b", "import", "c/shared", 1),
        ("d", "a", "import", "d/untracked.js", 1),
    ]
    assert make_plan(repo, imports=False).graph.edges == []
    committed = proposed_ownership(repo, "HEAD")
    assert [committed.dependencies(name) for name in "acd"] == [{"b"}, {"b"}, set()]


def test_one_owner_gets_a_hint_that_works(sandbox, repo):
    sandbox.commit({"src/api/x.js": "import '../db/x'", "src/db/x.js": ""})
    assert make_plan(repo).split_hint == "src"
    plan = make_plan(repo, split=["src"])
    assert plan.split_hint is None
    assert plan.proposal.evidence == {("api", "db"): ("src/api/x.js", 1)}
    with pytest.raises(SuperviseError, match="cannot split 'lib'"):
        make_plan(repo, split=["lib"])
