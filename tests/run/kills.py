"""A run to kill, and what must hold once it has been resumed."""

import subprocess
import sys
from pathlib import Path

from tests.harness import wait_until
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, task

KILLER = Path(__file__).with_name("killer.py")


def arrange(project, wide=False):
    """Each attempt appends a line, and says outside the repository that it has."""
    project.configure(
        {"lock": ""}, check="! grep -rq broken pkg", discard="lock", regenerate="cat pkg/a/* > lock"
    )
    done = 'echo "$SUPERVISE_RUN/tasks/$SUPERVISE_TASK/$SUPERVISE_ATTEMPT" >> "$OUT/done"'
    tasks = [task("a", EDIT_A, done), task("a2", EDIT_A, done)]
    if wide:
        tasks += [
            task("b", EDIT_B, done, "sleep 0.2"),
            task("b-strays", EDIT_B, "touch stray", done),
            task("c-breaks", "echo broken > pkg/c/x", done),
            task("c", EDIT_C, done, needs="a"),
        ]
    project.set_tasks(*tasks)


def arrange_overlap(project):
    """Both tasks start on the base and change one line, so one of them conflicts, and continues."""
    project.configure({"pkg/a/line": "signed:\n"}, check="true")
    sign = (
        r"""names=$(grep -o 'a[12]' pkg/a/line | cat; echo "$SUPERVISE_TASK")""",
        """echo signed: $(echo "$names" | sort -u) > "$OUT/.$SUPERVISE_TASK\"""",
        'cp "$OUT/.$SUPERVISE_TASK" pkg/a/line',
        # A further attempt lacks this file unless it was given the earlier work.
        'grep -qs done "pkg/a/$SUPERVISE_TASK" && exit 0',
        'echo done > "pkg/a/$SUPERVISE_TASK"; echo "$SUPERVISE_TASK" >> "$OUT/made"',
    )
    project.set_tasks(*(task(name, *sign, again="continue") for name in ("a1", "a2")), overlap="merge")


def resume_overlap_and_verify(project):
    assert project.run(flags=["--resume"]).states == {"a1": "landed", "a2": "landed"}
    assert sorted(project.landed_tasks()) == ["a1", "a2"] and project.read("pkg/a/line") == "signed: a1 a2\n"
    assert project.changed() == ["pkg/a/a1", "pkg/a/a2", "pkg/a/line"]
    assert sorted(project.noted("made").split()) == ["a1", "a2"], "work was thrown away"
    assert project.git("status", "--porcelain") == ""
    wait_until(lambda: not project.survivors())


def _run_killer(project, number, when, arguments):
    arguments = arguments or ["run", project.file, "--isolation", project.isolation]
    command = [sys.executable, KILLER, str(number), when, *arguments]
    return subprocess.run(command, cwd=project.repo, env=project.env, capture_output=True, text=True)


def kill_at(project, number, when, arguments=()):
    """False if the command, by default the run, ended before that write."""
    return _run_killer(project, number, when, arguments).returncode == -9


def count_writes(project, arguments=()):
    """Lets the command run to its end."""
    ended = _run_killer(project, 0, "before", arguments)
    assert ended.returncode == 0, ended.stderr
    return int(ended.stdout.split()[-1])


def arrange_saved_work(project):
    """`a` is held and `b` rejected. Their lines are woven in, so landing one twice would show."""
    project.configure({"log": ""}, check="true", merge="log")
    project.run(task("a", "echo a >> log", review=True), task("b", "echo b >> log", "touch stray"), expect=1)


#: Each must leave its task landed once, however often it is killed and given again.
COMMANDS = {"a": ["review", "approve", "a"], "b": ["land", "b", "--drop", "stray"]}


def repeat_and_verify(project, name):
    is_undecided = name == "b" or project.supervise("review", "list", "--json").json["tasks"]
    if not is_undecided or project.supervise(*COMMANDS[name], expect=None).status:
        project.supervise("land", name)  # the approval took effect, but the branch may not have moved
    assert project.landed_tasks() == [name] and project.read("log") == f"{name}\n"
    after = next(it for it in project.supervise("status", "--json").json["tasks"] if it["id"] == name)
    assert (after["state"], after["delivered"]) == ("landed", True)
    assert project.git("status", "--porcelain") == "" and not project.survivors()


def resume_and_verify(project, wide=False):
    outcome = project.run(flags=["--resume"], expect=int(wide))
    good = ["a", "a2", "b", "c"] if wide else ["a", "a2"]
    assert sorted(project.landed_tasks()) == good
    assert [name for name, state in outcome.states.items() if state == "landed"] == good
    assert {outcome[name]["commit"] for name in good} <= set(project.git("rev-list", "HEAD").split())
    assert project.read("pkg/a/a.txt") == project.read("lock") == "a\nedit\nedit\n"
    assert project.changed() == ["lock", "pkg/a/a.txt", *(["pkg/b/b.txt", "pkg/c/c.txt"] if wide else [])]
    assert project.git("status", "--porcelain") == ""
    saved = project.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/supervise").split()
    assert set(project.noted("done").split()) <= set(saved)
    wait_until(lambda: not project.survivors())
