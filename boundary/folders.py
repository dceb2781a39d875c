"""What a folder holds, by its name alone."""

from functools import lru_cache
from typing import Literal

#: A manifest below one of these is data or somebody else's code, unless a workspace lists it.
DATA_DIRECTORIES = frozenset(
    {
        *("fixture", "fixtures", "__fixtures__", "test-fixtures", "test_fixtures", "__mocks__"),
        *("__testfixtures__", "testassets", "test-assets", "test_assets"),
        *("testdata", "test-data", "test_data", "__snapshots__", "template", "templates", "__brick__"),
        *("node_modules", "bower_components", "site-packages", "vendor", "third_party", "third-party"),
    }
)
TEST_DIRECTORIES = frozenset({"test", "tests", "__tests__", "spec", "specs", "e2e", "integration_test"})
#: The folders in which a Flutter or React Native package keeps what each platform builds.
PLATFORMS = frozenset({"android", "ios", "macos", "linux", "windows"})
_TEST_WORDS = frozenset({"test", "tests", "e2e", "testsuite"})
#: The words that go with those in the name of a tests folder.
_QUALIFIERS = _TEST_WORDS | {
    *(
        "",
        "integration",
        "smoke",
        "acceptance",
        "system",
        "functional",
        "unit",
        "regression",
        "browser",
        "ui",
    ),
    *("app", "apps", "applications", "project", "projects", "packages", "workspaces", "cases", "fixtures"),
    *("suite", "suites", "build"),
}
_EXAMPLE_WORDS = frozenset({"example", "examples", "samples"})

#: All but `source` serve the project, and are not the project.
Role = Literal["source", "tests", "examples", "docs", "tools", "data"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(DATA_DIRECTORIES, "data"),
    **dict.fromkeys(("bench", "benches", "benchmark", "benchmarks", "fuzz", "spec", "specs"), "tests"),
    **dict.fromkeys(("fixture", "fixtures", "__fixtures__", "testdata", "testassets"), "tests"),
    **dict.fromkeys(("its", "integration-testing"), "tests"),
    **dict.fromkeys(("sample", "demo", "demos"), "examples"),
    **dict.fromkeys(("playground", "playgrounds", "tutorial", "tutorials"), "examples"),
    **dict.fromkeys(("doc", "docs", "documentation", "website"), "docs"),
    **dict.fromkeys(("script", "scripts", "tool", "tools", "config", "ci", "hack", "eng"), "tools"),
}
#: A folder and a name in it that only looks like a role: a Java package, or a library among others.
_NO_ROLES = {
    *((domain, "example") for domain in ("com", "org")),
    *((holder, name) for holder in ("packages", "crates", "libs") for name in ("test", "spec", "its")),
}


def names_tests(name: str) -> bool | None:
    """Whether a directory of this name holds tests. None if only its content can tell."""
    if name in ("spec", "specs", "integration", "playground", "playgrounds"):
        return None
    return is_only_tests(name) or not words(name).isdisjoint(("tests", "e2e"))


def is_only_tests(name: str) -> bool:
    """Whether the name can mean nothing else, as `e2e-tests` cannot and `e2e-encryption` can."""
    found = words(name)
    return not found.isdisjoint(_TEST_WORDS) and found <= _QUALIFIERS


def words(name: str) -> set[str]:
    return set(name.lower().replace("_", "-").replace(".", "-").split("-"))


def role_of(directory: str, is_package: bool = True) -> tuple[Role, str]:
    """What a directory is for, and the topmost folder on the way to it that says so.

    A package in `tools` or `vendor` counts as source, and so does one that is named `docs` among others.
    """
    above, _, name = directory.rpartition("/")
    if above and (found := _role_above(above, is_package))[0] != "source":
        return found
    role, holder = _role_of_name(name), above.rpartition("/")[2]
    if (holder, name) in _NO_ROLES:
        return "source", directory
    counts = role in ("tests", "examples") or not is_package or (role == "docs" and not above)
    return role if counts else "source", directory


_role_above = lru_cache(maxsize=4096)(role_of)


def holds_real_source(folder: str) -> bool:
    """Whether a folder that is no package holds the project itself, and not its tests, tools or the like."""
    return role_of(folder, is_package=False)[0] == "source"


def _role_of_name(name: str) -> Role:
    lower = name.lower()
    if "test" in lower or "e2e" in lower:
        if is_only_tests(name) or "tests" in words(name) or name.endswith(("Tests", ".Test", "-e2e")):
            return "tests"
    elif "ample" in lower and not _EXAMPLE_WORDS.isdisjoint(words(name)):
        return "examples"
    return _ROLES.get(lower, "source")
