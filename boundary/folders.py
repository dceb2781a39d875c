"""What a folder holds, by its name alone."""

import re
from functools import lru_cache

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
_TEST_NAMES = frozenset({"testsuite", *(f"{kind}{gap}test" for kind in _TEST_KINDS for gap in "-_")})


def names_tests(name: str) -> bool | None:
    """Whether a directory of this name holds tests. None if only its content can tell."""
    if name in ("spec", "specs", "integration", "playground", "playgrounds"):
        return None
    name = name.lower()
    return name in TEST_DIRECTORIES or name in _TEST_NAMES or not {"tests", "e2e"}.isdisjoint(_words(name))


@lru_cache(maxsize=4096)
def _words(name: str) -> list[str]:
    return re.split(r"[-_.]", name)
