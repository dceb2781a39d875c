import pytest

from boundary.commands import propose_commands
from boundary.manifests.composer.repositories import fits
from tests.boundary.trees import graph_of, proposal_of, tree_of


def repository(manifests, *others):
    files = {f"{directory}/composer.json".lstrip("/"): it for directory, it in manifests.items()}
    return files | dict.fromkeys(others, "")


def paths(*urls, **settings):
    return {"repositories": [{"type": "path", "url": url, **settings} for url in urls]}


def edges(manifests, *others):
    graph = graph_of(repository(manifests, *others))
    assert (graph.warnings, graph.unknown) == ([], {})
    return [f"{edge.source}>{edge.target}" for edge in graph.edges]


A = {"name": "x/a", "require": {"x/b": "^1.0"}}
B = {"name": "x/b", "version": "2.0.0", "require": {"php": "^8.2"}}
PAIR = {"packages/a": A, "packages/b": B}


@pytest.mark.parametrize(
    ("root", "linked"),
    [
        ({"name": "x/top"}, False),
        (paths("packages/*"), True),  # the install fails: it never turns to the registry
        (paths("packages/{a,b}"), True),
        (paths("packages/*", canonical=False), False),
        (paths("packages/*", canonical=False, options={"versions": {"x/b": "1.x-dev"}}), True),
        (paths("packages/*", only=["x/a"]), False),
        ({"repositories": [{"type": "vcs", "url": "packages/b"}, {"packagist.org": False}]}, False),
        ({"replace": {"X/A": "self.version", "x/b": "*"}}, True),
        ({"autoload": {"classmap": ["packages/a/src", "packages/b/"]}}, True),
        ({"name": "x/top", "autoload": {"psr-0": {"": "packages"}}}, True),
        ({"extra": {"merge-plugin": {"include": "packages/*/composer.json"}}}, True),
    ],
)
def test_what_links_two_packages(root, linked):
    assert edges({"": root} | PAIR) == ["packages/a>packages/b"] * linked


def test_monorepo_builder_links_its_packages():
    assert edges({"": {}} | PAIR, "monorepo-builder.php") == ["packages/a>packages/b"]


def test_an_applications_repositories_apply_to_what_it_installs_and_no_more():
    app = {"name": "x/app", "require": {"x/a": "*"}, **paths("../../packages/*")}
    manifests = PAIR | {"apps/web": app, "packages/c": A | {"name": "x/c"}}
    assert edges(manifests) == ["apps/web>packages/a", "packages/a>packages/b"]


def test_of_two_directories_with_one_name_the_version_decides():
    old = {"name": "x/b", "extra": {"branch-alias": {"dev-main": "1.4.x-dev"}}}
    assert edges({"": paths("packages/*"), "packages/old": old} | PAIR) == ["packages/a>packages/old"]


def test_a_name_that_only_the_root_has_leads_there():
    root = {"name": "x/top", "replace": {"x/a": "self.version", "x/b": "self.version"}}
    assert edges({"": root, "src/A": A}) == ["src/A>"]
    assert edges({"": root, "src/A": A | {"require": {"x/top": "*"}}}) == ["src/A>"]


@pytest.mark.parametrize(
    ("manifests", "others", "where", "cause"),
    [
        ({"": paths("packages/a")} | PAIR, [], "packages/a", "may come from a registry"),
        (
            {"": paths("packages/*", canonical=False)} | PAIR | {"packages/b": {"name": "x/b"}},
            [],
            "packages/a",
            "registry",
        ),
        ({"": {"name": "x/top", **paths("$LIBS/*")}}, [], "", "depends on the environment"),
        ({"": {"name": "x/top", **paths("/app/libs/*")}}, [], "", "depends on the environment"),
        (
            {"": {"name": "x/top", "extra": {"merge-plugin": {"include": "*.local.json"}}}},
            ["c.local.json"],
            "",
            "merges c.local.json",
        ),
        ({"": {"name": "x/top", **paths("libs/*", type="Path")}}, [], "", "has no type that Composer knows"),
        ({"": {"replace": {"x/b": "self.version"}}, "src/B": B}, ["src/Own/A.php"], "", "loads its parts"),
        ({"": {"replace": {"x/b": "self.version"}}, "src/B": B, "src/C": "{"}, [], "src/C", "not valid JSON"),
    ],
)
def test_what_may_hide_a_dependency_is_a_gap(manifests, others, where, cause):
    graph = graph_of(repository(manifests, *others))
    [warning] = graph.warnings
    assert (graph.edges, graph.unknown) == ([], {where: warning.file})
    assert cause in warning.message


@pytest.mark.parametrize(
    "root",
    [
        "{",
        *(
            {"repositories": wrong}
            for wrong in (
                "packages/*",
                ["packages/*"],
                [1],
                [{"type": "path"}],
                [{"url": "packages/*"}],
                [{"a": {"url": "a"}}],
            )
        ),
    ],
)
def test_a_broken_root_may_be_what_links_two_packages(root):
    graph = graph_of(repository({"": root} | PAIR))
    assert (graph.edges, graph.unknown["packages/a"]) == ([], "composer.json")
    assert [warning.file for warning in graph.warnings] == ["composer.json"]


def test_a_part_that_works_without_any_require_may_use_anything():
    parts = PAIR | {"packages/b": {"name": "x/b", "require": {}}}
    loaded = graph_of(repository({"": {"autoload": {"classmap": ["packages/a", "packages/b"]}}} | parts))
    assert loaded.unknown == {"packages/b": "composer.json"}
    assert "parts that have no 'require'" in loaded.warnings[0].message
    assert graph_of(repository({"": paths("packages/*")} | parts)).unknown == {}


def test_the_root_fetches_a_part_that_it_only_autoloads():
    root = A | {"autoload": {"classmap": ["src/B"]}}
    graph = graph_of(repository({"": root, "src/B": B}))
    assert (graph.edges, list(graph.unknown)) == ([], [""])
    assert edges({"": root | {"replace": {"x/b": "self.version"}}, "src/B": B}) == [">src/B"]


def test_tools_fixtures_and_installed_packages_are_no_packages():
    root = {"name": "x/top", "replace": {"x/b": "*"}, "autoload": {"psr-4": {"": ""}}}
    places = ["vendor/x/b", "libs/x/b", "Tests/Fixtures/b", "stubs/b", "vendor-bin/b", ".github/b"]
    manifests = {"": root, "tools/rector": {"name": "x/rector"}, "qa": {"require": {"x/y": "*"}}}
    files = repository(
        manifests | dict.fromkeys(places, B), "libs/composer/installed.json", "tools/rector/r.php"
    )
    assert [package.path for package in graph_of(files).packages] == [""]


def test_reserved_files_lock_files_and_artifacts():
    root = paths("packages/*") | {"config": {"vendor-dir": "libs"}}
    files = repository({"": root} | PAIR, "phpunit.xml.dist", "phpstan-baseline.neon", "index.php")
    spec = proposal_of(files).spec
    assert [it.text for it in spec.reserved] == ["composer.json", "phpstan-baseline.neon", "phpunit.xml.dist"]
    assert ([it.text for it in spec.discard], list(graph_of(files).outputs)) == (["composer.lock"], ["libs"])
    assert proposal_of(repository({"": A | {"config": {"lock": False}}})).spec.discard == ()


def commands(files):
    return propose_commands(tree_of(files), graph_of(files), ["composer.lock"])[0]


PHPUNIT = {"require-dev": {"phpunit/phpunit": "^11"}}


@pytest.mark.parametrize(
    ("manifest", "others", "check"),
    [
        ({"scripts": {"test": ["@unit"]}}, [], "composer run-script --no-interaction --timeout=0 test"),
        (PHPUNIT, ["phpunit.xml"], "./vendor/bin/phpunit"),
        (PHPUNIT | {"config": {"vendor-dir": "a b;c"}}, ["phpunit.dist.xml"], "'./a b;c/bin/phpunit'"),
        (
            {"require-dev": {"pestphp/pest": "^3"}, "config": {"bin-dir": "bin/"}},
            ["phpunit.xml"],
            "./bin/pest",
        ),
        (PHPUNIT, [], None),
        ({"require-dev": {"phpstan/phpstan": "^2"}}, ["phpunit.xml"], None),
    ],
)
def test_the_check(manifest, others, check):
    assert commands(repository({"": A | manifest}, *others)).check == check


def test_setup_and_regenerate():
    assert commands(repository({"": A})) == ("composer install --no-interaction --no-progress", None, None)
    assert commands(repository({"": A}, "composer.lock")).regenerate.startswith("(composer update ")
    assert commands(repository({"": A}, "vendor/autoload.php")).setup is None
    # Only the application knows where the first package's dependency is.
    app = {"name": "x/app", "require": {"x/a": "*"}, **paths("../packages/*")}
    assert commands(repository({"app": app} | PAIR)).setup.startswith("for d in app packages/b;")


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [
        ("^1.2 || ^3.0@dev", "1.9.0 v3.1 1.x-dev", "1.1.0 2.0.0 dev-main"),
        ("~1.2", "1.2.0 1.9.0", "2.0.0"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        (">= 1.0, <1.5", "1.0 1.4.9", "1.5.0"),
        ("1.2", "1.2.0", "1.2.1"),
        ("1.2.*", "1.2.7 1.2.x-dev", "1.3.0"),
        ("dev-main as 1.0.0", "dev-main", "1.0.0"),
    ],
)
def test_constraints(constraint, inside, outside):
    assert [v for v in f"{inside} {outside}".split() if fits([v], constraint)] == inside.split()
