import random
from itertools import combinations

import pytest
import yaml

from boundary.artifacts import find_artifacts
from boundary.naming import name_owners
from boundary.ownership import Owner, Ownership, OwnershipSpec
from boundary.ownership_file import parse_ownership
from boundary.ownership_text import render_ownership
from boundary.waves import arrange
from tests.boundary.trees import graph_of, proposal_of, tree_of

MONOREPO = {
    "package.json": {"name": "@acme/top", "workspaces": ["packages/*"], "devDependencies": {"api": "*"}},
    "eslint.config.js": "",
    "scripts/release.js": "",
    ".github/workflows/ci.yml": "",
    "packages/api/package.json": {"name": "api", "main": "dist/api.js", "dependencies": {"core": "*"}},
    "packages/core/package.json": {"name": "core", "main": "lib/core.js"},
    "packages/core/lib/core.js": "",
}


def texts(patterns):
    return [pattern.text for pattern in patterns]


def test_a_root_that_only_holds_members_and_tools_is_the_supervisors():
    spec = proposal_of(MONOREPO).spec
    assert {name: owner.depends_on for name, owner in spec.owners.items()} == {
        "api": ("core",),
        "core": (),
        "scripts": (),
    }
    assert texts(spec.reserved) == [".github", "eslint.config.js", "package.json"]
    assert texts(spec.discard) == ["package-lock.json"]


def test_a_root_with_code_owns_what_its_members_do_not():
    ownership = Ownership(proposal_of(MONOREPO | {"src/main.js": ""}).spec)
    assert [ownership.owner_of(path) for path in ("src/new.js", "packages/api/x")] == ["top", "api"]
    assert ownership.owners["top"].depends_on == ("api",)


@pytest.mark.parametrize(("files", "name"), [({"go.mod": "module x.test/tool/v2"}, "tool"), ({}, "root")])
def test_one_package_or_none_gives_one_owner_of_everything(files, name):
    assert {n: texts(owner.paths) for n, owner in proposal_of(files).spec.owners.items()} == {name: ["."]}


def test_two_ecosystems_in_one_directory_share_an_owner_and_keep_their_lock_files():
    files = {"x/package.json": {"name": "x"}, "x/Cargo.toml": "[package]", "x/Cargo.lock": ""}
    spec = proposal_of(files).spec
    assert (len(graph_of(files).packages), list(spec.owners), spec.discard) == (2, ["x"], ())


def test_a_member_in_a_hidden_directory_is_not_reserved_away():
    files = {"package.json": {"workspaces": [".tools/x"]}, ".tools/x/package.json": {"name": "x"}}
    assert texts(proposal_of(files).spec.reserved) == ["package.json"]


def test_names_are_short_and_tell_directories_apart():
    expected = {
        "": "root",
        "packages/acme": "acme",
        "packages/hooks": "hooks",
        "packages/acme/example": "acme-example",
        "client/v3": "client-v3",
        "apps/web": "apps-web",
        "libs/web": "libs-web",
        "demo/old/acme": "old-acme",
    }
    assert name_owners(expected, "@x/acme") == expected


@pytest.mark.parametrize("seed", range(40))
def test_any_directories_give_a_file_that_reads_back_with_each_package_its_own(seed):
    rng = random.Random(seed)
    names = ["a", "a-b", "b", "no", "1.0", "a b", "a,b:", "#", "[id]", "{x}", "*", "é", "e\u0301", '"', "!x"]
    names += ["caf\udce9", "caf\udce8", "a\nb", "\u2028", "😀", "a\\b"]
    directories = {"/".join(rng.choices(names, k=rng.randint(1, 3))) for _ in range(12)}
    proposal = proposal_of({f"{directory}/go.mod": "module m" for directory in directories})
    text = render_ownership(proposal.spec)
    ownership = parse_ownership(text.encode())
    assert ownership.spec == proposal.spec
    assert list(yaml.safe_load(text)["owners"]) == list(proposal.spec.owners)
    for directory in directories:
        owner = ownership.owner_of(f"{directory}/go.mod")
        assert owner is not None
        if all(pattern.is_literal for pattern in ownership.owners[proposal.owner_at[directory]].paths):
            assert owner == proposal.owner_at[directory]


def test_artifacts_are_predicted_or_ignored_and_never_source():
    ignored = ["node_modules", "packages/core/coverage", "packages/core/coverage/html", "a/__pycache__"]
    assert find_artifacts(tree_of(MONOREPO), graph_of(MONOREPO), proposal_of(MONOREPO), ignored) == [
        ("node_modules", ["api", "core"], True),
        ("packages/api/dist", ["api"], False),
        ("packages/core/coverage", ["core"], True),
    ]


def test_cargo_builds_where_its_configuration_says():
    files = {"x/Cargo.toml": "[package]", ".cargo/config.toml": "build.target-dir = 'out'"}
    assert graph_of(files).outputs == {"out": ["x"]}


@pytest.mark.parametrize("seed", range(60))
def test_waves_obey_the_scheduling_rule(seed):
    rng = random.Random(seed)
    names = [f"o{index}" for index in range(rng.randint(1, 14))]
    uses = {name: tuple(other for other in names if other != name and rng.random() < 0.13) for name in names}
    reach = Ownership(OwnershipSpec(owners={n: Owner(depends_on=uses[n]) for n in names})).dependencies
    arranged = arrange(uses)
    assert sorted(name for wave in arranged.waves for name in wave) == sorted(names)
    wave_of = {name: index for index, wave in enumerate(arranged.waves) for name in wave}
    for a, b in combinations(names, 2):
        mutual = a in reach(b) and b in reach(a)
        assert mutual == any(a in cycle and b in cycle for cycle in arranged.cycles)
        if mutual:
            assert wave_of[a] != wave_of[b]
        elif a in reach(b) or b in reach(a):
            assert wave_of[a] != wave_of[b]
            assert (wave_of[a] < wave_of[b]) == (a in reach(b))
    assert arranged.dependents == {name: sum(name in reach(other) for other in names) for name in names}


def test_a_long_chain_needs_no_recursion():
    chain = {f"o{index}": (f"o{index + 1}",) for index in range(3000)} | {"o3000": ()}
    assert len(arrange(chain).waves) == 3001
