"""CODEOWNERS: GitHub's rules, and their translation into owners."""

import random

import pytest

from boundary.codeowners import adopt
from boundary.codeowners_file import Codeowners, read_codeowners
from boundary.graph import read_graph
from boundary.ownership import OwnershipSpec
from boundary.ownership_file import parse_ownership
from boundary.ownership_text import render_ownership
from boundary.problems import InvalidInput
from boundary.tree import Tree


def adopted(text, files):
    files = {"CODEOWNERS": text} | (files if isinstance(files, dict) else dict.fromkeys(files, ""))
    tree = Tree(files, lambda path: files[path].encode() if path in files else None)
    proposal, found = adopt(tree, read_graph(tree), OwnershipSpec(), lambda _: ())
    return parse_ownership(render_ownership(proposal.spec).encode()), found


@pytest.mark.parametrize(
    ("pattern", "hits", "misses"),
    [
        ("*", ["a", "a/.b"], []),
        ("*.js", ["a.js", "x/a.js"], ["a.JS", "a.jsx"]),
        ("/build/logs/", ["build/logs/a/b"], ["x/build/logs/a", "build/logs"]),
        ("docs/*", ["docs/a.md"], ["docs/a/b.md", "x/docs/a.md"]),
        ("apps/", ["apps/a", "x/apps/a/b"], ["x/apps"]),
        ("**/logs", ["logs/a", "x/y/logs/a", "x/logs"], ["blogs/a"]),
        ("a/**/b", ["a/b", "a/x/y/b/c"], ["x/a/b"]),
        ("a/**/", ["a/x/y"], ["a/x"]),
        ("*/", ["a/x"], ["a"]),
        ("a*******b", ["ab", "x\ny/a-b"], ["a/b"]),
        ("a/**", ["a/x/y"], ["a"]),
        (r"/my\ app/\[id\]", ["my app/[id]/a"], ["my app/i/a"]),
        (r"a\*", ["a*"], ["ab"]),
    ],
)
def test_patterns_match_as_on_github(pattern, hits, misses):
    source = Codeowners("CODEOWNERS", f"{pattern} @acme/a # why")
    assert [path for path in hits + misses if source.deciding(path)] == hits


def test_the_first_place_counts_and_a_huge_file_does_not():
    assert read_codeowners(Tree(["CODEOWNERS", ".github/CODEOWNERS"], lambda _: b"")).file.startswith(".git")
    with pytest.raises(InvalidInput, match="3 MB"):
        read_codeowners(Tree(["docs/CODEOWNERS"], lambda _: b"#" * 3 * 2**20))


def test_what_is_not_taken_over_is_named_by_line():
    lines = ["* @acme/a", "!d @acme/b", "[ab] @acme/b", r"\#d @acme/b", "d acme", "/gone @acme/b"]
    ownership, found = adopted(
        "\n".join([*lines, "/d/e @acme/b", "/d @acme/c", "/d/* @acme/d"]), ["d/e/f", "d/g"]
    )
    assert [note.line for note in found.notes] == [2, 3, 4, 5, 6, 7, 9]
    assert [ownership.owner_of(path) for path in ("x", "d/e/f", "d/g")] == ["a", "c", "d"]


def test_a_line_that_could_take_minutes_to_match_is_skipped_by_name():
    source = Codeowners("CODEOWNERS", f"{'*a' * 5} @acme/a\n{'*a' * 6} @acme/b")
    assert [rule.line for rule in source.rules] == [1]
    assert "more than 5 '*'" in source.skipped[0].message


def test_a_file_that_ends_with_another_owner_is_a_warning():
    _, found = adopted("*.js @acme/js\n*.py @acme/py", ["a.js/b.py"])
    assert "CODEOWNERS:2: gives 1 file to @acme/py, but here there is no owner: a.js/b.py" in map(
        str, found.notes
    )


def test_a_team_is_split_only_if_a_file_needs_it():
    text = "/a @acme/p\n*.md @acme/q\n/b @acme/p"
    assert set(adopted(text, ["a/x.md", "b/y"])[0].owners) == {"p", "q"}
    ownership, found = adopted(text, ["a/x.md", "b/y.md"])
    assert [ownership.owner_of(path) for path in ("a/x.md", "b/y.md")] == ["q", "p-2"]
    assert [note.line for note in found.notes] == [3]


def test_names_are_short_and_unique():
    text = "/a @acme/api\n/b @other/api\n/c @acme/web docs@example.com\n/d docs@example.com @Acme/Web"
    assert set(adopted(text, "abcd")[0].owners) == {"acme-api", "other-api", "web+docs"}


def test_dependencies_pass_through_unowned_packages_and_spare_prose():
    files = {"package.json": '{"workspaces": ["*"]}'}
    for name, used in (("a", "b"), ("b", "c"), ("c", "z")):
        manifest = f'{{"name": "{name}", "version": "1.0.0", "dependencies": {{"{used}": "*"}}}}'
        files |= {f"{name}/package.json": manifest, f"{name}/index.js": "", f"{name}/README.md": ""}
    owners = adopted("/a @acme/a\n/c @acme/c\n*.md @acme/docs", files)[0].owners
    assert {name: owner.depends_on for name, owner in owners.items()} == {"a": ("c",), "c": (), "docs": ()}


def test_any_file_gives_valid_owners_that_agree_with_github():
    for seed in range(400):
        pick = random.Random(seed)
        directories, names = ["a", "ab", "b", "{c}"], ["x.js", "y.md", "z"]
        files = {
            "/".join([*pick.choices(directories, k=pick.randrange(4)), pick.choice(names)]) for _ in range(30)
        }
        lines = []
        for _ in range(pick.randint(1, 9)):
            parts = pick.choices([*directories, "*", "**", "a*", "?"], k=pick.randrange(3))
            parts.append(pick.choice([*directories, *names, "*", "*", "**", "*.js", "*.md"]))
            pattern = pick.choice(["", "/"]) + "/".join(parts) + pick.choice(["", "", "/"])
            lines.append(f"{pattern} {pick.choice(['@acme/p', '@acme/q', '@acme/r', ''])}")
        ownership, found = adopted("\n".join([*lines, "/CODEOWNERS @acme/p"]), files)
        for path in files:
            rule = found.source.deciding(path)
            assert found.handles.get(ownership.owner_of(path), ()) == (rule.handles if rule else ()), (
                seed,
                path,
            )
