import pytest

from boundary.patterns import Pattern
from boundary.problems import InvalidInput
from boundary.verdict import Scope
from supervisor.errors import SuperviseError
from supervisor.git.trailers import format_stamp

#: Starts on `topic`, which has changed api/a. `edit FILE` commits a change, and `on` switches.
PRELUDE = """
    edit() { echo "$1 $2" >> "$1"; git add -A; git commit -qm "edit $1"; }
    on() { git switch -q "$@"; }
    on -c topic; edit api/a
"""
MOVED_ON = "on main; edit core/a; on topic;"
CASES = {
    "the base moved on": (MOVED_ON, []),
    "clean merge of the base": (MOVED_ON + "git merge -q main -m m", []),
    "evil merge": (MOVED_ON + "git merge -q --no-commit main; edit core/b", ["modified core/b"]),
    "merge -s ours": (MOVED_ON + "git merge -q -s ours main -m m", ["modified core/a"]),
    "evil octopus": (
        MOVED_ON
        + "on -c third main~; edit api/b; on topic; git merge -q --no-commit main third; edit core/b",
        ["modified core/b"],
    ),
    "change, then revert": ("edit core/n; git revert --no-edit HEAD", ["added core/n", "deleted core/n"]),
    "rename": ("git mv core/a api/c; git commit -qm mv", ["deleted core/a"]),
    "the base moved the file": (
        "git config merge.renames false; on main; git mv api/a core/c; git commit -qm mv; on topic",
        ["modified core/c"],
    ),
    "conflict within the scope": ("on main; edit api/a other; on topic", []),
    "file against directory": ("edit api/n; on main; mkdir api/n; edit api/n/x; on topic", []),
    "criss-cross": (
        MOVED_ON
        + "git merge -q main -m m; on main; git merge -q topic~ -m m; edit core/b; on topic; edit api/b",
        [],
    ),
    "git replace": ("edit core/a; git replace HEAD HEAD~", ["modified core/a"]),
    "graft": (
        "edit core/a; git revert --no-edit HEAD;"
        "mkdir -p .git/info; echo $(git rev-parse @ main) > .git/info/grafts",
        ["modified core/a"] * 2,
    ),
    "ignored submodule": (
        """on main; printf '[submodule "s"]\npath = core/s\nignore = all\n' > .gitmodules; edit core/a
        git merge -q topic -m m; on -C topic
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),core/s; git commit -qm s""",
        ["added core/s"],
    ),
    "diff.relative": ("git config diff.relative true; edit core/a", ["modified core/a"]),
    "tag named main": ("edit core/a; git tag main", ["modified core/a"]),
    "widened policy": (
        "echo 'owners: {api: {paths: [.]}}' > ownership.yaml; edit core/a",
        ["modified core/a", "modified ownership.yaml"],
    ),
    "empty commit": ("git commit -q --allow-empty -m none", []),
}


@pytest.mark.parametrize("case", CASES)
def test_range(box, strays, case):
    script, expected = CASES[case]
    box.sh(PRELUDE + script)
    objects = box.git("count-objects")
    assert strays(cwd=box.repo / "api", base="main", owners=["api"]) == expected
    assert box.git("count-objects") == objects


def stamped(box, scope, *paths):
    return box.commit({path: str(scope) for path in paths}, "task\n\n" + format_stamp("run", "task", scope))


def test_trailers_give_each_commit_its_scope_unless_one_is_given(box, strays):
    base = box.git("rev-parse", "HEAD")
    stamped(box, Scope(("api",)), "api/a")
    stamped(box, Scope(("core",), (Pattern.parse("notes"),)), "core/a", "notes")
    assert strays(base=base) == []
    assert strays(base=base, owners=["api"]) == ["added notes", "modified core/a"]
    stamped(box, Scope(("api", "gone")), "core/b")
    assert strays(base=base) == ["modified core/b"]
    assert strays(base=base, head="HEAD~") == []


def test_an_exclusive_trailer_opens_no_reserved_path(box, strays):
    stamped(box, Scope(exclusive=True), "api/a", "core/a", "notes", "package.json")
    assert strays(base="HEAD~") == ["modified package.json"]
    assert strays(base="HEAD~", allow_reserved=True) == []


def test_commits_without_trailers_share_one_owner(box, strays):
    for number, path in enumerate(["api/a", "api/a", "api/a", "core/a", "core/b"]):
        box.commit({path: str(number)})
    assert strays(base="HEAD~5") == ["modified api/a"] * 3


def test_the_merge_result_is_judged_by_the_commits_scopes(box, strays):
    box.sh(PRELUDE + CASES["the base moved the file"][0])
    assert strays(base="main") == ["modified core/c"]


def test_a_branch_cannot_bring_its_own_policy(sandbox, strays):
    sandbox.commit({"x": ""})
    sandbox.commit({"y": ""})
    sandbox.write({"ownership.yaml": "owners: {everything: {paths: .}}"})
    assert strays(base="HEAD~", owners=["everything"]) == []
    sandbox.commit()
    with pytest.raises(InvalidInput, match="unknown owner 'everything'"):
        strays(base="HEAD~2", owners=["everything"])


@pytest.mark.parametrize("flags", ["--no-single-branch", "--single-branch"])
def test_a_shallow_clone_is_refused_with_the_command_that_mends_it(box, strays, flags):
    box.sh(PRELUDE + MOVED_ON + f'edit core/b; git clone -q --depth 1 {flags} "file://$PWD" "$OUT/clone"')
    request = {"cwd": box.outside / "clone", "base": "origin/main", "owners": ["api"]}
    with pytest.raises(SuperviseError) as refusal:
        strays(**request)
    box.sh('cd "$OUT/clone"; ' + refusal.value.hint.partition("run: ")[2])
    assert strays(**request) == ["modified core/b"]


def test_a_shallow_clone_is_judged_only_if_it_holds_the_whole_range(box, strays):
    box.sh(PRELUDE + "edit core/b; edit api/b;" + MOVED_ON + "git merge -q main -m m; edit api/b again")
    box.sh('git clone -q --depth 3 --no-single-branch "file://$PWD" "$OUT/clone"')
    assert strays(cwd=box.outside / "clone", base="HEAD~", owners=["core"]) == ["modified api/b"]
    with pytest.raises(SuperviseError, match="shallow"):
        strays(cwd=box.outside / "clone", base="origin/main")


def test_ordinary_commits_cost_no_processes(box, strays, monkeypatch):
    for number in range(6):
        box.commit({"api/a": str(number)})
    counts = []
    for base in ("HEAD~1", "HEAD~6"):
        trace = box.outside / base
        monkeypatch.setenv("GIT_TRACE", str(trace))
        assert strays(base=base) == []
        counts.append(trace.read_text().count("built-in: git"))
    assert counts[0] == counts[1] > 0


def test_merges_cost_no_processes_and_are_told_apart(box, strays, monkeypatch):
    box.sh(
        PRELUDE
        + "on main; edit api/a other; on topic; git merge -q main || edit api/a resolved;"
        + (MOVED_ON + "git merge -q main -m m;") * 2
        + MOVED_ON
        + "git merge -q --no-commit main; edit core/b;"
        + MOVED_ON
        + "git merge -q main -m m"
    )
    trace = box.outside / "trace"
    monkeypatch.setenv("GIT_TRACE", str(trace))
    assert strays(base="main", owners=["api"]) == ["modified core/b"]
    batched = box.git("merge-tree", "--stdin", "--name-only", "-h", check=False).count("stdin")
    assert trace.read_text().count("built-in: git merge-tree") == (1 if batched else 6)
