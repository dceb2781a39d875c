"""Which scopes are doubted, and which are left in peace."""

import json

import pytest

from boundary.near_paths import NearPaths
from boundary.ownership_file import parse_ownership
from boundary.patterns import Pattern
from boundary.scope_review import Checkout, ScopeReview, has_no_mistake
from boundary.tree import Tree
from boundary.verdict import Scope

LINKS = {
    "pkg/api/shared": "../web/src",
    "pkg/api/LICENSE": "../../LICENSE",
    "pkg/web/alias.ts": "src/client.ts",
    "links/away": "../../elsewhere",
    "links/loop": "loop",
    "links/twice": "../pkg/api/shared/client.ts",
}
FILES = [
    *(".github/ci.yml", "LICENSE", "Cargo.lock", "docs/guide.md", "docs/v1/case-a.md", "vendor/lib"),
    *(
        "pkg/api/README.md",
        "pkg/api/server.py",
        "pkg/api/task.rs",
        "pkg/web/README.md",
        "pkg/web/src/client.ts",
    ),
]
TREE = Tree([*FILES, *LINKS], lambda _: None, lambda: LINKS)
OWNERS = {"api": "pkg/api", "web": "pkg/web", "outer": "pkg", "typo": "pkg/wbe", "next": "pkg/next"}
KEYS = {"owners": {name: {"paths": path} for name, path in OWNERS.items()}, "discard": "docs/v1"}


def is_plain(path):
    return TREE.has_directory(path) or (path in FILES and path != "vendor/lib")


def remarks(owner=(), **lists):
    patterns = {key: tuple(map(Pattern.parse, texts)) for key, texts in lists.items()}
    scope = Scope(tuple(owner), **patterns)
    checkout = Checkout({"vendor/lib"}, ignored=lambda _: {"dist/", "x.log"}, is_on_disk="wip.md".__eq__)
    ownership = parse_ownership(json.dumps(KEYS).encode())
    found = ScopeReview(TREE, ownership, checkout).of([scope])[scope]
    if any(remark.level == "mistake" for remark in found):
        assert not has_no_mistake(scope, ownership, is_plain)
    return found


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("pgk/api", "pkg/api"),
        ("pkg/API", "pkg/api"),
        ("doc/new.md", "docs/new.md"),
        ("docs/guide", "docs/guide.md"),
        ("pkg/api/sever.py", "pkg/api/server.py"),
        ("github", ".github"),
        (".github/ci.yaml", ".github/ci.yml"),
        ("web/src/*.ts", "pkg/web/src/*.ts"),
        ("client.ts", "pkg/web/src/client.ts"),
        ("pkg/*.py", "pkg/**/*.py"),
        ("home/me/repo/docs", "docs"),
        *(
            (new, None)
            for new in ("pkg/app", "docs/v2", "docs/v1/case-b.md", "pkg/api/server.pyi", "README.md")
        ),
        *((new, None) for new in ("pkg/api/task", "pkg/new/README.md", "docs/*.svg")),
    ],
)
def test_a_slip_is_told_from_a_new_name(written, meant):
    found = NearPaths(TREE, root_name="repo").meant(Pattern.parse(written))
    assert (found and found.text) == meant


@pytest.mark.parametrize(
    ("scope", "level", "words"),
    [
        ({"paths": ["web"]}, "mistake", "the name of the owner of pkg/web"),
        ({"paths": ["docs, pkg/web"]}, "mistake", "a list entry of its own"),
        ({"allow": ["cargo.lock"]}, "mistake", "did you mean 'Cargo.lock'?"),
        ({"paths": ["docs"], "protect": ["docs/giude.md"]}, "mistake", "did you mean 'docs/guide.md'?"),
        ({"paths": ["docs"], "protect": ["**/*.snap"]}, "caution", "only keeps new ones out"),
        ({"paths": ["pkg/api/shared"]}, "mistake", "is a link to pkg/web/src (owned by web)"),
        (
            {"paths": ["pkg/api/shared/*.ts"]},
            "mistake",
            "through the link pkg/api/shared to pkg/web/src/*.ts",
        ),
        ({"paths": ["links/twice"]}, "mistake", "is a link to pkg/web/src/client.ts"),
        ({"paths": ["links/away"]}, "mistake", "not in the repository"),
        ({"paths": ["links/loop"]}, "mistake", "not in the repository"),
        ({"owner": ["api"]}, "caution", "1 link in its scope leads out of it"),
        ({"paths": ["dist"]}, "mistake", "ignored by git"),
        ({"paths": ["*.log"]}, "mistake", "ignored by git"),
        ({"paths": [".git/hooks"]}, "mistake", "git's own"),
        ({"paths": ["ownership.yaml"]}, "mistake", "own configuration"),
        ({"paths": ["docs/v1"]}, "mistake", "under 'discard'"),
        ({"paths": ["docs/guide.md"], "protect": ["docs"]}, "mistake", "all protected by 'docs'"),
        ({"owner": ["web"], "protect": ["pkg"]}, "mistake", "protected by the task"),
        ({"paths": ["vendor/lib/src"]}, "mistake", "in the submodule vendor/lib"),
        ({"paths": ["docs/guide.md/x"]}, "mistake", "docs/guide.md is a file"),
        ({"paths": ["wip.md"]}, "caution", "not in the commit"),
        ({"owner": ["outer"]}, "caution", "owned by api, owned by web"),
        ({"owner": ["typo"]}, "mistake", "did you mean 'pkg/web'?"),
        ({"owner": ["next"]}, "new", "pkg/next"),
        ({"paths": ["docs/faq.md"]}, "new", "docs/faq.md"),
        ({"paths": ["docs/guide.md", "docs/Guide.md"]}, "new", "docs/Guide.md"),
    ],
)
def test_a_doubtful_scope_gets_one_remark(scope, level, words):
    (remark,) = remarks(**scope)
    assert remark.level == level and words in remark.text


@pytest.mark.parametrize(
    "scope",
    [
        {"owner": ["web"]},
        {"owner": ["api", "web"]},
        {"paths": ["pkg/api/shared", "pkg/web/src"]},
        {"paths": ["**/*.md"], "protect": ["dist"]},
        {"paths": ["pkg/web/src"], "protect": ["pkg/web/src/client.ts"]},
    ],
)
def test_a_sound_scope_gets_none(scope):
    assert remarks(**scope) == []
