"""What is particular to overlays. test_protocol.py holds what they share with copies."""

import os
import random
import subprocess
import sys
import threading

import pytest

from boundary.patterns import Pattern
from supervisor.errors import Interrupted, SuperviseError
from supervisor.processes.protocol import Command, shell
from supervisor.workspaces.overlay import (
    OverlayWorkspaces,
    delta,
    mask,
    overlay_leftovers,
    overlay_obstacle,
    remove_overlays,
)
from supervisor.workspaces.overlay.slot import overlay_dir
from supervisor.workspaces.places import all_places, workspaces_dir
from tests.harness import PROJECT, wait_until
from tests.workspaces.rig import Rig, kinds

LIST = "find . -path ./.git -prune -o -name node_modules -prune -o ! -type d -print | sort"
AS_USER = ["unshare", "-U", "--map-user=1000", "--map-group=1000"]


@pytest.fixture
def rig(sandbox, monkeypatch):
    made = Rig(sandbox, "overlay", monkeypatch)
    if obstacle := overlay_obstacle(made.repo):
        pytest.skip(obstacle)
    yield made
    made.close()


def add_large_dependency(rig, folder="a"):
    rig.box.write({f"{folder}/node_modules/big/{n}.js": "big\n" for n in range(mask.ENTRY_FILES + 1)})


def python(rig, program, prefix):
    head = (
        "from supervisor.git.repository import Repository\n"
        "from supervisor.workspaces.overlay import *\n"
        "repo = Repository.find()\n"
    )
    env = rig.box.env | {"PYTHONPATH": str(PROJECT)}
    if subprocess.run([*prefix, "true"], cwd=rig.root, capture_output=True).returncode:
        pytest.skip(f"`{' '.join(prefix)}` does not work here")
    done = subprocess.run(
        [*prefix, sys.executable, "-c", head + program], cwd=rig.root, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_large_ignored_directory_shows_through_and_stays_the_users(rig):
    add_large_dependency(rig)
    rig.box.write({"a/draft.txt": "", "a/drafts/x": "", "b/draft.txt": "", "b/kept.log": ""})
    script = (
        f"{LIST}; cat a/node_modules/big/1.js; echo x > a/node_modules/big/2.js; git clean -qfdx; ls -A a"
    )
    assert not rig.task(script).entries
    assert rig.output.split() == [
        *("./.gitignore", "./a/.env", "./a/one.txt", "./a/sub/two.txt", "./b/kept.log", "./b/three.txt"),
        *("big", "one.txt", "sub"),
    ]
    assert rig.box.read("a/node_modules/big/2.js") == "big\n"
    assert not (overlay_dir(workspaces_dir(rig.repo)) / "mask/a/node_modules").exists()


@pytest.mark.parametrize("large", [False, True])
def test_files_that_the_user_creates_beside_a_running_child_are_hidden(rig, large):
    if large:
        add_large_dependency(rig)
    before = rig.see(LIST)
    workspace = rig.lease()
    rig.log.write_text("")
    script = f"touch $OUT/started; until test -e $OUT/go; do sleep 0.01; done; {LIST}"
    process = workspace.start(Command(shell(script), rig.log))
    wait_until((rig.box.outside / "started").exists)
    rig.box.write({"new.txt": "", "a/new/x": "", "a/sub/new.txt": "", "b/new.txt": ""})
    if large:
        wait_until(
            lambda: all(
                (overlay_dir(workspaces_dir(rig.repo)) / "mask" / n).exists() for n in ("new.txt", "a/new")
            )
        )
    (rig.box.outside / "go").touch()
    assert process.wait().status == 0
    assert rig.log.read_text() == before
    assert not workspace.collect().entries


@pytest.mark.parametrize("large", [False, True])
def test_git_can_move_a_directory_of_the_scope(rig, large):
    if large:
        add_large_dependency(rig)
    rig.box.write({"a/sub/kept.log": "log\n"})
    scope = [Pattern.parse("a")]
    assert not rig.task("cat a/.env; git status --porcelain; ls a", scope=scope).entries
    assert rig.output.split() == ["SECRET=1", *["node_modules"] * large, "one.txt", "sub"]
    changes = rig.task("git mv a/sub a/moved; cat a/moved/kept.log", scope=scope)
    assert kinds(changes) == {"a/sub/two.txt": "deleted", "a/moved/two.txt": "added"}


def test_one_slot_follows_any_series_of_commits(rig, monkeypatch):
    monkeypatch.setattr(delta, "PATCHES", 2)  # so that both ways of writing the index take turns
    chance = random.Random(1)
    names = ["a", "a/one.txt", "a/sub", "a/sub/two.txt", "a/sub/x", "a/one.txt/y", "b", "b/z", "c/d/e", "c"]
    (rig.root / "a/.env").unlink()
    trees = [{"a/one.txt": "one\n", "a/sub/two.txt": "two\n", "b/three.txt": "three\n"}]
    stream = ""
    for number in range(1, 25):
        name = chance.choice(names)
        tree = {p: text for p, text in trees[-1].items() if not (p + "/").startswith(name + "/")}
        if chance.random() < 0.7:
            tree = {p: text for p, text in tree.items() if not name.startswith(p + "/")} | {
                name: f"{number}\n"
            }
        trees.append(tree)
        stream += f"commit refs/heads/c{number}\ncommitter T <t@example.invalid> 0 +0000\ndata 0\n"
        stream += f"from {rig.base}\nD a\nD b\n"
        stream += "".join(f"M 644 inline {p}\ndata {len(text)}\n{text}" for p, text in tree.items())
    rig.repo.git.run("fast-import", "--quiet", stdin=stream.encode())
    commits = [rig.base, *rig.box.git("rev-parse", *(f"c{n}" for n in range(1, 25))).split()]
    show = "git status --porcelain; grep -r . --exclude-dir=.git --exclude-dir=node_modules --exclude=.git*"
    for number in [*range(25), *chance.sample(range(25), 15)]:
        seen = rig.see(
            f"{show} || true; find . -path ./.git -prune -o -type d -empty -print", commits[number]
        )
        assert sorted(seen.split()) == sorted(f"{p}:{text.strip()}" for p, text in trees[number].items())
    assert len(os.listdir(overlay_dir(workspaces_dir(rig.repo)) / "slots")) == 1


def test_a_source_that_differs_from_what_setup_built_is_newer_than_the_build(rig):
    rig.open("cp a/one.* built.log")
    changed = rig.commit_aside("echo changed > a/one.txt")
    assert rig.see("cat built.log; test built.log -nt b/three.txt", changed) == "changed\n"
    assert rig.see("cat built.log a/one.txt; test a/one.txt -nt built.log") == "changed\none\n"


def test_a_file_that_setup_made_gives_way_once_it_is_tracked(rig):
    setup = "d=gen; mkdir $d; echo made | tee $d/x > $d/y; echo ran >> $OUT/runs"
    rig.open(setup)
    assert kinds(rig.task("echo edit > gen/y; echo own > gen/z")) == {"gen/z": "added"}
    rig.box.commit({"gen/x": "tracked\n"})
    rig.open(setup)
    assert rig.see("cat gen/x gen/y $OUT/runs") == "tracked\nmade\nran\n"


def test_an_interrupted_setup_is_not_kept(rig):
    setup = "test -e $OUT/started && exec touch whole.log; trap 'exit 0' TERM; touch $OUT/started; sleep 600"
    rig.open(setup)

    def interrupt():
        wait_until((rig.box.outside / "started").exists)
        rig.spaces.interrupt()

    (thread := threading.Thread(target=interrupt)).start()
    with pytest.raises(Interrupted):
        rig.lease()
    thread.join()
    rig.open(setup)
    assert rig.see("ls *.log") == "whole.log\n"


def test_a_child_cannot_spoil_what_others_stand_on(rig):
    rig.box.git("worktree", "add", "-q", "--detach", str(linked := rig.box.folder / "a,b:c"))
    real, rig.root = rig.root / ".git", linked
    state = overlay_dir(workspaces_dir(rig.repo))
    changes = rig.task(
        f"for d in {real} {real}/objects {state}/objects {state}/frozen; do touch $d/x && exit 1; done\n"
        "echo junk > .git/index; echo new > new.txt"
    )
    assert kinds(changes) == {"new.txt": "added"}
    assert rig.see("git status --porcelain") == ""


def test_a_live_run_keeps_its_state_to_itself(rig):
    workspace = rig.lease(label="task")
    rig.sh(workspace, "echo work > a/one.txt")
    (place,) = all_places(rig.repo)
    assert overlay_leftovers(rig.repo, place) == []
    remove_overlays(place)
    second = OverlayWorkspaces(rig.repo, None)
    with pytest.raises(SuperviseError, match="another command"):
        second.prepare(rig.base)
    second.close()
    assert rig.sh(workspace, "cat a/one.txt b/three.txt") == "work\nthree\n"


def test_build_daemons_are_switched_off(rig):
    assert rig.see("echo $GRADLE_OPTS $NX_DAEMON $TURBO_DAEMON") == "-Dorg.gradle.daemon=false false false\n"
    assert rig.see("echo $MSBUILDDISABLENODEREUSE $UseSharedCompilation") == "1 false\n"


def test_an_ordinary_user_keeps_their_id_and_gains_nothing(rig):
    add_large_dependency(rig)
    script = (
        "id -u; grep CapEff /proc/self/status; echo x > a/node_modules/big/1.js; rm -r b; git mv a/sub a/to"
    )
    program = f"""
from boundary.patterns import Pattern
from supervisor.processes.protocol import Command, shell
from supervisor.workspaces.protocol import Request
assert overlay_obstacle(repo) is None, overlay_obstacle(repo)
spaces, log = OverlayWorkspaces(repo, "touch made"), repo.root.parent / "outside/log"
assert spaces.prepare({rig.base!r}) == []
workspace = spaces.lease(Request({rig.base!r}, log, scope=[Pattern.parse("a")]))
assert workspace.start(Command(shell("set -e; " + {script!r}), log)).wait().status == 0, log.read_text()
print(*(entry.path for entry in workspace.collect().entries))
workspace.release()
assert spaces.close() == []
"""
    assert python(rig, program, AS_USER).split() == ["a/sub/two.txt", "a/to/two.txt", "b/three.txt"]
    assert rig.log.read_text().split() == ["1000", "CapEff:", "0" * 16]


def test_a_file_of_another_group_is_an_obstacle_to_an_ordinary_user(rig):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file to any group")
    os.chown(rig.root / "node_modules/dep", -1, 4321)
    assert overlay_obstacle(rig.repo) is None
    assert "node_modules/dep belongs to another" in python(rig, "print(overlay_obstacle(repo))", AS_USER)


@pytest.mark.parametrize(
    ("mount", "complaint"),
    [
        ("-t tmpfs none node_modules", "mount inside the checkout"),
        ("-t ramfs none ~/.cache", "trial overlay"),
    ],
)
def test_unfit_mounts_are_obstacles(rig, mount, complaint):
    (rig.box.folder / "home/.cache").mkdir()
    prefix = ["unshare", "-Urm", "sh", "-c", f'mount {mount} && exec "$@"', "sh"]
    assert complaint in python(rig, "print(overlay_obstacle(repo))", prefix)
