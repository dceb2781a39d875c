"""What a plan makes of manifests that it does not read, of fixtures, and of code without a manifest."""

import random
from itertools import combinations

import pytest

from boundary.commands import propose_commands
from boundary.drift import find_drift
from boundary.filekinds import is_code
from boundary.folders import role_of
from boundary.graph import read_graph
from boundary.imports import with_imports
from boundary.ownership import Owner, Ownership, OwnershipSpec
from boundary.proposal import propose
from boundary.split import split_owners, worth_splitting
from boundary.standing import find_standing
from boundary.tree import Tree
from boundary.waves import arrange
from tests.boundary.trees import graph_of, proposal_of, tree_of

WORKSPACE = {
    "package.json": {"name": "top", "workspaces": ["packages/*"]},
    "packages/a/package.json": {"name": "a"},
    "packages/b/package.json": {"name": "b"},
}
LONE = {"pyproject.toml": '[project]\nname = "lib"', "src/lib/a.py": "", "src/lib/b.py": ""}


def empty(*paths):
    return dict.fromkeys(paths, "")


def packages(files, ecosystem=None):
    return [p.path for p in graph_of(files).packages if ecosystem in (None, p.ecosystem)]


def standing(files):
    return find_standing(tree_of(files), graph_of(files), proposal_of(files))


def hint(files, path=None):
    return worth_splitting(tree_of(files), graph_of(files), proposal_of(files), path)


@pytest.mark.parametrize(
    "name",
    ["x.gemspec", "mix.exs", "BUILD.bazel", "CMakeLists.txt", "Package.swift", "setup.py", "build.sbt"],
)
def test_a_manifest_that_is_not_read_gives_an_owner_with_unknown_edges(name):
    files = empty(f"libs/a/{name}", f"libs/b/{name}")
    assert packages(files, "other") == ["libs/a", "libs/b"]
    assert standing(files).unknown == {"a": f"libs/a/{name}", "b": f"libs/b/{name}"}


def test_a_gem_with_a_package_json_is_not_known_by_that_alone():
    files = WORKSPACE | empty("packages/a/a.gemspec")
    assert standing(files).unknown == {"a": "packages/a/a.gemspec"}


def test_the_projects_of_rush_have_unknown_edges_and_no_false_warning():
    uses = {"name": "a", "dependencies": {"b": "workspace:*"}}
    files = {"rush.json": "{}", "apps/a/package.json": uses, "libs/b/package.json": {"name": "b"}}
    assert standing(files).unknown == {"a": "rush.json", "b": "rush.json"}
    assert graph_of(files).warnings == []


@pytest.mark.parametrize(
    ("files", "unread"),
    [
        ({"a/pyproject.toml": "[project]", "a/setup.py": ""}, None),
        ({"a/pyproject.toml": "[tool.ruff]", "a/setup.py": ""}, "a/setup.py"),
        ({"a/pyproject.toml": '[project]\ndynamic = ["version"]'}, None),
        ({"a/pyproject.toml": '[project]\ndynamic = ["dependencies"]'}, "a/pyproject.toml"),
        ({"a/package.json": "{"}, "a/package.json"),
        ({"a/package.json": {"dependencies": ["b"]}}, "a/package.json"),
        ({"a/package.json": {"dependencies": {"gone": "workspace:*"}}}, "a/package.json"),
    ],
)
def test_a_manifest_that_is_read_may_still_hide_edges(files, unread):
    assert graph_of(files).unknown.get("a") == unread
    assert not packages(files, "other")


def test_of_build_files_in_every_directory_the_topmost_with_code_counts():
    files = empty("CMakeLists.txt", "libs/CMakeLists.txt", "libs/a/CMakeLists.txt", "libs/a/a.c")
    files |= empty("libs/a/io/CMakeLists.txt", "libs/a/io/io.c", "libs/b/CMakeLists.txt", "libs/b/b.c")
    assert packages(files) == ["", "libs/a", "libs/b"]


@pytest.mark.parametrize(
    "extra",
    [
        empty("docs/requirements.txt", "docs/conf.py"),
        empty("plugin/BUILD.bazel", "plugin/p.py"),
        empty("commands/setup.py", "commands/__init__.py"),
        empty("site/Gemfile"),
        empty("tests/gems/a/a.gemspec"),
        empty("src/lib/native/CMakeLists.txt", "src/lib/native/n.c"),
    ],
    ids=lambda files: min(files),
)
def test_a_file_that_only_looks_like_a_manifest_makes_no_package(extra):
    assert packages(LONE | extra) == [""]


def test_an_unread_manifest_swallows_no_package_and_nests_in_its_own_kind():
    files = {"server/mix.exs": "", "server/apps/a/mix.exs": "", "server/web/package.json": {"name": "web"}}
    assert packages(files) == ["server", "server/apps/a", "server/web"]


def test_an_unread_manifest_at_the_root_is_not_reserved():
    assert proposal_of(LONE | empty("CMakeLists.txt")).spec.reserved == ()
    assert proposal_of(empty("setup.py", "setup.cfg", "a.py")).spec.reserved == ()


@pytest.mark.parametrize(
    "folder", ["e2e", "tests", "integration-tests", "integration", "test-apps", "x/spec"]
)
def test_a_manifest_that_the_workspace_leaves_out_below_tests_is_no_package(folder):
    files = WORKSPACE | {f"{folder}/one/package.json": {"name": "one"}, f"{folder}/two/Cargo.toml": "["}
    assert packages(files, "npm") == ["", "packages/a", "packages/b"]
    listed = files | {"package.json": {"workspaces": ["packages/*", f"{folder}/*"]}}
    assert f"{folder}/one" in packages(listed)


@pytest.mark.parametrize(
    "around",
    [{"Cargo.toml": '[workspace]\nmembers = ["a"]', "a/Cargo.toml": "[package]"}, empty("a.gemspec"), LONE],
    ids=min,
)
def test_a_fixture_of_another_ecosystem_is_no_package_either(around):
    assert not packages(around | {"e2e/app/package.json": {"name": "app"}}, "npm")


def test_a_suite_with_a_manifest_of_its_own_is_a_package_beside_the_source():
    files = WORKSPACE | {"e2e/package.json": {"name": "e2e"}}
    assert standing(files).aside == {"e2e": "tests"}


def test_a_root_that_only_brings_tools_has_no_claim_on_another_languages_source():
    files = {"package.json": {"name": "tools"}, "src/engine/Cargo.toml": "[package]"}
    assert packages(files, "cargo") == ["src/engine"]
    assert not packages(files | empty("src/index.ts"), "cargo")


def test_a_workspace_inside_a_package_of_another_ecosystem_is_found():
    files = {"server/go.mod": "module s"} | {f"server/ui/{path}": data for path, data in WORKSPACE.items()}
    assert packages(files, "npm") == ["server/ui", "server/ui/packages/a", "server/ui/packages/b"]


def test_code_in_no_package_gets_an_owner_for_its_folder():
    code = empty("scripts/release.sh", "backend/app/main.rb", "packages/native/n.c", "e2e/run.py")
    files = WORKSPACE | code | empty("README.md", "common/.pnpmfile.cjs")
    found = standing(files)
    assert found.unknown == dict.fromkeys(["backend", "e2e", "native", "scripts"])
    assert found.aside == {"e2e": "tests", "scripts": "tools"}


@pytest.mark.parametrize(("package", "owner"), [("server", None), ("docs", "root"), ("examples/a", "root")])
def test_scripts_at_the_root_are_the_project_where_no_package_is(package, owner):
    files = empty("tool.sh") | {f"{package}/package.json": {"name": "p"}}
    assert Ownership(proposal_of(files).spec).owner_of("tool.sh") == owner


def test_only_real_source_without_an_owner_is_drift():
    files = WORKSPACE | empty("backend/main.rb", "e2e/run.py", "docs/Gemfile", "docs/plugin.rb")
    current = Ownership(proposal_of(WORKSPACE).spec)
    drift = find_drift(current, proposal_of(files).spec, tree_of(files), graph_of(files), lambda _: [])
    assert list(drift.owners) == ["backend"]


@pytest.mark.parametrize("seed", range(40))
def test_source_is_never_left_without_an_owner(seed):
    rng = random.Random(seed)
    folders = ["a", "b", "src", "lib", "tests", "examples", "vendor", "packages", "tools", "docs"]
    names = ["x.rb", "x.c", "x.ts", "x.py", "x.gemspec", "CMakeLists.txt", "go.mod", "package.json"]
    paths = {"/".join([*rng.choices(folders, k=rng.randint(0, 3)), rng.choice(names)]) for _ in range(14)}
    files = {path: '{"name": "x"}' if path.endswith("json") else "" for path in paths}
    ownership = Ownership(proposal_of(files).spec)
    assert [path for path in paths if is_code(path) and not ownership.owner_of(path)] == []


def test_a_folder_without_a_manifest_can_be_split():
    files = {"web/package.json": {"name": "web"}} | empty("app/one/a.py", "app/two/b.py")
    split = split_owners(tree_of(files), graph_of(files), proposal_of(files), ["app"])
    assert find_standing(tree_of(files), graph_of(files), split).unknown.keys() == {"app", "one", "two"}


def test_an_example_that_the_source_needs_is_source():
    files = WORKSPACE | {f"examples/{name}/package.json": {"name": name} for name in ("used", "shown")}
    files["packages/a/package.json"] = {"name": "a", "dependencies": {"used": "file:../../examples/used"}}
    assert standing(files).aside == {"shown": "examples"}


def test_where_all_are_examples_those_are_the_project():
    assert standing({f"examples/{name}/package.json": {"name": name} for name in "ab"}).aside == {}


def test_the_hint_to_split_names_the_real_source():
    assert hint(LONE | empty(*(f"examples/{n}/main.py" for n in range(20)))) == "src/lib"
    scripts = empty("wwwroot/a/a.js", "wwwroot/b/b.js")
    assert hint(scripts) == "wwwroot"
    assert hint(scripts | empty("App/One.cs", "App/Two.cs")) is None


def test_no_independence_is_claimed_of_an_owner_that_may_use_any_other():
    rng = random.Random(2)
    for _ in range(300):
        names = [str(n) for n in range(rng.randint(1, 8))]
        uses = {a: tuple(b for b in names if a != b and rng.random() < 0.15) for a in names}
        unknown, aside = ({name for name in names[1:] if rng.random() < 0.2} for _ in range(2))
        worst = {name: Owner(depends_on=tuple(names) if name in unknown else uses[name]) for name in names}
        reach = Ownership(OwnershipSpec(owners=worst)).dependencies
        free = [
            list(group)
            for size in range(len(names) + 1)
            for group in combinations(names, size)
            if all(reach(name).isdisjoint(group) for name in group)
        ]
        waves = arrange(uses, unknown, aside)
        assert sorted(name for wave in waves.waves for name in wave) == names
        assert all(wave in free for wave in waves.waves)
        counted = [group for group in free if aside.isdisjoint(group)]
        assert waves.largest in counted
        assert len(waves.largest) == len(counted[-1])


def test_a_root_that_holds_another_languages_source_has_unknown_edges():
    files = WORKSPACE | empty("src/index.ts", "src/native.c")
    assert standing(files).unknown == {}
    assert standing(files | empty("shared/Clock.cs")).unknown == {"top": None}


def test_a_package_that_only_groups_others_gets_no_owner():
    def pom(*modules):
        return f"<project><modules>{''.join(f'<module>{m}</module>' for m in modules)}</modules></project>"

    files = {"pom.xml": pom("all"), "all/pom.xml": pom("a"), "all/README.md": "", "all/a/pom.xml": pom()}
    assert list(proposal_of(files).spec.owners) == ["a"]
    assert list(proposal_of(files | empty("all/src/A.java")).spec.owners) == ["all", "a"]


def test_no_command_is_proposed_for_an_example_beside_the_project():
    example = {"examples/one/Cargo.toml": "[package]"}
    for files, check in (
        (example | {"go.mod": "module m"}, "go test ./..."),
        (example, "(cd examples/one && cargo test --workspace)"),
    ):
        assert propose_commands(tree_of(files), graph_of(files), [])[0].check == check


def test_a_project_that_rush_lists_below_tests_is_a_package():
    files = {f"build-tests/{name}/package.json": {"name": name} for name in ("listed", "fixture")}
    files["rush.json"] = {"projects": [{"projectFolder": "build-tests/listed"}]}
    assert packages(files, "npm") == ["build-tests/listed"]


def test_another_languages_package_inside_one_that_is_read_is_not_passed_over():
    files = WORKSPACE | empty("packages/a/gems/x/x.gemspec", "packages/a/i.js", "packages/b/main.rb")
    assert standing(files).unknown == {"x": "packages/a/gems/x/x.gemspec", "b": None}


def test_an_import_leads_through_a_folder_without_a_manifest():
    files = {f"packages/{name}/package.json": {"name": name} for name in "ab"} | empty("packages/b/i.js")
    files |= {"packages/a/i.js": "import '../../shared/x.js'", "shared/x.js": "import '../packages/b/i.js'"}
    owners = propose(tree_of(files), with_imports(tree_of(files), graph_of(files))).spec.owners
    assert {name: owner.depends_on for name, owner in owners.items()} == {
        "a": ("shared",),
        "b": (),
        "shared": ("b",),
    }


@pytest.mark.parametrize("folder", ["libs/e2e-encryption", "services/ab-tests"])
def test_one_word_in_a_name_drops_no_package_unless_a_workspace_left_it_out(folder):
    files = {"package.json": {"name": "top"}, f"{folder}/a/package.json": {"name": "a"}}
    assert packages(files) == ["", f"{folder}/a"]


@pytest.mark.parametrize(
    ("folder", "role"),
    [
        ("example-a", "examples"),
        ("_examples/a", "examples"),
        ("test-apps/a", "tests"),
        ("src/Shop.UnitTests", "tests"),
        ("its/support", "tests"),
        ("packages/test", "source"),
        ("packages/its", "source"),
        ("packages/test-utils", "source"),
        ("libs/e2e-encryption", "source"),
        ("java/com/example/shop", "source"),
        ("apps/docs", "source"),
    ],
)
def test_what_a_package_is_for(folder, role):
    assert role_of(folder)[0] == role


def test_the_platform_folders_of_an_app_are_its_own():
    files = {"pubspec.yaml": "name: app", "tool/x/pubspec.yaml": "name: x"} | empty("lib/main.dart")
    files |= empty("linux/CMakeLists.txt", "linux/main.cc", "ios/app/Package.swift", "ios/app/A.swift")
    assert (packages(files), standing(files).unknown) == (["", "tool/x"], {})


@pytest.mark.parametrize("manifest", ["__testfixtures__/c/package.json", "TestAssets/P/P.csproj"])
def test_a_manifest_among_the_input_of_tests_is_no_package(manifest):
    text = '{"name": "c"}' if manifest.endswith("json") else "<Project/>"
    assert packages(LONE | {manifest: text}) == [""]


@pytest.mark.parametrize(
    ("line", "declared", "unknown"),
    [
        *(
            (line, "", {"a": "a/requirements.txt"})
            for line in (
                *("-e ../b", "--editable ../b", "--editable=../b", "-e../b", '-e "../b"', "../b[x]  # ours"),
                *("b @ file:../b ; python_version > '3'", "-e file:../b#egg=b", "-e \\\n  ../b", "-e .."),
                "-r ignored.txt",
            )
        ),
        ("-r more/base.txt", "", {"a": "a/more/base.txt"}),
        ("-r https://example.com/all.txt", "", {}),
        ("# b @ file:../b", "", {}),
        ("more", "", {}),
        ("-f ../b", "", {}),
        ("-e ../b", '"b @ file:../b"', {}),
        ("-e .", "", {}),
        ("-e ../../outside", "", {}),
        ("../wheels/x-1-py3-none-any.whl", "", {}),
    ],
)
def test_a_package_that_only_requirements_install_is_a_gap(line, declared, unknown):
    files = {
        "a/pyproject.toml": f'[project]\nname = "a"\ndependencies = [{declared}]',
        "a/requirements.txt": f"\ufeff{line}\nrequests\n",
        "a/more/base.txt": "-r ../requirements.txt\n-e ../b",
        "a/more/pyproject.toml": '[project]\nname = "more"',
        "pyproject.toml": '[project]\nname = "top"',
        "b/pyproject.toml": '[project]\nname = "b"',
    }
    assert graph_of(files).unknown == unknown


@pytest.mark.parametrize("file", ["docs/.vitepress/theme/Home.vue", "lib/.shared.js"])
def test_hidden_source_has_an_owner(file):
    assert Ownership(proposal_of(WORKSPACE | empty(file)).spec).owner_of(file)


def test_a_manifest_that_is_a_link_to_nothing_is_broken_and_not_deleted():
    graph = read_graph(Tree(["a/package.json"], lambda _: None, lambda: {"a/package.json": "gone.json"}))
    assert graph.unknown == {"a": "a/package.json"}
    assert "leads nowhere" in graph.warnings[0].message


def test_a_deleted_manifest_that_is_not_read_makes_no_package():
    assert packages({"a/a.gemspec": None, "b/b.gemspec": ""}) == ["b"]


_MEMBERS = {
    "package.json": '{"name": "a", "dependencies": {"b": "*"}}',
    "Cargo.toml": '[package]\nname = "a"\n[dependencies]\nb = "1"',
    "pyproject.toml": '[project]\nname = "a"\ndependencies = ["b"]',
    "a.csproj": '<Project Sdk="Microsoft.NET.Sdk"/>',
    "go.mod": "module x/a\nrequire x/b v1.0.0",
    "pubspec.yaml": "name: a\ndependencies:\n  b: any",
}


@pytest.mark.parametrize(
    ("manifest", "file", "text"),
    [
        ("package.json", "package.json", "{"),
        ("package.json", "package.json", '{"workspaces": "packages/*"}'),
        ("package.json", "package.json", '{"workspaces": [["packages/*"]]}'),
        ("package.json", "packages/a/package.json", '{"dependencies": {"b": {"version": "1"}}}'),
        ("package.json", "pnpm-workspace.yaml", "packages: ["),
        ("package.json", "packages/a/.yarnrc.yml", "catalog: ["),
        ("Cargo.toml", "Cargo.toml", "[workspace]\n<<<<<<< HEAD"),
        ("Cargo.toml", ".cargo/config.toml", "[patch"),
        ("pyproject.toml", "pyproject.toml", "[tool.uv.workspace"),
        ("a.csproj", "all.slnx", "<Solution>"),
        ("go.mod", "go.work", "use ./packages/a ./packages/b"),
        ("pubspec.yaml", "pubspec.yaml", "workspace: ["),
        ("pubspec.yaml", "packages/a/pubspec_overrides.yaml", "dependency_overrides: ["),
    ],
)
def test_a_faulty_file_that_may_link_packages_hides_their_edges(manifest, file, text):
    member = {f"packages/a/{manifest}": _MEMBERS[manifest]}
    assert graph_of(member).unknown == {}
    assert graph_of(member | {file: text}).unknown["packages/a"] == file


def test_a_broken_file_of_another_ecosystem_or_folder_hides_nothing():
    files = WORKSPACE | {"Cargo.toml": "[", "packages/b/package.json": "{", "packages/a/tsconfig.json": "{"}
    assert sorted(graph_of(files).unknown) == ["", "packages/b"]


@pytest.mark.parametrize(
    ("file", "others"),
    [
        (".npmrc", {"pnpm-workspace.yaml": "packages: [a]", "a/package.json": {"name": "a"}}),
        ("settings.gradle", {"a/build.gradle": ""}),
    ],
)
def test_a_merge_conflict_is_a_fault_in_any_format(file, others):
    graph = graph_of(others | {file: "\n<<<<<<< HEAD\nx=1\n=======\nx=2\n>>>>>>> other\n"})
    assert (graph.unknown["a"], graph.warnings[0].line) == (file, 2)
    assert "merge conflict" in graph.warnings[0].message


def test_one_bad_requirement_of_the_root_hides_only_its_own_edges():
    root = '[project]\nname = "top"\ndependencies = ["x >= 1.0.*"]'
    assert list(graph_of({"pyproject.toml": root, "a/pyproject.toml": '[project]\nname = "a"'}).unknown) == [
        ""
    ]
