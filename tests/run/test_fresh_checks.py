"""A pass means what it would in a fresh clone, and no command that landing waits for can hang it."""

import json

import pytest

from boundary.ownership_file import parse_ownership
from boundary.problems import InvalidInput
from supervisor.git.repository import Repository
from supervisor.workspaces.products import build_output
from supervisor.workspaces.time_limit import TimeLimit
from tests.run.project import EDIT_A, EDIT_B, await_signal, signal, task

BREAK_A = "echo broken > pkg/a/a.txt"


def test_the_check_sees_dependencies_and_settings_but_no_build_output(project):
    manifest = json.dumps({"name": "a", "main": "bundle/index.js"})
    project.configure(
        {
            ".gitignore": "node_modules/\n.env\ndist/\nbundle/\nbuild/\nout/*.js\n",
            "pkg/a/package.json": manifest,
            "out/.gitkeep": "",
        },
        check='find . -name "*.js" -o -name .env | sort > "$OUT/check"',
        lend="build",
    )
    stale = ["out/x.js", "pkg/a/bundle/index.js", *(f"pkg/a/dist/{number}.js" for number in range(120))]
    project.write(dict.fromkeys([*stale, ".env", "build/x.js", "node_modules/dep/dist/x.js"], ""))
    look = "test -e pkg/a/dist/1.js; test -e pkg/a/bundle/index.js"
    project.run(task("a", look, EDIT_A), task("a2", look, EDIT_A))
    assert project.noted("check").split() == ["./.env", "./build/x.js", "./node_modules/dep/dist/x.js"]
    assert all((project.repo / path).exists() for path in stale)


@pytest.mark.slow
def test_a_check_that_needs_stale_output_fails_and_says_why(project):
    project.configure({".gitignore": "dist/\n"}, check="grep -qx a dist/a.txt")
    project.write({"dist/a.txt": "a\n"})
    outcome = project.run(task("a", BREAK_A), expect=1)
    assert outcome["a"]["reason"] == "base already fails" and "your build output (dist)" in outcome.text


def test_which_ignored_paths_are_build_output(tmp_path):
    for mark in ("rust/target/CACHEDIR.TAG", "build/pyvenv.cfg", "php/lib/composer/installed.json"):
        (tmp_path / mark).parent.mkdir(parents=True)
        (tmp_path / mark).touch()
    built = [
        "dist",
        "x/out/a.txt",
        "java/target",
        "src/a.js",
        "src/a.d.ts",
        "src/s.css",
        "m.o",
        "src/x_pb2.py",
    ]
    built += ["src/__generated__", "site/pages", "tsconfig.tsbuildinfo"]
    other = [".env", "node_modules", "lib/local.json", "src/local.js", "data", "rust/target", "build"]
    other += ["php/lib"]  # Composer's `vendor-dir`
    sources = {"lib", "src", "src/a.ts", "src/s.scss"}

    def withheld(since):
        return build_output(tmp_path, built + other, sources.__contains__, lambda: {"site/pages"}, since)

    assert withheld(2**63) == built
    assert withheld(0) == [*built, "rust/target"]  # the user has built since the run began


@pytest.mark.slow
def test_what_setup_generates_is_made_from_the_work_under_test(project):
    project.configure(
        {"generate.sh": "mkdir -p node_modules; test -e node_modules/a || cp pkg/a/a.txt node_modules/a\n"},
        setup="sh generate.sh; echo by setup >> README.md",
        check="! grep -q broken node_modules/a && test -e node_modules/a && ! grep -q setup README.md",
    )
    outcome = project.run(task("b", EDIT_B), task("a", BREAK_A, after="b"), expect=1)
    assert outcome.states == {"b": "landed", "a": "check_failed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("when", "files"), [("between runs", 0), ("during a run", 0), ("during a run", 1500)]
)
def test_damage_to_what_we_keep_is_not_tested(project, when, files):
    project.write({f"many/{number}": "" for number in range(files)})  # a large tree is watched instead
    project.configure(
        {"tests/one.sh": "! grep -q broken pkg/a/a.txt\n", "tests/two.sh": "false\n", "tests/skip": "two\n"},
        setup="mkdir -p node_modules; touch node_modules/dependency",
        check="test ! -e tests/extra && grep -q two tests/skip && for t in tests/one*; do sh $t; done",
    )
    damage = """
        find ~/.local -name one.sh -execdir sh -c 'echo true > one.sh; touch extra; rm skip' ';'
        """
    project.run(task("b", EDIT_B))
    if when == "between runs":
        project.sh(damage + "find ~/.local -name dependency -delete")
    process = project.launch(
        task("a", "test -e node_modules/dependency", signal("started"), await_signal("go"), BREAK_A)
    )
    project.wait_for("started")
    if when == "during a run":
        # Not in the child's own workspace, where it would count as the child's doing.
        project.sh(damage.replace("find ~/.local", "find ~/.local -name 1 -prune -o"))
    project.raise_flag("go")
    outcome = project.outcome(process, 1)
    assert (outcome["a"]["state"], outcome["a"]["reason"]) == (
        "check_failed",
        "the check exited with status 1",
    )


@pytest.mark.parametrize("target", ["main", pytest.param("feature", marks=pytest.mark.slow)])
def test_the_target_branch_is_what_the_work_is_stacked_on(project, target):
    told = f'test "$SUPERVISE_BASE" = $(git rev-parse {target})'
    project.configure(check=f'{told} && git diff --name-only {target}...HEAD >> "$OUT/seen"')
    flags = [] if target == "main" else ["--branch", target]
    project.run(task("a", EDIT_A), task("b", EDIT_B, needs="a"), flags=flags)
    assert project.noted("seen").split() == ["pkg/a/a.txt", "pkg/b/b.txt"]


@pytest.mark.slow
def test_git_gc_takes_nothing_that_is_being_checked(project):
    project.configure(
        {"lock": ""},
        discard="lock",
        regenerate="cat pkg/*/*.txt > lock",
        check=f"test $(grep -c edit lock) = 2 || exit 0; {signal('checking')}; {await_signal('go')}",
    )
    process = project.launch(task("a", EDIT_A), task("b", EDIT_B))
    project.wait_for("checking")
    project.git("gc", "-q", "--prune=now")
    project.raise_flag("go")
    project.outcome(process)
    assert project.changed() == ["lock", "pkg/a/a.txt", "pkg/b/b.txt"]
    assert "/pins/" not in project.git("for-each-ref")


@pytest.mark.slow
@pytest.mark.parametrize("key", ["check", "regenerate", "setup"])
def test_work_that_hangs_a_command_is_blamed(any_project, key):
    hang = "if grep -q broken pkg/?/a.txt; then trap 'exit 0' TERM; sleep 600 & wait; fi"
    any_project.configure(**{"check": "true", key: hang}, timeout="2s")
    outcome = any_project.run(task("b", EDIT_B), task("a", BREAK_A, after="b"), expect=1)
    assert outcome.states == {"b": "landed", "a": "check_failed"}
    assert key in outcome["a"]["reason"] and "timed out after 2s" in outcome["a"]["reason"]
    assert not any_project.survivors()


@pytest.mark.slow
def test_a_setup_that_hangs_is_waited_for_once(project):
    project.configure(setup='echo ran >> "$OUT/runs"; sleep 600', timeout="1s")
    outcome = project.run(task("a", EDIT_A), task("b", EDIT_B, after="a"), expect=1)
    assert all("timed out after 1s" in outcome[name]["reason"] for name in "ab")
    assert project.noted("runs") == "ran\n"


def test_without_a_timeout_the_limit_follows_the_longest_pass(sandbox):
    repo = Repository.find(sandbox.repo)
    repo.state_dir.mkdir()
    check = TimeLimit(repo, "check", None)
    check.passed_in(300)
    assert check.seconds == 3600
    check.passed_in(900)
    check.passed_in(400)
    assert [check.seconds, TimeLimit(repo, "setup", None).seconds] == [9000, 3600]
    assert TimeLimit(repo, "check", 5).seconds == 5


@pytest.mark.parametrize("value", ["0", "soon", "-1m"])
def test_a_timeout_must_be_a_length_of_time(value):
    with pytest.raises(InvalidInput, match=r"ownership\.yaml:2"):
        parse_ownership(f"owners: {{a: {{paths: a}}}}\ntimeout: {value}\n".encode())


@pytest.mark.slow
def test_what_regenerate_changes_besides_lock_files_is_neither_checked_nor_landed(any_project):
    regenerate = "echo locked > lock; echo sorted >> pkg/a/a.txt"
    any_project.configure({"lock": ""}, discard="lock", regenerate=regenerate, check="! grep -r sorted pkg")
    assert "`regenerate` also changed pkg/a/a.txt" in any_project.run(task("a", EDIT_A)).text
    assert (any_project.read("lock"), any_project.read("pkg/a/a.txt")) == ("locked\n", "a\nedit\n")


@pytest.mark.slow
def test_compiled_code_stays_hidden_after_its_source_is_deleted(any_project):
    any_project.configure({".gitignore": "*.js\n", "pkg/a/x.ts": ""}, check="test ! -e pkg/a/x.js")
    any_project.write({"pkg/a/x.js": ""})
    any_project.run(task("a", "rm pkg/a/x.ts"), task("b", EDIT_B, needs="a"))
    assert any_project.landed_tasks() == ["a", "b"]
