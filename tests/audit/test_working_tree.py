import pytest

EDIT = "echo x >> core/a"
SUBMODULE = """
    git init -q core/sub; git -C core/sub commit -q --allow-empty -m one
    printf '[submodule "s"]\npath = core/sub\nurl = ./s\nignore = all\n' > .gitmodules
    git add -A 2>/dev/null; git commit -qm sub; git config diff.ignoreSubmodules all
"""
CASES = {
    "edit": (EDIT, ["modified core/a"]),
    "assume-unchanged": (f"git update-index --assume-unchanged core/a; {EDIT}", ["modified core/a"]),
    "skip-worktree": (f"git update-index --skip-worktree core/a; {EDIT}", ["modified core/a"]),
    "skipped and deleted": ("git update-index --skip-worktree core/a; rm core/a", ["deleted core/a"]),
    "flagged but untouched": ("git update-index --assume-unchanged core/a; touch core/b", []),
    "mtime set back": (
        "git config core.trustctime false; touch -t 202001010000 core/a; git add core/a;"
        "printf X | dd of=core/a conv=notrunc 2>/dev/null; touch -t 202001010000 core/a",
        ["modified core/a"],
    ),
    "hidden untracked": (
        "git config status.showUntrackedFiles no; mkdir core/n; touch core/n/1 core/n/2",
        ["added core/n/1", "added core/n/2"],
    ),
    "rename": ("git mv core/a api/moved", ["deleted core/a"]),
    "file to directory": ("rm core/a; mkdir core/a; touch core/a/x", ["added core/a/x", "deleted core/a"]),
    "mode": ("chmod +x core/a", ["modified core/a"]),
    "staged, then undone on disk": (
        f"{EDIT}; git add core/a; git show HEAD:core/a > core/a",
        ["modified core/a"],
    ),
    "intent to add": ("touch core/n; git add -N core/n", ["added core/n"]),
    "nested repository": ("git init -q core/n; touch core/n/x", ["added core/n"]),
    "submodule": (
        SUBMODULE + "git -C core/sub config status.showUntrackedFiles no; touch core/sub/x",
        ["modified core/sub"],
    ),
    "clean submodule": (SUBMODULE + "touch -t 202001010000 core/sub", []),
    "split index": (
        f"git config core.splitIndex true; git update-index --split-index; {EDIT}",
        ["modified core/a"],
    ),
    "sparse": ("git sparse-checkout set api", []),
    "sparse index": ("git sparse-checkout set --sparse-index api", []),
    "written outside the cone": (
        f"git sparse-checkout set --sparse-index api; mkdir core; {EDIT}",
        ["modified core/a"],
    ),
    "autocrlf": (
        "git config core.autocrlf true; rm core/a; git checkout -q core/a; touch -t 202001010000 core/a",
        [],
    ),
    "ignored and discarded": ("touch core/x.log deps.lock", []),
    "widened policy": (
        f"echo 'owners: {{api: {{paths: [.]}}}}' > ownership.yaml; {EDIT}",
        ["modified core/a", "modified ownership.yaml"],
    ),
}


def git_files(box):
    return {path: path.read_bytes() for path in (box.repo / ".git").rglob("*") if path.is_file()}


@pytest.mark.parametrize("case", CASES)
def test_sees_what_changed_and_writes_nothing(box, strays, case):
    script, expected = CASES[case]
    box.sh(f"echo x >> api/a; {script}")
    before = git_files(box)
    assert strays(owners=["api"]) == expected
    assert git_files(box) == before


def test_the_busiest_owner_is_taken(box, strays):
    box.sh("echo x | tee -a api/a core/a core/b")
    assert strays() == ["modified api/a"]
    assert strays(owners=["api", "core"]) == []
    assert strays(owners=["core"], paths=["api/a"]) == []


def test_the_supervisors_paths_need_the_flag(box, strays):
    box.sh("echo | tee -a package.json ownership.yaml notes api/a api/b core/a")
    assert strays() == ["added notes", "modified core/a", "modified ownership.yaml", "modified package.json"]
    assert strays(allow_reserved=True) == ["modified core/a"]
    assert strays(paths=["."]) == ["modified ownership.yaml", "modified package.json"]


def test_untracked_configuration_is_the_policy_and_no_violation(sandbox, strays):
    sandbox.write({"ownership.yaml": "owners: {x: {paths: x}}", "tasks.yaml": "", "x/1": "", "y": ""})
    assert strays() == ["added y"]
    sandbox.git("add", "ownership.yaml", "x")
    assert strays(staged=True) == ["added ownership.yaml"]


def test_staged_judges_the_index_alone(box, strays):
    box.sh("git mv core/a api/c; echo x >> core/b; touch core/n; git add -N core/n")
    assert strays(staged=True, owners=["api"]) == ["deleted core/a"]


def test_a_merge_in_progress_is_not_charged_with_the_other_side(box, strays):
    box.sh(f"git branch topic; {EDIT}; git commit -qam core; git switch -q topic; echo x >> api/a")
    box.sh("git commit -qam api; git merge -q --no-commit main")
    assert strays(owners=["api"]) == strays(staged=True, owners=["api"]) == []
    box.sh("git checkout -q HEAD core/a")
    assert strays(staged=True, owners=["api"]) == ["modified core/a"]


def test_a_hook_judges_the_index_of_the_commit(box):
    box.write({".git/hooks/pre-commit": "#!/bin/sh\nexec supervise audit --staged --owner api\n"})
    box.sh(f"chmod +x .git/hooks/pre-commit; {EDIT}; echo x >> api/a")
    box.git("commit", "-am", "both", check=False)
    assert box.git("rev-list", "--count", "HEAD") == "1"
    box.sh("git add core/a; git commit -qm api api/a")
    assert box.git("rev-list", "--count", "HEAD") == "2"
