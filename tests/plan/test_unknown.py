"""What `plan` says where it could not read the edges, or where most owners are examples."""

import json

GEMS = {f"{name}/{file}": "" for name in ("core", "web") for file in (f"{name}.gemspec", "lib/x.rb")}
NODE = {f"{name}/package.json": json.dumps({"name": name}) for name in "ab"}


def test_owners_with_unknown_edges_are_never_called_independent(sandbox):
    sandbox.write(GEMS)
    out = sandbox.supervise("plan").out
    assert out.startswith("It is unknown whether any two of the 2 owners are independent.")
    assert "core/core.gemspec, web/web.gemspec" in out
    assert "can run in parallel" not in out
    plan = json.loads(sandbox.supervise("plan", "--json").out)
    assert plan["packages"][0] == {
        "path": "core",
        "name": None,
        "ecosystem": "other",
        "owner": "core",
        "unread": "core/core.gemspec",
    }
    assert (plan["unknown_edges"], plan["waves"]) == (["core", "web"], [["core"], ["web"]])
    assert "core (unknown edges)" in sandbox.supervise("plan", "--graph", "dot").out


def test_the_known_owners_are_still_counted_and_the_file_marks_the_rest(sandbox):
    sandbox.write(GEMS | NODE)
    assert sandbox.supervise("plan", "--write").out.startswith("At least 2 of 4 owners can run in parallel.")
    assert (sandbox.repo / "ownership.yaml").read_text().count("# Unknown edges") == 2
    sandbox.supervise("plan", "--check")


def test_teams_are_not_called_independent_where_no_import_was_read(sandbox):
    sandbox.write({"CODEOWNERS": "/a/ @acme/a\n/b/ @acme/b\n", "a/A.java": "", "b/b.proto": ""})
    assert sandbox.supervise("plan", "--codeowners").out.startswith("It is unknown whether")


def test_examples_do_not_count_as_parallel_work(sandbox):
    files = {"pyproject.toml": '[project]\nname = "lib"', "src/lib/a.py": "", "src/lib/b.py": ""}
    sandbox.write(files | {f"examples/{n}/pyproject.toml": f'[project]\nname = "e{n}"' for n in range(10)})
    out = sandbox.supervise("plan").out
    assert out.startswith("No owners of source can run in parallel: there is only one.")
    assert "10 of examples" in out
    assert "supervise plan --split src/lib" in out


def test_a_check_that_leaves_out_what_was_not_read_says_so(sandbox):
    sandbox.write(GEMS | {"tool/Cargo.toml": "[package]"})
    assert (
        "the check has no step for what was not read: core/core.gemspec"
        in sandbox.supervise("plan", "--write").err
    )


def test_what_has_no_owner_is_named(sandbox):
    sandbox.write(NODE | {"firmware/main.xyz": "", "firmware/pins.xyz": "", ".github/ci.yml": ""})
    [line] = [line for line in sandbox.supervise("plan").out.splitlines() if line.startswith("No owner:")]
    assert line.split(None, 2)[2].startswith("firmware/ (2 files)")
    assert ".github" not in line
