"""What every kind of workspace must do."""

import os

import pytest

from supervisor.errors import Interrupted, SuperviseError
from supervisor.processes.protocol import Command, shell
from supervisor.workspaces.choose import leftovers, remove_workspaces, workspaces_dir
from supervisor.workspaces.protocol import SetupFailed
from tests.workspaces.rig import FILES, kinds

LISTING = "find . -name .git -prune -o -type d -print -o -exec cksum {} + | LC_ALL=C sort"


def test_a_child_sees_the_commit_and_ignored_files_but_no_work_in_progress(rig):
    rig.box.sh("git tag v1; git remote add origin ../nowhere; echo mine > a/one.txt; echo mine > a/draft")
    changes = rig.task(
        "cat a/one.txt a/.env node_modules/dep/index.js; test ! -e a/draft\n"
        "git status --porcelain; git remote; git describe --tags; git log --format=%an"
    )
    assert rig.output.split() == ["one", "SECRET=1", "dep", "v1", "Test"]
    assert not changes.entries


def test_every_kind_of_change_is_collected(rig):
    changes = rig.task(
        """
        touch -r a/one.txt $OUT/time; echo eno > a/one.txt; touch -r $OUT/time a/one.txt
        mv a/sub a/moved; rm b/three.txt; mkdir b/three.txt; echo x > b/three.txt/x
        printf '\\0\\1' > run; chmod +x run; ln -s a/one.txt link; mkfifo pipe
        touch ':x' '[id]' 'new
line' "$(printf 'caf\\351')" .gitignore
        """
    )
    added = ["a/moved/two.txt", "b/three.txt/x", "run", "link", ":x", "[id]", "new\nline", "caf\udce9"]
    assert kinds(changes) == dict.fromkeys(added, "added") | {
        "a/one.txt": "modified",
        "a/sub/two.txt": "deleted",
        "b/three.txt": "deleted",
    }
    modes = {entry.path: entry.new.mode for entry in changes.entries if entry.new}
    assert (modes["run"], modes["link"]) == ("100755", "120000")
    assert rig.content(changes, "run") == b"\0\1"


def test_a_directory_may_become_a_link_or_be_made_anew(rig):
    changes = rig.task("cp -R b $OUT/b; rm -r a/sub b; ln -s $OUT/b b; mkdir a/sub; echo x > a/sub/x")
    assert kinds(changes) == {
        "a/sub/two.txt": "deleted",
        "a/sub/x": "added",
        "b": "added",
        "b/three.txt": "deleted",
    }
    assert rig.see("cat b/three.txt") == "three\n"
    assert (rig.box.outside / "b/three.txt").exists()


def test_a_large_change_is_collected_whole(rig):
    assert len(rig.task("cd a; seq 1200 | xargs touch").entries) == 1200


def test_the_childs_git_hides_nothing_and_reaches_nothing(rig):
    before = rig.box.git("for-each-ref"), rig.box.read(".git/config")
    changes = rig.task(
        """
        echo x > a/one.txt; git commit -qam x; git config status.showUntrackedFiles no
        git update-index --assume-unchanged b/three.txt; echo x > b/three.txt
        mkdir -p .git/info; echo hidden >> .git/info/exclude; touch hidden; git clean -qfdx node_modules
        """
    )
    assert kinds(changes) == {"a/one.txt": "modified", "b/three.txt": "modified", "hidden": "added"}
    assert not changes.aside
    assert before == (rig.box.git("for-each-ref"), rig.box.read(".git/config"))
    assert rig.box.read("node_modules/dep/index.js") == "dep\n"


def test_what_is_ignored_never_lands(rig):
    changes = rig.task(
        """
        printf '!.env\\n!*.log\\n' > a/.gitignore; echo more >> a/.env; touch a/new.log b/new.log
        mkdir .cache; echo '*' > .cache/.gitignore; touch .cache/x node_modules/x
        """
    )
    assert kinds(changes) == {"a/.gitignore": "added"}
    assert kinds(rig.task("rm .gitignore; touch b/new.log")) == {".gitignore": "deleted"}


def test_stashes_and_side_branches_are_set_aside(rig):
    changes = rig.task(
        """
        git switch -qc side/x; echo side > a/one.txt; git commit -qam side; git switch -q -
        echo first > a/one.txt; git stash -q; echo second > a/one.txt; git stash -q; git pack-refs --all
        """
    )
    saved = {name: rig.box.git("show", f"{commit}:a/one.txt") for name, commit in changes.aside.items()}
    assert saved == {"stash": "second", "stash-1": "first", "branch-side-x": "side"}
    assert not changes.entries
    assert len(changes.notes) == 2


def test_a_nested_repository_gives_its_files_and_forbidden_names_are_named(rig):
    changes = rig.task("git init -q a/new; git init -q a/new/in; touch a/new/x a/new/in/y; touch a/git~1")
    assert kinds(changes) == {"a/new/x": "added", "a/new/in/y": "added"}
    assert "a/new" in changes.notes[0]
    assert [change.path for change, _ in changes.unlandable] == ["a/git~1"]


def test_a_released_workspace_keeps_nothing(rig):
    before = rig.see(LISTING)
    rig.task("echo x > a/.env; rm -r node_modules/dep b; mkdir -p new/er; touch x.log; chmod 500 new a/sub")
    assert rig.see(f"touch a/sub/x; rm a/sub/x; {LISTING}") == before


def test_workspaces_move_between_commits(rig):
    later = rig.commit_aside(
        "rm -r a/sub b/three.txt; echo f > a/sub; mkdir -p b/three.txt; touch b/three.txt/x"
    )
    before = rig.see(LISTING)
    changes = rig.task("git status --porcelain; git rev-parse HEAD; cat a/sub; rm b/three.txt/x", later)
    assert rig.output.split() == [later, "f"]
    assert kinds(changes) == {"b/three.txt/x": "deleted"}
    assert rig.see(f"git status --porcelain; {LISTING}") == before


def test_the_next_run_follows_the_checkout(rig):
    rig.task("echo x > a/one.txt")
    rig.box.commit({"b/three.txt": "3\n"})
    rig.box.sh("echo new > node_modules/dep/index.js; rm a/.env; echo log > b/x.log")
    os.utime(rig.root / "a/sub/two.txt", (1e9, 1e9))
    rig.box.git("status")
    rig.open()
    seen = rig.see("test ! -e a/.env; cat a/one.txt b/* node_modules/dep/*; date -r a/sub/two.txt +%s")
    assert seen.split() == ["one", "3", "log", "new", "1000000000"]


def test_setup_is_not_the_childs_and_runs_again_only_for_new_manifests(rig):
    setup = "echo >> $OUT/runs; echo s > b/three.txt; mkdir gen; cat package.json > gen/made; rm a/.env"
    rig.box.commit({"package.json": "1\n"})
    edited, upgraded = "echo x > a/one.txt", "echo 2 > package.json"
    rig.open(setup)
    edited, upgraded = rig.commit_aside(edited), rig.commit_aside(upgraded)
    assert kinds(rig.task("echo x > gen/made; touch gen/own")) == {"gen/own": "added"}
    rig.open(setup)
    assert rig.see("test ! -e a/.env; cat gen/* b/three.txt", edited).split() == ["1", "three"]
    assert (rig.box.outside / "runs").read_text() == "\n"
    assert rig.see("cat gen/made", upgraded) == "2\n"
    assert rig.see("cat gen/made package.json", upgraded, setup_for=rig.base).split() == ["1", "2"]


def test_a_directory_that_ignores_itself_keeps_doing_so(rig):
    rig.box.write({"lent/.gitignore": "*\n", "lent/in/x": ""})
    rig.open("mkdir -p made/in; echo '*' > made/.gitignore")
    assert not rig.task("touch lent/new lent/in/new made/new made/in/new").entries


def test_a_failing_setup_is_an_error(rig):
    rig.open("echo broken; exit 3")
    with pytest.raises(SetupFailed, match="status 3"):
        rig.lease()
    assert "broken" in rig.log.read_text()


def test_unreleased_work_outlives_the_run_and_cleaning(rig):
    workspace = rig.lease(label="run/task")
    rig.sh(workspace, "echo kept > a/one.txt")
    rig.spaces.interrupt()
    with pytest.raises(Interrupted):
        workspace.start(Command(shell("true"), rig.log))
    with pytest.raises(Interrupted):
        rig.lease()
    assert kinds(workspace.collect()) == {"a/one.txt": "modified"}
    rig.box.commit({"b/three.txt": "3\n"})
    started = rig.base
    rig.open()
    assert rig.see("cat a/one.txt") == "one\n"
    rig.close()
    remove_workspaces(rig.repo)
    (left,) = leftovers(rig.repo)
    assert (left.label, left.commit) == ("run/task", started)
    changes = left.collect()
    assert (len(changes.entries), rig.content(changes, "a/one.txt")) == (1, b"kept\n")
    left.release()
    remove_workspaces(rig.repo)
    assert not list(workspaces_dir(rig.repo).iterdir())


def test_a_file_that_its_filter_refuses_is_kept_apart_from_the_rest(rig):
    rig.box.commit({"a/old.bin": "old\n", "a/.gitattributes": "*.bin filter=f\n"})
    rig.box.sh("git config filter.f.clean 'grep -v bad'; git config filter.f.smudge cat")
    rig.box.git("config", "filter.f.required", "true")
    changes = rig.task("cd a; echo bad | tee old.bin > new.bin; echo fine > good.bin; echo x > one.txt")
    assert kinds(changes) == {"a/good.bin": "added", "a/one.txt": "modified"}
    assert dict(change for change, _ in changes.unlandable) == {"a/new.bin": "added", "a/old.bin": "modified"}
    assert all("filter" in why for _, why in changes.unlandable)
    assert rig.box.git("show", f"{changes.salvage}:a/new.bin") == "bad"


def test_filters_apply_both_ways_and_a_failing_one_stops_the_run(rig):
    rig.box.sh("git config filter.f.clean 'tr A-Z a-z'; git config filter.f.smudge 'tr a-z A-Z'")
    rig.box.commit({".gitattributes": "*.up filter=f\n", "a/x.up": "LOUD\n"})
    changes = rig.task("cat a/x.up; echo MORE >> a/x.up")
    assert (rig.output, rig.content(changes, "a/x.up")) == ("LOUD\n", b"loud\nmore\n")
    rig.box.sh("git config filter.f.smudge false; git config filter.f.required true")
    with pytest.raises(SuperviseError, match="filter"):
        rig.open()


def test_line_endings_make_no_phantom_changes(rig):
    rig.box.commit({"a/dos.md": b"dos\r\n"})
    rig.box.sh("echo '*.md text' > .gitattributes; git add .gitattributes; git commit -qm text")
    rig.box.git("config", "core.autocrlf", "true")
    changes = rig.task("touch a/dos.md a/one.txt; wc -c < a/one.txt; printf 'x\\r\\n' >> b/three.txt")
    assert (rig.output.strip(), kinds(changes)) == ("5", {"b/three.txt": "modified"})
    assert rig.content(changes, "b/three.txt") == b"three\nx\n"


def test_submodules_are_readable_and_edits_to_them_cannot_land(rig):
    rig.box.sh(
        """
        git init -q $OUT/lib; cd $OUT/lib; echo lib > x; echo '*.o' > .gitignore; git add .; git commit -qm x
        cd - > /dev/null; git -c protocol.file.allow=always submodule -q add $OUT/lib lib; git commit -qm lib
        echo mine > lib/x; echo built > lib/x.o
        """
    )
    changes = rig.task("cat lib/x lib/x.o; git status --porcelain; touch lib/x lib/y.o")
    assert (rig.output.split(), changes.entries, changes.unlandable) == (["lib", "built"], [], [])
    changes = rig.task("echo x > lib/x; touch lib/new")
    assert dict(change for change, _ in changes.unlandable) == {"lib/x": "modified", "lib/new": "added"}
    changes = rig.task("rm -r lib")
    assert (kinds(changes), changes.unlandable) == ({"lib": "deleted"}, [])


@pytest.mark.parametrize(
    "script",
    [
        "git worktree add -q $OUT/other",
        "git commit -q --allow-empty -m 2; git clone -q --depth 1 file://$PWD $OUT/other",
        "git clone -q . $OUT/other; git -C $OUT/other sparse-checkout set --sparse-index a",
        "git init -q --object-format=sha256 $OUT/other; cp -R a b .gitignore $OUT/other; cd $OUT/other\n"
        "git add .; git commit -qm 1",
    ],
    ids=["linked", "shallow", "sparse", "sha256"],
)
def test_unusual_checkouts(rig, script):
    rig.box.sh(script)
    rig.root = rig.box.outside / "other"
    changes = rig.task("git status --porcelain; git ls-files; git log > /dev/null; echo x >> b/three.txt")
    assert rig.output.split() == sorted(FILES)
    assert (len(changes.entries), rig.content(changes, "b/three.txt")) == (1, b"three\nx\n")


def test_a_write_to_the_checkout_is_judged_blocked_or_reported(rig):
    changes = rig.task(f"(echo x > {rig.root}/b/three.txt) || echo blocked")
    if rig.box.read("b/three.txt") == "three\n":
        assert "blocked" in rig.output or kinds(changes) == {"b/three.txt": "modified"}
    else:
        assert "b/three.txt" in rig.close()[0]


def test_what_a_child_made_unreadable_is_collected(rig):
    before = rig.see(LISTING)
    changes = rig.task("mkdir a/shut; touch a/shut/x; echo x > a/one.txt; chmod 0 a/shut a/one.txt")
    assert kinds(changes) == {"a/shut/x": "added", "a/one.txt": "modified"}
    assert rig.see(LISTING) == before
