"""The user keeps working in their checkout, and neither side loses anything."""

from tests.run.project import EDIT_A, EDIT_B, await_signal, signal, task

PAUSE = (signal("started"), await_signal("go"))
LINES = "".join(f"{number}\n" for number in range(1, 10))


def meanwhile(project, script, *tasks, expect=0):
    """The user runs `script` while a task is in its PAUSE."""
    process = project.launch(*tasks)
    project.wait_for("started")
    project.sh(script)
    project.raise_flag("go")
    return project.outcome(process, expect)


def uncommitted(project):
    questions = ("status --porcelain -uall --ignored", "diff", "diff --cached", "stash list --format=%H")
    return [project.git(*question.split()) for question in questions]


def test_uncommitted_work_is_unseen_intact_and_not_committed(project):
    project.sh(
        """
        echo stashed >> README.md; git stash -q
        echo staged >> pkg/b/b.txt; git add pkg/b; echo unstaged >> pkg/b/b.txt
        echo intended > pkg/a/intended; git add -N pkg/a/intended
        echo untracked > pkg/a/notes; echo secret > .env; rm pkg/c/c.txt
        git config merge.autoStash true; git config branch.main.mergeOptions --squash
        """
    )
    before = uncommitted(project)
    project.run(task("a", '{ ls pkg/a; cat pkg/b/* pkg/c/*; git stash list; } > "$OUT/seen"', EDIT_A))
    assert project.noted("seen").split() == ["a.txt", "b", "c"]
    assert project.changed() == ["pkg/a/a.txt"]
    assert uncommitted(project) == before
    assert (project.read("pkg/a/notes"), project.read(".env")) == ("untracked\n", "secret\n")


def test_an_untracked_file_in_the_way_keeps_the_commits_on_the_runs_branch(project):
    project.write({"pkg/a/new": "mine\n"})
    outcome = project.run(task("a", "test ! -e pkg/a/new", "echo theirs > pkg/a/new", EDIT_A), expect=1)
    assert "pkg/a/new" in outcome.json["obstacle"]
    assert (project.read("pkg/a/new"), project.read("pkg/a/a.txt")) == ("mine\n", "a\n")
    assert project.changed() == []
    assert project.at(f"supervise/{outcome.json['run']}", "pkg/a/new") == "theirs"


def test_a_rule_that_is_not_committed_does_not_swallow_a_childs_file(project):
    project.sh("echo new.py >> .gitignore; echo .env >> .gitignore; echo mine > pkg/a/new.py; touch .env")
    steps = ("test -e .env", "test ! -e pkg/a/new.py", "echo theirs > pkg/a/new.py", EDIT_A)
    outcome = project.run(task("a", *steps), expect=1)
    assert "workspaces lack pkg/a/new.py until" in outcome.text
    assert (project.read("pkg/a/new.py"), project.changed()) == ("mine\n", [])
    assert project.at(outcome["a"]["branch"], "pkg/a/new.py") == "theirs"


def test_commits_that_a_child_left_on_a_detached_head_are_saved(any_project):
    steps = ("git switch -q --detach", EDIT_A, "git commit -qam work", "git switch -q main")
    outcome = any_project.run(task("a", *steps), expect=1)
    assert any_project.at(outcome["a"]["saved"], "pkg/a/a.txt") == "a\nedit"


def test_an_ignored_file_in_the_way_is_intact(any_project):
    project = any_project
    project.configure({"pkg/b/dir/tracked": ""})
    project.write({"pkg/b/dir/.env": "secret\n"})
    outcome = meanwhile(
        project,
        "mkdir pkg/a/gen; echo '*' > pkg/a/gen/.gitignore; echo mine > pkg/a/gen/out",
        task("a", *PAUSE, "mkdir -p pkg/a/gen", "echo theirs > pkg/a/gen/out"),
        task("b", "rm -r pkg/b/dir", "echo file > pkg/b/dir"),
        expect=1,
    )
    assert (project.read("pkg/a/gen/out"), project.read("pkg/b/dir/.env")) == ("mine\n", "secret\n")
    assert project.changed() == []
    branch = f"supervise/{outcome.json['run']}"
    assert project.changed(branch) == ["pkg/a/gen/out", "pkg/b/dir", "pkg/b/dir/tracked"]

    project.sh("rm -r pkg/a/gen")
    refusal = project.supervise("land", outcome.json["run"], expect=1)
    assert "your uncommitted work in pkg/b/dir" in refusal.text
    assert project.read("pkg/b/dir/.env") == "secret\n"


def test_the_user_edits_a_file_that_the_child_then_edits(project):
    outcome = meanwhile(
        project,
        "echo mine >> pkg/a/a.txt; echo mine >> README.md; echo mine > pkg/a/new; rm pkg/b/b.txt",
        task("a", *PAUSE, 'cat README.md pkg/a/* pkg/b/* > "$OUT/seen"', EDIT_A),
        expect=1,
    )
    assert project.noted("seen").split() == ["readme", "a", "b"]
    assert outcome.strays("a") == [] and "pkg/a/a.txt" in outcome.json["obstacle"]
    assert project.read("pkg/a/a.txt") == "a\nmine\n"
    assert project.changed(outcome["a"]["branch"]) == ["pkg/a/a.txt"]
    assert project.at(outcome["a"]["branch"], "pkg/a/a.txt") == "a\nedit"


def test_the_user_commits_to_a_file_that_the_child_then_edits(project):
    project.configure({"pkg/a/a.txt": LINES}, check='cp pkg/a/a.txt "$OUT/checked"')
    meanwhile(
        project,
        "{ echo mine; cat pkg/a/a.txt; } > x; mv x pkg/a/a.txt; echo mine > README.md; git commit -qam mine",
        task("a", *PAUSE, 'cat README.md pkg/a/a.txt > "$OUT/seen"', EDIT_A),
    )
    assert project.noted("seen") == f"readme\n{LINES}"
    assert project.read("pkg/a/a.txt") == project.noted("checked") == f"mine\n{LINES}edit\n"
    assert project.changed(since="HEAD~") == ["pkg/a/a.txt"]
    assert project.git("log", "-1", "--format=%s", "HEAD~") == "mine"


def test_the_user_commits_a_conflicting_change(any_project):
    project = any_project
    script = "echo mine >> pkg/a/a.txt; git commit -qam mine"
    outcome = meanwhile(project, script, task("a", *PAUSE, EDIT_A), expect=1)
    assert "conflicts" in outcome.json["obstacle"]
    assert project.read("pkg/a/a.txt") == "a\nmine\n" and project.git("status", "--porcelain") == ""
    assert project.at(outcome["a"]["branch"], "pkg/a/a.txt") == "a\nedit"


def test_the_user_switches_branch(project):
    script = "git switch -qc side; git rm -rq pkg/b; echo side > pkg/a/a.txt; git commit -qam side"
    meanwhile(project, script, task("a", *PAUSE, "test -e pkg/b/b.txt", EDIT_A))
    assert project.git("branch", "--show-current") == "side"
    assert project.read("pkg/a/a.txt") == "side\n" and project.git("status", "--porcelain") == ""
    assert project.changed("main") == ["pkg/a/a.txt"]
    assert project.at("main", "pkg/a/a.txt") == "a\nedit"


def test_a_childs_git_commands_do_not_reach_the_repository_or_its_remote(project):
    project.sh(
        """
        git init -q --bare "$OUT/remote"; git remote add origin "$OUT/remote"; git push -qu origin main
        git branch keep; git tag v1; echo stashed >> README.md; git stash -q
        echo mine >> README.md; echo mine > notes; mkdir node_modules; echo dep > node_modules/dep
        """
    )

    def state():
        return (
            uncommitted(project),
            project.git("for-each-ref", "refs/heads", "refs/tags", "refs/remotes"),
            project.git("ls-remote", "origin"),
            project.read(".git/config"),
            project.read("node_modules/dep"),
        )

    before = state()
    wrecks = (
        *("reset --hard HEAD~", "commit --allow-empty -m x", "clean -ffdx", "config user.name Child"),
        *("push", "push -f origin HEAD:main", "branch -D keep", "tag -d v1", "stash clear"),
        *("reflog expire --expire=now --all", "gc --prune=now", f"reset --hard {project.base}"),
    )
    steps = [f"git {wreck} || true" for wreck in wrecks]
    outcome = project.run(
        task("a1", *steps, "test ! -e node_modules"), task("a2", "test -e node_modules/dep")
    )
    assert outcome.states == {"a1": "unchanged", "a2": "unchanged"}
    assert state() == before
    project.git("fsck", "--strict")


def test_a_write_by_absolute_path_is_judged_or_blocked(project):
    project.require_overlay()
    outcome = project.run(task("a", EDIT_A, f"echo escaped >> {project.repo}/README.md"), expect=1)
    assert project.read("README.md") == "readme\n"
    if project.isolation == "overlay":
        assert outcome.strays("a") == ["README.md"]
    else:
        assert outcome.states == {"a": "failed"}
        assert "Read-only file system" in project.supervise("show", "a").out


def test_where_it_cannot_be_blocked_it_is_reported(any_project):
    project = any_project
    project.env |= {"SUPERVISE_NO_NAMESPACES": "1", "TMPDIR": str(project.folder)}  # rules out Landlock
    project.write({".env": "secret\n"})
    escapes = (
        f"cd {project.repo}",
        "echo x >> README.md; echo x >> .env; rm pkg/c/c.txt",
        "echo x > committed; git add committed; git commit -qm escaped",
        "git config user.name Child; git tag escaped",
    )
    outcome = project.run(task("a", *escapes), task("b", EDIT_B))
    (note,) = (note for note in outcome.json["notes"] if "your checkout changed" in note)
    for trace in ("README.md", ".env", "pkg/c/c.txt", "committed", ".git/config", "refs/tags/escaped"):
        assert trace in note
    assert "pkg/b" not in note

    assert project.run(task("b2", "mkdir pkg/b/new", "touch pkg/b/new/f", EDIT_B)).json["notes"] == []


def test_clean_removes_nothing_that_is_live_or_saved(project):
    rejected = project.run(task("b", EDIT_B, EDIT_A), expect=1)
    process = project.launch(task("a", "echo work > pkg/a/new", *PAUSE))
    project.wait_for("started")
    refusal = project.supervise("clean", expect=2)
    project.raise_flag("go")
    assert project.outcome(process).json["run"] in refusal.err
    assert project.read("pkg/a/new") == "work\n"

    project.supervise("clean")
    assert not list((project.folder / "home/.local/state/supervise").glob("*/*"))
    project.git("gc", "-q", "--prune=now")
    assert project.changed(rejected["b"]["saved"]) == ["pkg/a/a.txt", "pkg/b/b.txt"]
