"""GitLab's CODEOWNERS: how it is recognised, its rules, and their translation into owners."""

import random

import pytest

from boundary.codeowners_forge import find_codeowners
from boundary.codeowners_globs import in_common, matches, matching, parse_glob
from boundary.tree import Tree
from tests.boundary.test_codeowners import adopted


def owners_of(text, *files):
    ownership, found = adopted(text, files)
    assert found.source.forge == "GitLab"
    return [ownership.owner_of(file) for file in files]


@pytest.mark.parametrize(
    ("files", "file", "forge"),
    [
        ({".gitlab/CODEOWNERS": "* @a"}, ".gitlab/CODEOWNERS", "GitLab"),
        ({".gitlab/CODEOWNERS": "", "docs/CODEOWNERS": ""}, "docs/CODEOWNERS", "GitLab"),
        ({".gitlab/CODEOWNERS": "", ".github/CODEOWNERS": "[Docs]"}, ".github/CODEOWNERS", "GitHub"),
        ({"CODEOWNERS": "* @a", ".gitlab-ci.yml": ""}, "CODEOWNERS", "GitLab"),
        ({"CODEOWNERS": "* @a", ".gitlab-ci.yml": "", ".github/x": ""}, "CODEOWNERS", "GitHub"),
        *(
            ({"CODEOWNERS": text}, "CODEOWNERS", "GitLab")
            for text in ("[QA]", "^[A] @a", "[A][2] @a", "[QA] @a\n/b/", "[Docs] @a", "* @a/b/c", "* @@owner")
        ),
        *(
            ({"CODEOWNERS": text}, "CODEOWNERS", "GitHub")
            for text in ("* @a/b", "[Mm]akefile @a", "[ab] @a\nc @a", "!a", "# [Docs]\n* @a # or @a/b/c")
        ),
    ],
)
def test_the_forge_is_told_by_place_then_syntax_then_its_other_files(files, file, forge):
    source = find_codeowners(Tree(files, lambda path: files[path].encode()))
    assert (source.file, source.forge) == (file, forge)


@pytest.mark.parametrize(
    ("pattern", "hits", "misses"),
    [
        ("*", ["a", "a/.b"], []),
        ("*.js", ["a.js", "x/.js"], ["a.js/b", "a.JS"]),
        ("/docs", ["docs"], ["docs/a", "x/docs"]),
        ("docs/", ["docs/a", "x/docs/a/b"], ["docs"]),
        ("a/b.md", ["a/b.md", "x/a/b.md"], ["xa/b.md"]),
        ("/a/**", ["a/x"], ["a/x/y"]),
        ("/a/**/b", ["a/b", "a/x/y/b"], ["a/b/c"]),
        (r"/my\ app/\[id\]/", ["my app/[id]/a"], ["my app/i/a"]),
        (r"\#a", ["#a"], ["a"]),
        ("/v[1-3][!a]", ["v2b"], ["v4b", "v2a", "v2/"]),
        ("/a[b", [], ["a[b", "ab"]),
        ("/{a,b}", ["{a,b}"], ["a"]),
        ("*a" * 30 + "b", ["a" * 30 + "b"], ["a" * 200]),
    ],
)
def test_patterns_match_as_on_gitlab(pattern, hits, misses):
    assert matching(parse_glob(pattern), sorted(hits + misses)) == sorted(hits)


def test_what_two_globs_have_in_common():
    def common(a, b):
        return ["/".join(glob) for glob in in_common(parse_glob(a), parse_glob(b))]

    assert common("/docs/", "*.md") == ["docs/**/*.md"]
    assert common("/a/test_*.py", "*.py") == ["a/test_*.py"]
    assert common("/test_*", "*.py") == ["test_*.py"]
    assert common("/a/", "/b/") == []


def test_lines_that_meet_where_no_pattern_says_are_listed_as_files():
    text = "[One]\n/d/ @d\n[Two]\na? @a\n[Three]\n?b @b"
    files = ["d/ab", "d/zz", *(f"{name}/{file}" for name in "efg" for file in ("ax", "xb"))]
    assert owners_of(text, *files)[:4] == ["a+b+d", "d", "a", "b"]


def test_default_owners_hold_for_their_own_heading():
    text = "[Docs][2] @g/sub/docs\n/a/\n/b/ @jo.doe\n[DOCS]\n/a/free\n/c @@Maintainers me@example.com"
    assert owners_of(text, "a/x", "b/x", "a/free", "c") == ["docs", "jo.doe", None, "maintainer+me"]


def test_every_section_applies_and_one_name_is_one_section():
    text = "/a/ @a\n[Docs]\n*.md @old\n[Go]\n*.go @go\n[docs]\n*.md @docs"
    assert owners_of(text, "a/x", "a/x.md", "x.md", "a/x.go") == ["a", "a+docs", "docs", "a+go"]
    ownership, _ = adopted(text, ["a/x", "a/x.md", "x.md"])
    assert ownership.owner_of("a/new/y.md") == "a+docs"


def test_an_optional_section_has_only_what_no_required_one_claims():
    text = "^[Prose] @docs\n*.md\n[Code] @a\n/a/\n!/a/free.md"
    assert owners_of(text, "a/x.md", "x.md", "a/free.md") == ["a", "docs", "docs"]
    assert owners_of(text + "\n[prose]\n/b @b", "a/x.md") == ["a+docs"]


def test_an_exclusion_holds_for_its_whole_section_and_no_other():
    text = "[Ruby]\n!/conf/\n*.rb @ruby\n/conf/a.rb @late\n[Ops]\n/conf/b.rb @ops"
    assert owners_of(text, "x.rb", "conf/a.rb", "conf/b.rb") == ["ruby", None, "ops"]


def test_what_gitlab_reads_otherwise_than_it_looks_is_named_by_line():
    lines = ["[Docs] @d", "/a @x", "/b @x # ask @y", "/c # why", "/d x @x", "[Open", "[Mm]akefile @m"]
    ownership, found = adopted("\n".join([*lines, "/e @x", "e @z # fine"]), ["a/x", "b", "c", "d", "e"])
    notes = {note.line: note.message for note in found.notes}
    assert list(notes) == [2, 3, 4, 5, 6, 7, 8]
    assert "needs a '/'" in notes[2] and "to nobody" in notes[4] and "decided by line 9" in notes[8]
    assert [ownership.owner_of(path) for path in ("a/x", "b", "c", "d")] == [None, "x+y", None, "x"]


def test_any_file_gives_valid_owners_that_agree_with_each_section():
    directories, names = ["a", "ab", "b", "{c}"], ["x.js", "y.md", "ay.md", "z"]
    for seed in range(200):
        pick = random.Random(seed)
        files = {
            "/".join([*pick.choices(directories, k=pick.randrange(4)), pick.choice(names)]) for _ in range(30)
        }
        lines, teams = ["[Own]", "/CODEOWNERS @p"], {path: {"": set(), "^": set()} for path in files}
        for number in range(pick.randint(1, 4)):
            lines.append(f"{(mark := pick.choice(['', '', '^']))}[Part {number}]")
            entries = {}
            for _ in range(pick.randint(1, 4)):
                parts = pick.choices([*directories, "*", "**", "a*", "[ab]"], k=pick.randrange(3))
                parts.append(pick.choice([*names, "a/", "b/", "*/", "*", "a*", "*.js", "*.md"]))
                pattern = pick.choice(["", "/"]) + "/".join(parts).replace("[", "?[")
                owner = pick.choice(["@p", "@q", "@r", "", "!"])
                lines.append(f"!{pattern}" if owner == "!" else f"{pattern} {owner}")
                entries.pop(parse_glob(pattern), None)
                entries[parse_glob(pattern)] = owner
            for path in files:
                owners = [owner for glob, owner in entries.items() if matches(glob, path)]
                teams[path][mark].update(filter(None, [] if "!" in owners else owners[-1:]))
        ownership, found = adopted("\n".join(lines), files)
        for path, team in teams.items():
            assert set(found.handles.get(ownership.owner_of(path), ())) == (team[""] or team["^"]), seed
