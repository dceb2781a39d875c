"""What a folder holds, by its name alone."""

from functools import lru_cache
from typing import Literal

#: A manifest below one of these is data or somebody else's code, unless a workspace lists it.
DATA_DIRECTORIES = frozenset(
    {
        *("fixture", "fixtures", "__fixtures__", "test-fixtures", "test_fixtures", "__mocks__"),
        *("testdata", "test-data", "test_data", "__snapshots__", "template", "templates", "__brick__"),
        *("node_modules", "bower_components", "site-packages", "vendor", "third_party", "third-party"),
    }
)
TEST_DIRECTORIES = frozenset({"test", "tests", "__tests__", "spec", "specs", "e2e", "integration_test"})
_TEST_KINDS = ("integration", "smoke", "acceptance", "system", "functional", "unit")
_TEST_NAMES = TEST_DIRECTORIES | {"testsuite", *(f"{kind}{gap}test" for kind in _TEST_KINDS for gap in "-_")}

#: All but `source` serve the project, and are not the project.
Role = Literal["source", "tests", "examples", "docs", "tools", "data"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(DATA_DIRECTORIES, "data"),
    **dict.fromkeys(("bench", "benches", "benchmark", "benchmarks", "fuzz", "spec", "specs"), "tests"),
    **dict.fromkeys(("fixture", "fixtures", "__fixtures__", "testdata"), "tests"),
    **dict.fromkeys(("example", "examples", "sample", "samples", "demo", "demos"), "examples"),
    **dict.fromkeys(("playground", "playgrounds", "tutorial", "tutorials"), "examples"),
    **dict.fromkeys(("doc", "docs", "documentation", "website"), "docs"),
    **dict.fromkeys(("script", "scripts", "tool", "tools", "config", "ci", "hack", "eng"), "tools"),
}


def names_tests(name: str) -> bool | None:
    """Whether a directory of this name holds tests. None if only its content can tell."""
    if name in ("spec", "specs", "integration", "playground", "playgrounds"):
        return None
    return name.lower() in _TEST_NAMES or not words(name).isdisjoint(("tests", "e2e"))


def words(name: str) -> set[str]:
    return set(name.lower().replace("_", "-").replace(".", "-").split("-"))


def role_of(directory: str, is_package: bool = True) -> tuple[Role, str]:
    """What a directory is for, and the topmost folder on the way to it that says so.

    A package in `tools` or `vendor` counts as source, and so does one that is named `docs` among others.
    """
    above, _, name = directory.rpartition("/")
    if above and (found := _role_above(above, is_package))[0] != "source":
        return found
    lower = name.lower()
    role = "tests" if ("test" in lower or "e2e" in lower) and _is_tests(name) else _ROLES.get(lower, "source")
    if name == "example" and above.rpartition("/")[2] in ("com", "org"):
        return "source", directory  # a Java package
    counts = role in ("tests", "examples") or not is_package or (role == "docs" and not above)
    return role if counts else "source", directory


_role_above = lru_cache(maxsize=4096)(role_of)


def _is_tests(name: str) -> bool:
    return bool(names_tests(name)) or name.endswith(("Tests", ".Test"))
