import json
import os
import shutil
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


@pytest.mark.parametrize("slow", ["--others", "--cached"])
def test_untracked_files_count_whenever_git_lists_them(sandbox, slow):
    """They come after the tracked manifests have been read, or while they are."""
    files = workspace(api=["core"], core=[])
    sandbox.commit({name: text for name, text in files.items() if "core" not in name})
    sandbox.write(files)
    wrapper = sandbox.outside / "git"
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *{slow}*) sleep 0.7;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    wrapper.chmod(0o755)
    sandbox.env["PATH"] = f"{sandbox.outside}:{sandbox.env['PATH']}"
    plan = sandbox.supervise("plan", "--json", "--no-imports").json
    assert (plan["waves"], plan["unknown_edges"], plan["warnings"]) == ([["core"], ["api"]], [], [])


def test_a_plain_plan_loads_neither_typer_nor_pyyaml(sandbox):
    sandbox.commit(workspace(api=[]) | {"pnpm-workspace.yaml": "packages:\n  - packages/*\n"})
    sandbox.prefix = [sys.executable, "-X", "importtime"]
    done = sandbox.supervise("plan", "--json", "--no-imports")
    assert list(done.json["owners"]) == ["api"]
    assert {"typer", "yaml", "msgspec"} & set(done.err.split()) == {"msgspec"}


def test_a_link_that_a_partial_clone_lacks_hides_no_other(sandbox):
    sandbox.write({"a/x.txt": "", "b/x.txt": "", ".github/CODEOWNERS": "/a/ @o/a\n/b/ @o/b\n/s/ @o/s\n"})
    sandbox.sh("mkdir s; ln -s ../a s/1; ln -s ../b s/2; git config uploadpack.allowFilter true")
    sandbox.commit()
    clone = sandbox.outside / "clone"
    sandbox.git("clone", "-q", "--filter=blob:none", "--sparse", sandbox.repo.as_uri(), clone)
    sandbox.git("sparse-checkout", "set", ".github", cwd=clone)
    sandbox.git("cat-file", "-p", "HEAD:s/2", cwd=clone)
    plan = sandbox.supervise("plan", "--codeowners", "--json", cwd=clone).json
    assert plan["owners"]["s"]["depends_on"] == ["b"]


def test_links_outside_a_sparse_partial_clone_are_not_fetched(sandbox):
    sandbox.write(workspace(api=["core"], core=[]))
    sandbox.sh("mkdir docs; ln -s ../packages/api docs/api; git config uploadpack.allowFilter true")
    sandbox.commit()
    clone = sandbox.outside / "clone"
    sandbox.git("clone", "-q", "--filter=blob:none", "--sparse", sandbox.repo.as_uri(), clone)
    sandbox.git("sparse-checkout", "set", "packages", cwd=clone)
    packs = sorted(clone.glob(".git/objects/pack/*"))
    assert sandbox.supervise("plan", "--json", cwd=clone).json["waves"] == [["core"], ["api"]]
    assert sorted(clone.glob(".git/objects/pack/*")) == packs


@pytest.mark.parametrize("on_disk", ["packages/api", "packages/core", "store"])
def test_a_linked_manifest_is_read_whichever_end_a_sparse_checkout_has(sandbox, on_disk):
    sandbox.write(workspace(api=["core"], core=[]))
    sandbox.sh("mkdir store; mv packages/api/package.json store/api.json")
    sandbox.sh("ln -s ../../store/api.json packages/api/package.json")
    sandbox.commit()
    sandbox.git("sparse-checkout", "set", on_disk)
    plan = sandbox.supervise("plan", "--json").json
    assert (plan["waves"], plan["warnings"]) == ([["core"], ["api"]], [])
