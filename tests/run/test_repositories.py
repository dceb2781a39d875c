"""Repositories of every shape work, or are refused before any child starts."""

import os
import shutil
import venv

import pytest

from tests.run.project import EDIT_A, EDIT_B, signal, task

CLEAN = 'test -z "$(git status --porcelain)"'
DIVERGE = (
    "git switch -qc side; echo side > README.md; git commit -qam side; "
    "git switch -q main; echo main > README.md; git commit -qam main; "
)


def refused(project, words):
    outcome = project.run(task("a", signal("ran"), paths=["pkg/a"]), expect=2)
    assert words in outcome.text
    assert not (project.outside / "ran").exists()


@pytest.mark.slow
def test_submodules_are_readable_and_edits_to_them_are_saved_but_do_not_land(project):
    project.sh(
        """
        git init -q "$OUT/lib"
        (cd "$OUT/lib"; echo lib > x; echo old > gone; git add .; git commit -qm x)
        for place in pkg/b/lib pkg/c/lib; do
            git -c protocol.file.allow=always submodule -q add "$OUT/lib" $place
        done
        """
    )
    project.configure(check="grep -q lib pkg/b/lib/x")
    edits = ("cd pkg/c/lib", "echo edit >> x", "rm gone", r"printf '\0new' > new")
    outcome = project.run(
        task("a", EDIT_A, "echo stray >> pkg/b/lib/x"),
        task("b", CLEAN, "cp pkg/b/lib/x pkg/b/read"),
        task("c", *edits),
        expect=1,
    )
    assert outcome.states == {"a": "rejected", "b": "landed", "c": "failed"}
    assert outcome.strays("a") == ["pkg/b/lib/x"] and "inside the submodule" in outcome["c"]["reason"]
    assert project.changed() == ["pkg/b/read"] and project.git("status", "--porcelain") == ""

    project.git("gc", "-q", "--prune=now")
    project.git("fsck", "--strict")
    for name in "ac":
        (note,) = outcome[name]["notes"]
        project.sh(note.split("`")[1])
    assert project.read("pkg/b/lib/x") == "lib\nstray\n"
    assert (project.read("pkg/c/lib/x"), project.read("pkg/c/lib/new")) == ("lib\nedit\n", "\0new")
    assert not (project.repo / "pkg/c/lib/gone").exists()


@pytest.mark.slow
def test_a_file_whose_name_git_forbids_is_saved_under_another(any_project):
    project = any_project
    outcome = project.run(task("a", "echo work > 'pkg/a/git~1'"), expect=1)
    ref = f"refs/supervise/{outcome.json['run']}/tasks/a/1-unlandable"
    assert ref in outcome["a"]["notes"][0]
    assert project.at(ref, "pkg/a/git%7E1") == "work"
    project.git("fsck", "--strict")


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
@pytest.mark.slow
def test_lfs_commits_a_pointer_and_downloads_nothing(project):
    project.sh("git lfs install > /dev/null; git lfs track '*.bin' > /dev/null")
    project.configure(
        {"pkg/a/here.bin": "here\n", "pkg/a/absent.bin": "absent\n"}, check="grep -q fresh pkg/a/new.bin"
    )
    # The remote has the absent file, so a download would succeed, and show.
    project.sh(
        """
        git init -q --bare "$OUT/remote"; git remote add origin "file://$OUT/remote"
        git push -q origin main > /dev/null
        rm pkg/a/absent.bin "$(grep -rlx absent .git/lfs/objects)"; GIT_LFS_SKIP_SMUDGE=1 git checkout -q .
        """
    )
    reads = ("grep -qx here pkg/a/here.bin", "grep -q ^oid pkg/a/absent.bin", CLEAN)
    project.run(task("a", *reads, "echo fresh > pkg/a/new.bin", "echo more >> pkg/a/here.bin"))
    assert project.changed() == ["pkg/a/here.bin", "pkg/a/new.bin"]
    assert all(project.at("HEAD", path).startswith("version https://git-lfs") for path in project.changed())
    assert project.read("pkg/a/new.bin") == "fresh\n" and project.git("status", "--porcelain") == ""
    stored = {path.read_text() for path in project.repo.glob(".git/lfs/objects/*/*/*")}
    assert stored == {"here\n", "here\nmore\n", "fresh\n"}


@pytest.mark.parametrize("broken", ["smudge", "clean"])
@pytest.mark.slow
def test_a_required_filter_that_fails_is_an_error_before_any_child_starts(project, broken):
    project.sh("git config filter.x.clean cat; git config filter.x.smudge cat")
    project.configure({".gitattributes": "a.txt filter=x\n"})
    project.sh("touch -t 202001010000 pkg/a/a.txt; git status -s")  # so that git has no cause to read it
    project.sh(f"git config filter.x.required true; git config filter.x.{broken} false")
    refused(project, "filter")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("git switch -q --orphan empty", "no commits"),
        (DIVERGE + "! git merge side", "git merge --abort"),
        (DIVERGE + "! git rebase side", "git rebase --abort"),
        (DIVERGE + "! git format-patch -1 --stdout side | git am", "git am --abort"),
        ("git config --global --remove-section user; git config user.useConfigOnly true", "user.email"),
    ],
    ids=["no-commits", "merge", "rebase", "am", "no-identity"],
)
@pytest.mark.slow
def test_a_repository_that_is_not_ready_is_refused(any_project, script, words):
    any_project.sh(script)
    refused(any_project, words)


@pytest.mark.slow
def test_a_detached_shallow_clone_needs_a_named_branch(any_project):
    project = any_project
    project.configure()
    project.sh('git clone -q --depth 1 "file://$PWD" "$OUT/other"; git -C "$OUT/other" switch -q --detach')
    project.box.repo = project.outside / "other"
    refused(project, "--branch")
    project.run(task("a", EDIT_A), flags=["--branch", "work"])
    assert (project.changed("work"), project.changed()) == (["pkg/a/a.txt"], [])


SHAPES = {
    "shallow-sparse": """
        git clone -q --depth 1 "file://$PWD" "$OUT/other"
        git -C "$OUT/other" sparse-checkout set --sparse-index pkg/a
    """,
    "linked-autocrlf-sha256": """
        git init -q --object-format=sha256 "$OUT/first"; git archive HEAD | tar -xC "$OUT/first"
        cd "$OUT/first"; git add .; git commit -qm first
        git config core.autocrlf true; git worktree add -q "$OUT/other"
    """,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_unusual_checkouts_work_without_phantom_changes(project, shape):
    project.configure(check="grep -q edit pkg/a/a.txt pkg/b/b.txt")
    project.sh(SHAPES[shape])
    project.box.repo = project.outside / "other"
    project.base = project.git("rev-parse", "HEAD")
    touch = "touch README.md pkg/*/*.txt"
    outcome = project.run(task("a", CLEAN, touch, EDIT_A), task("b", EDIT_B), task("c", touch, "git log"))
    assert outcome.states == {"a": "landed", "b": "landed", "c": "unchanged"}
    assert project.changed() == ["pkg/a/a.txt", "pkg/b/b.txt"]
    assert project.git("cat-file", "-s", "HEAD:pkg/a/a.txt") == str(len("a\nedit\n"))
    assert project.read("pkg/a/a.txt") == "a\nedit\n" and project.git("status", "--porcelain") == ""
    assert (project.repo / "pkg/b").exists() == ("sparse" not in shape)


@pytest.mark.slow
def test_the_check_sees_the_childs_code_through_editable_installs(project):
    places = {"inside": project.repo / ".venv", "active": project.outside / "active"}
    places["named"] = project.outside / "named"
    project.configure(
        {".gitignore": ".venv\n__pycache__\n"}
        | {f"pkg/a/{name}/{name}.py": "price = 1\n" for name in places},
        check="""
            price() { $1 -c "import $2; print($2.price)"; }
            seen="$(price .venv/bin/python inside) $(price python active)"
            . "$OUT/named/bin/activate"; seen="$seen $(price python named)"
            echo "$seen" >> "$OUT/seen"; test "$seen" = "1 1 1"
        """,
    )
    for name, place in places.items():
        venv.create(place, symlinks=True)
        (site,) = place.glob("lib/python*/site-packages")
        (site / f"__editable__.{name}-1.pth").write_text(f"{project.repo}/pkg/a/{name}\n")  # as pip does
    project.env["PATH"] = f"{places['active']}/bin{os.pathsep}{project.env['PATH']}"
    outcome = project.run(task("a", "for f in pkg/a/*/*.py; do echo 'price = 22' > $f; done"), expect=1)
    assert outcome.states == {"a": "check_failed"}
    assert set(project.noted("seen").splitlines()) == {"22 22 22", "1 1 1"}
