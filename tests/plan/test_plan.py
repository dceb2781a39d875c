import json
import os
import sys

import pytest

from supervisor.git.repository import Repository
from supervisor.planning.policy import proposed_ownership


def workspace(**uses):
    files = {"package.json": '{"private": true}', "pnpm-workspace.yaml": "packages: [packages/*]"}
    for name, used in uses.items():
        manifest = {"name": f"@acme/{name}", "dependencies": {f"@acme/{u}": "workspace:*" for u in used}}
        files[f"packages/{name}/package.json"] = json.dumps(manifest, indent=2)
    return files


@pytest.fixture
def repo(sandbox, monkeypatch):
    """The sandbox's repository, for calls in this process."""
    monkeypatch.setattr(os, "environ", sandbox.env)
    return Repository.find(sandbox.repo)


def test_json_from_a_subdirectory(sandbox):
    sandbox.commit(workspace(api=["core"], core=[]) | {".gitignore": "node_modules"})
    sandbox.write({"node_modules/x/package.json": "{"})
    assert sandbox.supervise("plan", "--json", cwd=sandbox.repo / "packages").json == {
        "version": 1,
        "packages": [
            {"path": "packages/api", "name": "@acme/api", "ecosystem": "npm", "owner": "api"},
            {"path": "packages/core", "name": "@acme/core", "ecosystem": "npm", "owner": "core"},
        ],
        "edges": [
            {
                "from": "packages/api",
                "to": "packages/core",
                "kind": "runtime",
                "evidence": "packages/api/package.json:4",
            }
        ],
        "artifacts": [{"path": "node_modules", "shared_by": ["api", "core"], "exists": True}],
        "owners": {
            "api": {"paths": ["packages/api"], "depends_on": ["core"]},
            "core": {"paths": ["packages/core"], "depends_on": []},
        },
        "unknown_edges": [],
        "aside": {},
        "reserved": [".gitignore", "package.json", "pnpm-workspace.yaml"],
        "discard": ["pnpm-lock.yaml"],
        "merge": [],
        "merge_candidates": [],
        "history": None,
        "waves": [["core"], ["api"]],
        "largest": ["api"],
        "warnings": [],
    }
    assert sandbox.git("status", "--porcelain") == ""


def test_300_packages_fit_one_screen(sandbox):
    sandbox.write(workspace(**{f"p{n}": [f"p{n // 2}"] if n else ["p1"] for n in range(300)}))
    lines = sandbox.supervise("plan").out.splitlines()
    assert lines[0].startswith("150 of 300 owners can run in parallel")
    assert any("p1" in line and "holds up 299 owners" in line for line in lines)
    assert any("cycle" in line and "p0, p1" in line for line in lines)
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100


def test_it_says_when_nothing_can_run_in_parallel(sandbox):
    assert sandbox.supervise("plan").out.startswith("No owners can run in parallel: there is only one")
    sandbox.write(workspace(api=["core"], core=[]))
    assert "one depends on the other" in sandbox.supervise("plan").out.splitlines()[0]


def test_a_manifest_that_cannot_be_read_is_a_warning(sandbox):
    sandbox.commit(workspace(api=[], core=[], web=[]))
    sandbox.sh("echo '{' >packages/api/package.json; cd packages/web; rm package.json; mkfifo package.json")
    warnings = sandbox.supervise("plan").err
    assert "packages/api/package.json:2: not valid JSON" in warnings
    assert "packages/web/package.json: cannot be read" in warnings


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses file names that are not UTF-8")
def test_a_name_that_is_not_utf8(sandbox):
    sandbox.commit({"caf\udce9/go.mod": "module a", "b/go.mod": "module b"})
    assert sandbox.supervise("plan", "--write", "--json").json["packages"][1]["path"] == "caf\udce9"
    assert "caf\\xe9/x  owned by caf" in sandbox.supervise("who", "caf\udce9/x").out


def test_a_commit_is_planned_from_its_own_files(sandbox, repo):
    sandbox.write(workspace(api=["core"], core=[]))
    sandbox.sh("cd packages/api; mv package.json real.json; ln -s real.json package.json")
    commit = sandbox.commit()
    sandbox.write(workspace(api=[], web=[]))
    assert proposed_ownership(repo, commit).dependencies("api") == {"core"}
    assert list(proposed_ownership(repo, commit).owners) == ["api", "core"]
    assert list(proposed_ownership(repo).owners) == ["api", "core", "web"]


def test_a_sparse_checkout_is_planned_whole(sandbox, repo):
    sandbox.commit(workspace(api=["core"], core=[]))
    sandbox.git("sparse-checkout", "set", "packages/core")
    assert proposed_ownership(repo).dependencies("api") == {"core"}
