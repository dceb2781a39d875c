import random

import pytest

from boundary.ownership import Owner, Ownership, OwnershipSpec
from boundary.ownership_file import parse_ownership
from boundary.patterns import Pattern
from boundary.problems import InvalidInput
from boundary.verdict import Change, Scope, judge
from tests.boundary.test_patterns import PATHS, random_pattern

OWNERSHIP = parse_ownership(b"""
owners:
  core: {paths: core, depends_on: api}
  plugin: {paths: core/plugin, depends_on: core}
  api: {paths: [api], except: api/generated, depends_on: core}
reserved: [api/package.json, api/lock]
discard: api/lock
""")


def test_the_longest_prefix_wins_and_except_withdraws():
    paths = ["core/a", "core/plugin/a", "core/plugins", "api/generated/a", "README.md"]
    assert [OWNERSHIP.owner_of(path) for path in paths] == ["core", "plugin", "core", None, None]


def test_dependencies_are_transitive_and_survive_cycles():
    assert OWNERSHIP.dependencies("plugin") == {"core", "api"}
    assert OWNERSHIP.dependencies("core") == {"api"}


def test_an_outer_owner_cannot_own_what_an_inner_one_covers():
    assert not OWNERSHIP.could_own("core", Pattern.parse("core/plugin/*.js"))
    assert OWNERSHIP.could_own("core", Pattern.parse("**/*.js"))


@pytest.mark.parametrize("seed", range(100))
def test_no_tie_or_possible_owner_is_overlooked(seed):
    rng = random.Random(seed)
    owners = {
        name: Owner((random_pattern(rng),), tuple(random_pattern(rng) for _ in range(rng.randint(0, 1))))
        for name in "xyz"
    }
    ownership, probe = Ownership(OwnershipSpec(owners=owners)), random_pattern(rng)
    tied = any(ownership.ties())
    for path in PATHS:
        owner = ownership.owner_of(path)
        assert tied or (owner is None) == (not ownership.claims(path)), path
        assert owner is None or not probe.matches(path) or ownership.could_own(owner, probe), path


def test_every_mistake_is_listed_with_its_line_and_a_hint():
    with pytest.raises(InvalidInput) as refusal:
        parse_ownership(b"""version: 2
owners:
  a: {paths: src, depends_on: [bee]}
  be: {paths: src}
  c: {paths: ['!x']}
  d: {}
  'e,f': {paths: e}
chek: make
setup: one
setup: two
""")
    problems = refusal.value.problems
    assert [problem.line for problem in problems] == [1, 3, 4, 5, 6, 7, 8, 10]
    assert all(problem.hint for problem in problems)
    assert (problems[1].hint, problems[6].hint) == ("did you mean 'be'?", "did you mean 'check'?")


@pytest.mark.parametrize("text", [b"", b"owners: {}", b"- a", b"owners: [a]", b"\xff"])
def test_a_file_without_owners_is_refused(text):
    with pytest.raises(InvalidInput):
        parse_ownership(text)


def patterns(*texts):
    return tuple(map(Pattern.parse, texts))


@pytest.mark.parametrize(
    ("path", "scope", "outcome"),
    [
        ("ownership.yaml", Scope(exclusive=True), "config"),
        ("api/a", Scope(exclusive=True, protect=patterns("api")), "protected"),
        ("api/lock", Scope(protect=patterns("api/lock")), "protected"),
        ("api/lock", Scope(exclusive=True), "allowed"),
        ("api/lock", Scope(owners=("api",)), "discarded"),
        ("api/package.json", Scope(owners=("api",), paths=patterns("api/package.json")), "reserved"),
        ("api/a", Scope(owners=("api",)), "allowed"),
        ("core/plugin/a", Scope(owners=("core",)), "foreign"),
        ("core/plugin/a", Scope(paths=patterns("core")), "allowed"),
        ("api/generated/a", Scope(owners=("api",)), "unowned"),
    ],
)
def test_the_first_rule_that_applies_decides(path, scope, outcome):
    verdict = judge([Change(path, "modified")], scope, OWNERSHIP)
    outcomes = [violation.rule for violation in verdict.violations] + ["discarded"] * len(verdict.discarded)
    assert (outcomes or ["allowed"]) == [outcome]


def test_a_verdict_lists_every_violation_with_its_owner():
    changes = [Change("core/a", "deleted"), Change("api/a", "modified"), Change("x", "added")]
    assert judge(changes, Scope(owners=("api",)), OWNERSHIP).violations == [
        ("core/a", "deleted", "core", "foreign"),
        ("x", "added", None, "unowned"),
    ]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("checks: {a: make}", "write 'a: {run: COMMAND}'"),
        ("  b: pkg/b", "write 'b: {paths: [DIRECTORY]}'"),
        ("checks: make", "write 'key: value' lines under it"),
        ("check_jobs: many", "write a whole number, such as 2, or auto"),
    ],
)
def test_a_hint_shows_what_may_be_written(text, hint):
    with pytest.raises(InvalidInput) as raised:
        parse_ownership(f"owners:\n  a: {{paths: a}}\n{text}".encode())
    assert [problem.hint for problem in raised.value.problems] == [hint]
