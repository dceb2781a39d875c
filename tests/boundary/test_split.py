"""Owners inside one package."""

import pytest

from boundary.graph import read_graph
from boundary.ownership import Ownership
from boundary.problems import BadValue
from boundary.proposal import propose
from boundary.split import split_owners, worth_splitting
from tests.boundary.trees import tree_of

SHOP = {
    "pyproject.toml": '[project]\nname = "shop"',
    "README.md": "",
    "shop/__init__.py": "",
    "shop/main.py": "from shop.cart import add\nfrom shop.search import find",
    "shop/money.py": "",
    "shop/cart/add.py": "from ..money import Price",
    "shop/search/find.py": "import shop.money",
    "tests/cart/test_totals.py": "from tests import helper",
    "tests/cart/data.json": "",
    "tests/helper.py": "",
    "tests/test_find.py": "",
    "tests/test_main.py": "import shop.main",
    "tests/unit/test_money.py": "",
}


def planned(files):
    tree = tree_of(files)
    graph = read_graph(tree)
    return tree, graph, propose(tree, graph)


def split(files, *directories):
    ownership = Ownership(split_owners(*planned(files), directories).spec)
    assert not list(ownership.ties())
    return ownership


def test_directories_get_their_tests_and_entry_points_close_no_cycle():
    ownership = split(SHOP, "shop")
    expected = {
        "cart": ["shop/cart/add.py", "tests/cart/data.json", "tests/cart/test_new.py"],
        "search": ["shop/search/find.py", "tests/test_find.py"],
        "money": ["shop/money.py", "tests/unit/test_money.py", "tests/helper.py"],
        "shop": ["shop/main.py", "tests/test_main.py", "README.md", "shop/new.py"],
    }
    for owner, paths in expected.items():
        assert [ownership.owner_of(path) for path in paths] == [owner] * len(paths)
    uses = {name: owner.depends_on for name, owner in ownership.owners.items()}
    assert uses == {"shop": ("cart", "search"), "cart": ("money",), "search": ("money",), "money": ()}
    assert worth_splitting(*planned(SHOP)) == "shop"


def test_a_flat_directory_falls_into_modules():
    files = {"src/a.ts": "import './b'", "src/b.ts": "", "src/a.test.ts": "", "src/__tests__/b.ts": ""}
    ownership = split(files, "src")
    assert [ownership.owner_of(path) for path in files] == ["a", "b", "a", "b"]
    assert ownership.dependencies("a") == {"b"}


def test_the_files_of_a_go_directory_stay_together():
    files = {
        "go.mod": "module x.test/app",
        "a.go": "",
        "b.go": "",
        "cmd/app/main.go": 'import "x.test/app/internal/db"',
        "internal/db/db.go": 'import "x.test/app"',
    }
    ownership = split(files, "")
    assert ownership.owner_of("a.go") == ownership.owner_of("b.go") == "core"
    assert ownership.dependencies("cmd-app") == {"db", "core"}


def test_edges_between_packages_count_for_every_part():
    files = {
        "package.json": {"workspaces": ["*"]},
        "app/package.json": {"name": "app", "dependencies": {"kit": "*"}},
        "kit/package.json": {"name": "kit", "dependencies": {"base": "*"}},
        "base/package.json": {"name": "base"},
        "kit/src/app/x.js": "",
        "kit/src/form/x.js": "",
    }
    ownership = split(files, "kit")
    assert ownership.owner_of("app/x.js") == "app" != ownership.owner_of("kit/src/app/x.js")
    assert ownership.dependencies("app") == ownership.owners.keys() - {"app"}
    assert ownership.dependencies("form") == {"base"}


@pytest.mark.parametrize(
    ("directory", "cause"), [("nowhere", "no files"), ("README.md", "a file"), ("shop/cart", "two parts")]
)
def test_a_directory_that_cannot_be_split_is_refused(directory, cause):
    with pytest.raises(BadValue, match=cause):
        split(SHOP, directory)
