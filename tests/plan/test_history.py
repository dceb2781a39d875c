"""What `plan` takes from a repository's history: whose the tests are, the merge paths and the backtest."""

import json
import subprocess

import pytest
import yaml

from tests.plan.test_plan import workspace

LINES = [f"line {number}\n" for number in range(100)]


def history(sandbox, changes, author="A"):
    """Commits each {path: text, or None to delete}, or (subject, that), in one git process."""
    stream, start = "", f"from {sandbox.git('rev-parse', 'HEAD')}\n"
    for number, change in enumerate(changes):
        subject, files = change if isinstance(change, tuple) else ("Work", change)
        stream += "commit refs/heads/main\n"
        stream += f"committer {author} <a@example.com> {1_700_000_000 + number} +0000\n"
        stream += f"data {len(subject)}\n{subject}\n{start}"
        for path, text in files.items():
            stream += f"D {path}\n" if text is None else f"M 644 inline {path}\ndata {len(text)}\n{text}\n"
        start = ""
    subprocess.run(
        ["git", "fast-import", "--quiet"],
        cwd=sandbox.repo,
        env=sandbox.env,
        input=stream.encode(),
        check=True,
    )
    sandbox.git("reset", "-q", "--hard")


def touching(*paths, times=4):
    return [dict.fromkeys(paths, f"{paths} {number}\n") for number in range(times)]


def source(name):
    return f"packages/{name}/index.js"


def plan(sandbox, *flags, cwd=None):
    return sandbox.supervise("plan", "--json", *flags, cwd=cwd).json


@pytest.fixture
def three(sandbox):
    sandbox.commit(workspace(api=[], core=[], web=[]))
    return sandbox


def test_changelogs_and_changesets_are_merged_by_name(three):
    names = ["CHANGELOG.md", "packages/api/CHANGELOG.md", "packages/web/CHANGELOG.md", "changelog.d/1.rst"]
    code = ["packages/api/src/history.md", "packages/core/changes.js", "news/index.js"]
    three.commit(dict.fromkeys([*names, *code, ".changeset/config.json"], "{}"))
    three.supervise("plan", "--write")
    assert yaml.safe_load(three.read("ownership.yaml"))["merge"] == [
        ".changeset/**/*.md",
        "CHANGELOG.md",
        "changelog.d",
        "packages/*/CHANGELOG.md",
    ]
    three.commit()
    three.write({source("api"): "1", ".changeset/brave-owls.md": "Fix"})
    three.supervise("audit", "--owner", "api")
    three.write({".changeset/config.json": "[]"})
    three.supervise("audit", "--owner", "api", expect=1)


def test_a_lone_package_owns_its_manifest_and_a_workspace_reserves_it(sandbox):
    sandbox.commit({"package.json": '{"name": "a"}', "index.js": "", ".npmrc": ""})
    assert plan(sandbox)["reserved"] == [".npmrc"]
    sandbox.commit({"package.json": '{"name": "a", "workspaces": ["b"]}', "b/package.json": '{"name": "b"}'})
    assert "package.json" in plan(sandbox)["reserved"]


def test_a_separate_folder_of_tests_goes_to_the_owner_that_it_changes_with(three):
    history(three, touching(source("api"), "tests/a.test.js") + touching(source("web")))
    assert plan(three)["owners"]["api"]["paths"] == ["packages/api", "tests"]
    assert plan(three)["merge"] == []
    assert plan(three, "--no-imports")["owners"]["api"]["paths"] == ["packages/api"]
    assert "they change with: tests to api" in three.supervise("plan", "--write").out
    three.commit()
    three.supervise("plan", "--check")


def test_two_changes_are_not_enough(three):
    history(three, touching(source("api"), "tests/a.test.js", "docs/a.md", times=2))
    found = plan(three)
    assert (found["owners"]["api"]["paths"], found["merge"]) == (["packages/api"], [])


def test_what_changes_with_many_owners_is_merged_but_no_source_or_manifest(three):
    three.commit({"examples/site/package.json": '{"name": "site"}', "examples/site/main.js": ""})
    shared = ["tests/a.test.js", "docs/a.md", "examples/site/README.md", "examples/site/main.js"]
    code = ["packages/core/registry.js", "packages/core/package.json"]
    owners = ("api", "web", "cli")
    changes = [c for name in owners for paths in (shared, code) for c in touching(source(name), *paths)]
    manifest = {"packages/cli/package.json": '{"name": "cli"}', "packages/core/package.json": "{}"}
    history(three, [*changes, manifest])
    found = plan(three)
    assert found["merge"] == ["docs", "examples/**/*.md", "tests"]
    assert not [c for c in found["merge_candidates"] if c["path"].endswith((".js", ".json"))]


def test_a_file_that_is_no_code_is_suggested(three):
    history(three, [change for name in ("api", "core", "web") for change in touching(source(name), "words")])
    assert plan(three)["merge"] == []
    assert "Could merge:   words (3 owners)" in three.supervise("plan").out


def test_new_commits_make_no_drift_and_move_no_owner_of_a_run(three):
    three.commit({"e2e/package.json": '{"name": "e2e"}', "CHANGELOG.md": ""})
    three.write({"ownership.yaml": yaml.safe_dump({"owners": plan(three)["owners"], "discard": "*.yaml"})})
    three.commit()
    history(three, touching(source("api"), "e2e/a.test.js", "docs/a.md"))
    assert "e2e" not in plan(three)["owners"]
    three.supervise("plan", "--check")

    history(three, [{"ownership.yaml": None}])
    assert "owned by e2e" in three.supervise("who", "e2e/a.test.js").out
    assert "without what the history adds" in three.supervise("plan").out
    three.supervise("plan", "--write")
    three.supervise("plan", "--check")


def edits_of_one_file(places):
    lines = list(LINES)
    for number, place in enumerate(places):
        lines[place] = f"change {number}\n"
        yield {source("api"): "".join(lines)}


@pytest.mark.parametrize(
    ("places", "merging"),
    [(range(0, 80, 5), 8), ([7] * 16, 1), ([7, 50] * 8, 2)],
    ids=["lines apart", "one line", "two lines"],
)
def test_the_speed_up_by_merging_follows_the_lines(sandbox, places, merging):
    sandbox.commit(workspace(api=[], core=[]) | {source("api"): "".join(LINES)})
    history(sandbox, edits_of_one_file(places))
    found = plan(sandbox)["history"]
    assert (found["changes"], found["fit"], found["speedup"]) == (16, 1, {"wait": 1, "merge": merging})


@pytest.mark.parametrize(("uses", "waiting"), [([], 2), (["core"], 1)])
def test_the_speed_up_by_waiting_follows_owners_and_dependencies(sandbox, uses, waiting):
    sandbox.commit(workspace(api=uses, core=[]))
    history(sandbox, [{f"packages/{name}/{n}.js": "1"} for n in range(8) for name in ("api", "core")])
    assert plan(sandbox)["history"]["speedup"] == {"wait": waiting, "merge": 8}


def test_the_plan_leads_with_the_backtest(three):
    fitting = [{f"packages/api/{number}.js": "1"} for number in range(12)]
    reserved = [
        {source("web"): str(n), "package.json": json.dumps({"private": True, "n": n})} for n in range(3)
    ]
    history(three, [*fitting, *reserved, {source("api"): "1", "packages/api/x.js": "1", source("core"): "1"}])
    first, second, third, fourth, *_ = three.supervise("plan").out.splitlines()
    assert first == "75% of your last 16 changes fit one owner."
    assert second == "The rest strayed into: package.json (3), packages/core (1)"
    assert "by waiting" in third
    assert "by merging" in third
    assert "estimate from history" in fourth
    assert plan(three, "--no-imports")["history"] is None


def test_what_is_no_task_does_not_count(three):
    history(three, touching(source("api"), times=15))
    sweep = {f"packages/web/{number}.js": "1" for number in range(101)}
    history(three, [("Release 1.2.0", {source("core"): "1"}), sweep, {"tasks.yaml": "tasks: []"}])
    history(three, touching(source("web")), author="upkeep[bot]")
    assert plan(three)["history"] is None
    history(three, [{source("core"): "2"}])
    assert plan(three)["history"]["changes"] == 16


def test_a_shallow_or_partial_clone_is_read_as_far_as_it_goes_and_nothing_is_fetched(sandbox):
    sandbox.commit(workspace(api=[], core=[]) | {source("api"): "".join(LINES)})
    history(sandbox, edits_of_one_file(range(0, 96, 4)))
    sandbox.git("config", "uploadpack.allowFilter", "true")
    found = {}
    for number, flag in enumerate(("--depth=1", "--depth=17", "--filter=blob:none", "--filter=tree:0")):
        clone = sandbox.outside / str(number)
        sandbox.git("clone", "-q", flag, sandbox.repo.as_uri(), clone)
        before = sandbox.git("count-objects", "-v", cwd=clone)
        found[flag] = plan(sandbox, cwd=clone)["history"]
        assert sandbox.git("count-objects", "-v", cwd=clone) == before
    assert found["--depth=1"] is found["--filter=tree:0"] is None
    assert (found["--depth=17"]["changes"], found["--depth=17"]["speedup"]["merge"]) == (16, 8)
    assert found["--filter=blob:none"]["unread"] == 24
    assert "It assumes a conflict for 24 edits" in sandbox.supervise("plan", cwd=sandbox.outside / "2").out


def test_a_packages_own_tests_stay_with_it_though_they_hold_packages(three):
    three.commit({"packages/web/test/app/package.json": '{"name": "app"}'})
    history(three, touching(source("api"), "packages/web/test/a.test.js"))
    assert plan(three)["owners"]["api"]["paths"] == ["packages/api"]


def test_source_that_is_named_like_examples_is_not_merged(three):
    others = ["packages/kit/tests/test_a.py", "packages/kit/setup.py", "packages/kit/docs/conf.py"]
    three.commit({"packages/kit/pyproject.toml": '[project]\nname = "kit"'} | dict.fromkeys(others, ""))
    history(three, touching(source("api"), "packages/kit/sample/core.py"))
    assert plan(three)["merge"] == []


@pytest.mark.parametrize(
    "manifest, merged",
    [("shop/pom.xml", "/**/*.md"), ("shop/setup.py", "/**/*.md"), ("fixtures/shop/package.json", "")],
)
def test_no_manifest_of_any_kind_is_merged_unless_it_is_a_fixture(three, manifest, merged):
    three.commit({f"examples/{manifest}": "{}"})
    history(three, touching(source("api"), "examples/a.md", "examples/a.js"))
    assert plan(three)["merge"] == [f"examples{merged}"]


def test_a_package_that_comes_to_lie_in_a_merge_path_is_named(three):
    history(three, touching(source("api"), "examples/a.js"))
    three.supervise("plan", "--write")
    members = "packages: [packages/*, examples/*]"
    three.commit({"pnpm-workspace.yaml": members, "examples/shop/package.json": '{"name": "shop"}'})
    assert "source and manifest of examples/shop" in three.supervise("plan", "--check").text


def test_a_folder_of_changes_is_merged_without_code_or_settings(three):
    names = ["changes/core.clj", "changelogs/config.yaml", "changelogs/fragments/1.yml", "CHANGELOG/3.md"]
    three.commit(dict.fromkeys(names, ""))
    assert plan(three)["merge"] == ["CHANGELOG", "changelogs/fragments"]


def test_a_lone_python_package_owns_its_setup_files(sandbox):
    sandbox.commit(
        {"pyproject.toml": '[project]\nname = "a"', "setup.py": "", "setup.cfg": "", "tox.ini": ""}
    )
    assert plan(sandbox)["reserved"] == ["tox.ini"]


def test_the_backtest_is_of_the_file_that_runs_follow(three):
    history(three, touching(source("api"), source("web"), times=16))
    assert (plan(three)["history"]["of"], plan(three)["history"]["fit"]) == ("proposal", 0)
    three.write({"ownership.yaml": "owners: {all: {paths: [packages]}}"})
    assert (plan(three)["history"]["of"], plan(three)["history"]["fit"]) == ("file", 1)
    assert "fit one owner of your ownership.yaml." in three.supervise("plan").out
    three.write({"ownership.yaml": "owners: ["})
    assert plan(three)["history"]["of"] == "proposal"
