"""Whatever a child leaves, its work is saved, the user's is not committed, and later commands still work."""

import os
import re
import shutil

import pytest

from supervisor.workspaces.ignored_source import MOST_FILES
from tests.run.project import EDIT_A, EDIT_B, await_signal, signal, task

pytestmark = pytest.mark.slow


def bring_back(project, notes):
    """Runs the command that a note gives."""
    project.sh(re.search(r"`(git diff-tree .*)`", "\n".join(notes))[1])


def kill_during_a_task(project, cwd=None):
    project.set_tasks(task("a", "echo precious > pkg/a/a.txt", signal("started"), "sleep 600"))
    process = project.start("run", project.file, "--isolation", project.isolation, cwd=cwd)
    project.wait_for("started")
    process.kill()
    process.communicate()


def test_more_directories_than_open_files(any_project):
    any_project.box.prefix = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
    any_project.run(
        task("a", "cd pkg/a", "seq 400 | xargs mkdir", "for i in $(seq 400); do echo $i > $i/f; done")
    )
    assert len(any_project.changed()) == 400


@pytest.mark.parametrize(
    "move",
    [
        "mv config settings",
        "mv config settings; echo more >> settings/secrets.yml; echo more >> settings/keys/id",
        "cp -R config settings",
        "mv config settings; mkdir lib; mv settings/secrets.yml lib/old.yml",
    ],
)
def test_the_users_ignored_files_are_not_committed_from_another_path(project, move):
    rules = "/pkg/a/config/secrets.yml\n/pkg/a/config/keys/\n/pkg/a/config/local.yml\nlib/\n"
    project.configure({".gitignore": rules, "pkg/a/config/app.yml": "the defaults\n"})
    private = {"secrets.yml": "token: TOKEN\n", "keys/id": "TOKEN\n", "local.yml": "the defaults\n"}
    project.write({f"pkg/a/config/{name}": text for name, text in private.items()})
    outcome = project.run(task("a", "cd pkg/a", move))
    assert project.read("pkg/a/settings/app.yml") == "the defaults\n"
    assert "TOKEN" not in project.git("cat-file", "--batch-all-objects", "--batch")
    assert all(project.read(f"pkg/a/config/{name}") == text for name, text in private.items())
    assert "never committed" in outcome["a"]["notes"][0]


@pytest.mark.parametrize("move", ["mv config settings", "mv config/key key", "cp config/key copy"])
def test_in_place_the_users_ignored_file_is_put_back(any_project, move):
    project = any_project
    project.isolation = "shared"
    project.configure({".gitignore": "/pkg/a/config/key\n", "pkg/a/config/app.yml": "the defaults\n"})
    project.write({"pkg/a/config/key": "TOKEN\n" * 2})
    project.run(task("a", EDIT_A, "cd pkg/a", move), expect=int(move.startswith("cp")))
    assert "TOKEN" not in project.git("cat-file", "--batch-all-objects", "--batch")
    assert project.git("status", "--porcelain", "--ignored", "-uall") == "!! pkg/a/config/key"


@pytest.mark.parametrize("target", ["pkg/a/example", "pkg/a/a.txt"])
def test_work_that_needs_a_copy_of_a_secret_fails_whole(project, target):
    project.write({".env": f"TOKEN=1\nDATA={project.repo}/data\n"})
    result = project.run(task("a", f"cp .env {target}", "touch pkg/a/rest"), expect=1)["a"]
    assert result["state"] == "failed" and "has the bytes of your ignored .env" in result["reason"]
    assert (project.changed(), project.changed(result["saved"])) == ([], ["pkg/a/rest"])
    assert "TOKEN" not in project.git("cat-file", "--batch-all-objects", "--batch")


def test_an_ignored_script_with_no_source_beside_it_is_a_secret_too(any_project):
    any_project.configure({".gitignore": "*.local.js\n"})
    any_project.write({"keys.local.js": "exports.token = 'TOKEN'\n"})
    result = any_project.run(task("a", "cp keys.local.js pkg/a/keys.js"), expect=1)["a"]
    assert "has the bytes of your ignored keys.local.js" in result["reason"]


def test_what_equals_a_cached_or_regenerated_file_is_no_secret(any_project):
    rules = {".gitignore": ".cache/\n*.bak\n", "lock": ""}
    any_project.configure(rules, discard="lock", regenerate="echo the new lock > lock")
    any_project.write({".cache/schema": "the new schema\n", "lock.bak": "the new lock\n"})
    any_project.run(task("a", "echo the new schema > pkg/a/a.txt"))
    assert any_project.changed() == ["lock", "pkg/a/a.txt"]


def test_a_file_may_be_vendored_from_a_dependency_or_share_a_name(project):
    project.write({"node_modules/dep/index.js": "somebody's library\n", "pkg/a/.cache/config": "private\n"})
    steps = ("cp node_modules/dep/index.js pkg/a", "rm -r pkg/a/.cache", "echo public > pkg/a/config")
    assert project.run(task("a", *steps))["a"]["notes"] == []
    assert project.changed() == ["pkg/a/config", "pkg/a/index.js"]


def test_new_source_that_git_ignores_is_saved_and_named_without_the_litter(project):
    project.configure({".gitignore": "lib/\ndist/\nnode_modules/\n*.log\n__pycache__/\n*.bin\n"})
    project.write({"pkg/a/lib/mine.js": "the user's\n"})
    files = "src/lib/util.js lib/new.js dist/x.js node_modules/dep/x.js run.log __pycache__/x.pyc"
    steps = (
        "cd pkg/a; echo edit >> lib/mine.js",
        "printf '\\0' | tee forced.bin > built.bin; git add -f forced.bin",
        f"for f in {files} src/index.js; do mkdir -p $(dirname $f); echo new > $f; done",
    )
    notes = project.run(task("a", *steps))["a"]["notes"]
    assert project.changed() == ["pkg/a/src/index.js"]
    assert "pkg/a/forced.bin, pkg/a/lib, pkg/a/src/lib, so that does not land" in notes[0]
    bring_back(project, notes)
    found = project.git("ls-files", "--others").split()
    assert found == [
        f"pkg/a/{name}" for name in ("forced.bin", "lib/mine.js", "lib/new.js", "src/lib/util.js")
    ]
    assert project.read("pkg/a/lib/mine.js") == "the user's\n"


def test_ignored_source_is_saved_within_a_bound_and_the_few_come_first(any_project):
    any_project.configure({".gitignore": "build/\nlib/\n"})
    many = f"for i in $(seq {MOST_FILES + 9}); do echo $i > build/$i.js; done"
    result = any_project.run(task("a", "cd pkg/a; mkdir build lib; echo x > lib/x.js", many))["a"]
    assert (result["state"], result["reason"]) == ("unchanged", "added only files that git ignores")
    assert "leaves out 10 files" in result["notes"][0]
    bring_back(any_project, result["notes"])
    assert any_project.read("pkg/a/lib/x.js") == "x\n"


@pytest.mark.parametrize("path", [".", ".git", "pkg/a"])
def test_an_ordinary_users_child_cannot_lock_us_out(project, path):
    project.require_overlay()
    project.box.prefix = ["unshare", "-U", "--map-user=1000", "--map-group=1000"]
    (foreign := project.folder / "home/.local/state/supervise/0").mkdir(parents=True)
    foreign.chmod(0)
    project.run(task("a", EDIT_A, f"chmod 0 {path}"), task("b", EDIT_B, needs="a"))
    assert project.changed() == ["pkg/a/a.txt", "pkg/b/b.txt"]
    project.supervise("clean")
    assert list(foreign.parent.iterdir()) == [foreign]


def test_in_place_a_file_that_git_refuses_is_undone(any_project):
    project = any_project
    project.isolation = "shared"
    rules = "*.ps1 text working-tree-encoding=UTF-16\n"
    project.configure({".gitattributes": rules, "old.ps1": "old\n".encode("utf-16")})
    project.run(task("a", "echo x | tee old.ps1 > new.ps1", paths="*.ps1"), expect=1)
    assert not project.git("status", "--porcelain")


def test_one_file_that_git_refuses_leaves_the_rest_saved(project):
    project.configure({".gitattributes": "*.ps1 text working-tree-encoding=UTF-16\n"})
    result = project.run(task("a", EDIT_A, "echo hello > pkg/a/x.ps1"), expect=1)["a"]
    assert result["state"] == "failed" and "pkg/a/x.ps1 (git refuses it" in result["reason"]
    project.supervise("land", "a")
    assert project.changed() == ["pkg/a/a.txt"]
    assert project.git("show", f"{result['saved']}-unlandable:pkg/a/x.ps1") == "hello"


@pytest.mark.parametrize(
    "stray", ["touch pkg/b/git~1", "touch pkg/b/git~1 pkg/b/new", "echo >> ownership.yaml"]
)
def test_the_way_to_land_the_rest_is_one_that_works(any_project, stray):
    text = any_project.run(task("a", EDIT_A, stray), expect=1).text
    assert ("--allow" in text) == ("new" in stray)
    landing = any_project.supervise(*re.search(r"Land the rest with: supervise ([^(\n]*)", text)[1].split())
    assert any_project.changed() == ["pkg/a/a.txt"]
    assert ("git~1 cannot land" in landing.text) == ("git~1" in stray)


@pytest.mark.parametrize(
    "oddity",
    [
        "python3 -c \"import os\nfor _ in range(2500): os.mkdir('d'); os.chdir('d')\nopen('f', 'w')\"",
        "ln -s a.txt .gitmodules",
        "mkdir sub; echo 'gitdir: nowhere' > sub/.git; touch sub/f",
        "rm -r ../../.git; echo junk > ../../.git",
        f"echo {'1' * 40} > ../../.git/refs/heads/broken",
        "git clone -q ../.. $OUT/up; for i in 1 2; do git -C $OUT/up commit -q --allow-empty -m $i; done\n"
        "git fetch -q --depth 1 file://$OUT/up main:upstream",
        "git stash -q; git stash apply -q; chmod -R +w ../../.git; truncate -s 0 ../../.git/objects/??/*",
    ],
    ids=[
        "deep",
        "linked gitmodules",
        "dangling gitfile",
        "no repository",
        "broken ref",
        "shallow branch",
        "torn stash",
    ],
)
def test_an_odd_tree_is_saved_and_wedges_nothing(project, oddity):
    result = project.run(task("a", EDIT_A, "cd pkg/a", oddity), expect=None)["a"]
    assert project.at(result["saved"], "pkg/a/a.txt") == "a\nedit"
    project.run(task("b", EDIT_B))
    assert "is kept" not in project.supervise("clean").text


@pytest.mark.parametrize("replace", ["ln -s vendor pkg/a/lib", "echo file > pkg/a/lib"])
def test_a_replaced_submodule_never_takes_the_users_files_with_it(project, replace):
    project.sh(
        """
        git init -q $OUT/lib; (cd $OUT/lib; echo 1 > l; git add l; git commit -qm l)
        git -c protocol.file.allow=always submodule -q add $OUT/lib pkg/a/lib; git commit -qm lib
        echo mine > pkg/a/lib/notes
        """
    )
    steps = ("mv pkg/a/lib pkg/a/vendor", replace, "rm .gitmodules")
    outcome = project.run(task("a", *steps, paths=["pkg/a", ".gitmodules"]), expect=1)
    assert "submodule pkg/a/lib is in the way" in outcome.json["obstacle"]
    assert project.read("pkg/a/lib/notes") == "mine\n"
    shutil.move(project.repo / "pkg/a/lib", project.outside / "aside")
    (project.repo / "pkg/a/lib").mkdir()
    project.supervise("land", outcome.json["run"])
    assert project.read("pkg/a/vendor/l") == "1\n" and not project.git("status", "--porcelain")


def test_killed_work_is_found_when_the_repository_has_moved(project):
    kill_during_a_task(project)
    project.box.repo = project.repo.rename(project.folder / "moved")
    project.git("clone", "-q", ".", successor := project.folder / "repo")
    project.set_tasks(task("b", EDIT_B))
    assert "an earlier clone" in project.supervise("run", project.file, cwd=successor).text
    project.supervise("land", "a")
    assert project.read("pkg/a/a.txt") == "precious\n"
    shutil.rmtree(successor)
    project.supervise("clean")
    assert not list((project.folder / "home/.local/state/supervise").glob("*/*"))


def test_killed_work_is_found_when_its_worktree_is_gone(project):
    project.git("worktree", "add", "-q", linked := str(project.folder / "linked"))
    kill_during_a_task(project, linked)
    project.git("worktree", "remove", "--force", linked)
    project.supervise("land", "a")
    assert project.read("pkg/a/a.txt") == "precious\n"


def test_a_copy_or_clone_takes_killed_work_only_once_the_original_is_gone(project):
    project.git("clone", "-q", ".", clone := project.folder / "clone")
    kill_during_a_task(project)
    shutil.copytree(project.repo, copy := project.folder / "copy", symlinks=True)
    for other in (clone, copy):
        assert "is saved" not in project.supervise("clean", cwd=other).text
    shutil.rmtree(project.repo)
    saved = re.search(r"is saved as (\S+)", project.supervise("clean", cwd=clone).text)[1]
    assert project.git("show", f"{saved}:pkg/a/a.txt", cwd=clone) == "precious"


def test_killed_work_is_found_in_the_cache_where_it_used_to_be_kept(project):
    (cache := project.folder / "home/.cache").mkdir()
    project.env["SUPERVISE_WORKSPACES"] = str(cache)
    kill_during_a_task(project)
    del project.env["SUPERVISE_WORKSPACES"]
    next(cache.glob("supervise/*/checkout.json")).unlink()
    project.supervise("land", "a")
    assert project.read("pkg/a/a.txt") == "precious\n"
    project.supervise("clean")
    assert not list(cache.glob("supervise/*"))


@pytest.mark.parametrize("kept_in_cache", [False, True])
def test_clearing_a_cache_takes_nobodys_work(project, kept_in_cache):
    if kept_in_cache:
        project.require_overlay()
        project.env["SUPERVISE_WORKSPACES"] = str(project.folder / "home/.cache")
    elif project.isolation == "copy":
        project.env["SUPERVISE_NO_NAMESPACES"] = "1"
    outcome = project.run(
        task("a", EDIT_A, signal("edited"), await_signal("cleared")),
        task("b", await_signal("edited"), "rm -rf ~/.cache || true", signal("cleared")),
        expect=None,
    )
    assert outcome["a"]["state"] == "landed" and project.read("pkg/a/a.txt") == "a\nedit\n"


def test_a_workspace_that_is_gone_is_not_said_to_be_kept(any_project):
    project = any_project
    process = project.launch(task("a", EDIT_A, 'pwd > "$OUT/where"', signal("edited"), await_signal("go")))
    project.wait_for("edited")
    shutil.rmtree(project.noted("where").strip())
    project.raise_flag("go")
    outcome = project.outcome(process, 1)
    assert "was removed" in outcome["a"]["reason"] and "kept" not in outcome.text
    assert "kept" not in project.supervise("clean").text
    project.run(task("b", EDIT_B))


@pytest.mark.parametrize("ignores_case", [False, True])
def test_names_that_differ_only_by_case_are_pointed_out(any_project, ignores_case):
    any_project.git("config", "core.ignoreCase", str(ignores_case))
    tasks = task("a", "mkdir pkg/a/Docs; touch pkg/a/Docs/x"), task("a2", "touch pkg/a/docs", needs="a")
    outcome = any_project.run(*tasks, expect=None)
    assert "pkg/a/Docs and pkg/a/docs differ only by case" in outcome.text
    assert outcome.states == {"a": "landed", "a2": "failed" if ignores_case else "landed"}


def test_a_rename_by_case_alone_lands(any_project):
    outcome = any_project.run(task("a", "mv pkg/a/a.txt pkg/a/A.txt"))
    assert os.listdir(any_project.repo / "pkg/a") == ["A.txt"] and "case" not in outcome.text
