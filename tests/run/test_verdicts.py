"""What a child did is judged by its files, whatever else it does."""

import os

import pytest

from tests.run.project import EDIT_A, EDIT_B, OWNERS, await_signal, signal, task

pytestmark = pytest.mark.parametrize("project", ["overlay", "copy"], indirect=True)


def test_one_stray_rejects_everything_and_the_neighbour_lands_without_it(project):
    outcome = project.run(
        task("a", EDIT_A, "echo stray > pkg/b/b.txt", signal("strayed"), await_signal("b")),
        task("b", await_signal("strayed"), EDIT_B, signal("b")),
        expect=1,
    )
    assert outcome.states == {"a": "rejected", "b": "landed"}
    assert outcome["a"]["violations"] == [{"path": "pkg/b/b.txt", "change": "modified", "owner": "b"}]
    assert project.changed() == ["pkg/b/b.txt"]
    assert project.read("pkg/b/b.txt") == "b\nedit\n"
    assert project.changed(outcome["a"]["saved"]) == ["pkg/a/a.txt", "pkg/b/b.txt"]
    assert "supervise show a" in outcome.text and "--allow" in outcome.text and "--drop" in outcome.text
    assert project.git("status", "--porcelain") == ""


def test_a_stray_cannot_be_hidden_from_git(project):
    edit, add = "echo x >> README.md", "echo x > new.txt"
    hidings = {
        "commit": (edit, "git commit -qam hide"),
        "branch": ("git switch -qc side", edit, "git commit -qam hide"),
        "assume": ("git update-index --assume-unchanged README.md", edit),
        "skip": ("git update-index --skip-worktree README.md", edit),
        "exclude": ("mkdir -p .git/info", "echo new.txt >> .git/info/exclude", add),
        "untracked": ("git config status.showUntrackedFiles no", add),
        "mode": ("git config core.fileMode false", "chmod +x README.md"),
        "mtime": ('cp -p README.md "$OUT/old"', "echo README > README.md", 'touch -r "$OUT/old" README.md'),
        "no-git": ("rm -rf .git", edit),
        "move": ("git mv README.md pkg/a/",),
    }
    outcome = project.run(
        *(task(name, EDIT_A, *steps, owner="a") for name, steps in hidings.items()), expect=1
    )
    assert outcome.states == dict.fromkeys(hidings, "rejected")
    for name, steps in hidings.items():
        assert outcome.strays(name) == ["new.txt" if add in steps else "README.md"], name
    assert project.changed() == []


def test_every_kind_of_change_lands_as_it_was_left(project):
    project.configure({"pkg/a/was-file": "x", "pkg/a/old/deep/f": "f", "pkg/a/was-dir/f": "f"})
    project.run(
        task(
            "a",
            "cd pkg/a",
            "echo text > 'new file.txt'",
            r"printf '\000\377\001' > binary",
            "echo 'exit 0' > tool && chmod +x tool",
            "ln -s a.txt link",
            "rm was-file && mkdir was-file && echo inner > was-file/inner",
            "rm -r was-dir && echo file > was-dir",
            "git mv old new",
            r"""echo odd > "$(printf 'caf\351\n[id]')" """,
        )
    )
    folder = project.repo / "pkg/a"
    assert (folder / "new file.txt").read_text() == "text\n"
    assert (folder / "binary").read_bytes() == b"\0\xff\1"
    assert os.access(folder / "tool", os.X_OK)
    assert os.readlink(folder / "link") == "a.txt"
    assert (folder / "was-file/inner").read_text() == "inner\n"
    assert (folder / "was-dir").read_text() == "file\n"
    assert (folder / "new/deep/f").exists() and not (folder / "old").exists()
    assert (folder / os.fsdecode(b"caf\xe9\n[id]")).read_text() == "odd\n"
    assert project.git("status", "--porcelain") == ""


def test_ignored_caches_do_not_land(project):
    project.run(task("a", EDIT_A, "mkdir -p .cache/x", "echo 1 > .cache/x/y"))
    assert project.changed() == ["pkg/a/a.txt"]
    assert not (project.repo / ".cache").exists()


def test_what_setup_changed_is_not_the_childs(project):
    project.configure(setup="echo by setup >> README.md; mkdir -p node_modules; touch node_modules/dep")
    project.run(task("a", "test -e node_modules/dep", EDIT_A))
    assert project.changed() == ["pkg/a/a.txt"]


def test_unignoring_the_users_secret_does_not_land_it(project):
    project.write({"pkg/a/.env": "SECRET=1\n"})
    steps = ("grep -q SECRET pkg/a/.env", "echo '!.env' > pkg/a/.gitignore", "echo MORE=1 >> pkg/a/.env")
    outcome = project.run(task("a", *steps, "git add -A"))
    assert project.changed() == project.changed(outcome["a"]["saved"]) == ["pkg/a/.gitignore"]
    assert project.read("pkg/a/.env") == "SECRET=1\n"


def test_a_child_is_judged_against_its_own_start(project):
    outcome = project.run(
        task("a", await_signal("twice"), 'cp pkg/b/b.txt "$OUT/seen"', EDIT_A),
        task("b1", EDIT_B),
        task("b2", EDIT_B),
        task("b3", signal("twice")),
    )
    assert outcome.states == {"a": "landed", "b1": "landed", "b2": "landed", "b3": "unchanged"}
    assert project.noted("seen") == "b\n"
    assert project.read("pkg/b/b.txt") == "b\nedit\nedit\n"
    assert project.landed_tasks() == ["b1", "b2", "a"]


def test_stashed_work_is_reported_and_recoverable(project):
    outcome = project.run(task("a", EDIT_A, "git stash -q"), expect=1)
    assert outcome.states == {"a": "failed"} and "stash" in outcome["a"]["reason"]
    assert project.at(outcome["a"]["saved"], "pkg/a/a.txt") == "a\nedit"
    assert project.git("stash", "list") == ""


def test_a_nested_repository_lands_its_files_and_no_gitlink(project):
    steps = ("mkdir pkg/a/sub", "cd pkg/a/sub", "git init -q", "echo x > f", "git add f", "git commit -qm x")
    outcome = project.run(task("a", *steps))
    assert project.changed() == ["pkg/a/sub/f"]
    assert "160000" not in project.git("ls-tree", "-r", "HEAD")
    assert any("pkg/a/sub" in note for note in outcome["a"]["notes"])


def test_an_empty_or_misspelt_scope_or_base_is_refused(project):
    for keys, flags in (
        ({"owner": []}, ()),
        ({"owner": "aa"}, ()),
        ({"paths": ""}, ()),
        ({}, ("--base", "nope")),
    ):
        project.run(task("a", signal("ran"), **keys), flags=flags, expect=2)
    assert not (project.outside / "ran").exists()


def test_the_first_prompt_states_the_scope_and_the_second_names_the_stray(project):
    script = f'cat > "$OUT/prompt$SUPERVISE_ATTEMPT"; {EDIT_A}; [ $SUPERVISE_ATTEMPT = 2 ] || touch oops.txt'
    outcome = project.run(task("a", command=["sh", "-c", script], prompt="Do the thing.", retries=1))
    first, second = project.noted("prompt1"), project.noted("prompt2")
    assert first.startswith("Your scope") and first.index("pkg/a") < first.index("Do the thing.")
    assert "oops.txt" not in first and "oops.txt" in second
    assert (outcome["a"]["state"], outcome["a"]["attempts"], outcome["a"]["violations"]) == ("landed", 2, [])
    assert project.read("pkg/a/a.txt") == "a\nedit\n"


def test_protect_reserved_discard_and_exclusive(project):
    owners = OWNERS | {"inner": {"paths": ["pkg/a/inner"]}}
    project.configure(
        {"lock": "1\n", "pkg/a/ci.yml": ""}, owners=owners, reserved="pkg/a/ci.yml", discard="lock"
    )
    outcome = project.run(
        task("a-protected", EDIT_A, protect=["pkg/a/*.txt"]),
        task("a-reserved", "echo x > pkg/a/ci.yml", 'cp "$SUPERVISE_PROMPT_FILE" "$OUT/prompt"'),
        task("a-nested", "mkdir pkg/a/inner", "touch pkg/a/inner/f"),
        task("b-discards", EDIT_B, "echo 2 > lock"),
        task("everything", "echo x > pkg/a/ci.yml", "rm README.md", exclusive=True),
        task("config", "echo >> ownership.yaml", exclusive=True),
        expect=1,
    )
    assert [name for name, state in outcome.states.items() if state != "rejected"] == [
        "b-discards",
        "everything",
    ]
    assert outcome["b-discards"]["discarded"] == ["lock"]
    assert project.changed() == ["README.md", "pkg/a/ci.yml", "pkg/b/b.txt"]
    assert "do not change:\n- pkg/a/ci.yml\n- pkg/a/inner\n" in project.noted("prompt")


def test_an_ordinary_user_gets_the_same(project):
    project.require_overlay()
    project.box.prefix = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
    outcome = project.run(task("a", '[ "$(id -u)" = 1000 ]', EDIT_A), task("b", EDIT_A), expect=1)
    assert outcome.states == {"a": "landed", "b": "rejected"}
    assert outcome.json["isolation"] == project.isolation
