"""What joins the teams of CODEOWNERS, and when nothing can be said."""

import pytest

from boundary.codeowners import adopt
from boundary.graph import read_graph
from boundary.imports import references
from boundary.ownership import OwnershipSpec
from boundary.standing import find_team_standing
from tests.boundary.trees import tree_of

TWO_TEAMS = "/a/ @o/a\n/b/ @o/b"


def teams(codeowners, files):
    """What each team uses, and the teams with unknown edges."""
    tree = tree_of(files | {".github/CODEOWNERS": codeowners})
    graph = read_graph(tree)
    proposal, _ = adopt(tree, graph, OwnershipSpec(), lambda within: references(tree, graph, within))
    uses = {name: list(owner.depends_on) for name, owner in proposal.spec.owners.items() if owner.depends_on}
    return uses, sorted(find_team_standing(tree, graph, proposal, (".js", ".go")).unknown)


def test_imports_pass_through_files_without_an_owner_even_in_a_circle():
    files = {
        "package.json": {"name": "top"},
        "a/i.js": 'import "../m/one.js"',
        "m/one.js": 'import "./two.js"',
        "m/two.js": 'import "./one.js"; export * from "../b/i.js"',
        "b/i.js": "",
    }
    assert teams(TWO_TEAMS, files) == ({"a": ["b"]}, [])


def test_an_import_of_a_package_reaches_the_teams_of_its_source_only():
    files = {
        "package.json": {"workspaces": ["p/*"]},
        "p/a/package.json": {"name": "a"},
        "p/a/i.js": 'import "b"',
        "p/b/package.json": {"name": "b"},
        "p/b/i.js": "",
    }
    assert teams("* @o/rest\n/p/a/ @o/a\n/p/b/*.js @o/b", files) == ({"a": ["b"]}, [])


def test_a_go_package_is_all_the_files_of_its_directory():
    files = {
        "go.mod": "module x",
        "a/a.go": 'package a\nimport "x/b"',
        "b/b.go": "",
        "b/c.go": "",
        "b/d/d.go": "",
    }
    assert teams(TWO_TEAMS + "\n/b/c.go @o/c\n/b/d/ @o/d", files) == ({"a": ["b", "c"]}, ["b", "c"])


@pytest.mark.parametrize(
    ("code", "unknown"),
    [
        (["a/a.rb", "b/b.rb"], ["a", "b"]),
        (["a/a.rb", "b/README.md"], ["a"]),
        (["a/a.js", "a/vendor/x.c", "b/README.md"], []),
    ],
)
def test_a_manifest_at_the_root_says_nothing_of_another_language(code, unknown):
    files = {"package.json": {"devDependencies": {"prettier": "3"}}} | dict.fromkeys(code, "")
    assert teams(TWO_TEAMS, files) == ({}, unknown)


def test_a_package_that_is_imported_by_name_is_not_its_tests_or_examples():
    users = dict.fromkeys(["examples/e.js", "docs/d.js", "test/t.js"], 'import "top"')
    files = {"package.json": {"name": "top"}, "src/index.js": ""} | users
    uses, _ = teams("/src/ @o/core\n/examples/ @o/ex\n/docs/ @o/docs\n/test/ @o/qa", files)
    assert uses == {name: ["core"] for name in ("ex", "docs", "qa")}


def test_a_go_test_may_use_its_directory_but_is_never_used():
    files = {"go.mod": "module x", "a/a.go": "", "a/a_test.go": "", "b/b.go": ""}
    assert teams(TWO_TEAMS + "\n*_test.go @o/qa", files) == ({}, ["qa"])
