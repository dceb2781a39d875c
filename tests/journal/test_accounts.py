"""The account that the terminal, the JSON and the dashboard share. The page's part is in tests/browser."""

import random
import shlex

from supervisor.journal.logs import lines_from
from supervisor.journal.records import ScopeRecord, TaskRecord
from supervisor.reports.maps import Map
from tests.run.project import EDIT_A, Project, task


def test_the_next_steps_of_an_older_run_work_as_they_are_printed(sandbox):
    project = Project(sandbox, "copy")
    older = project.run(task("a", "touch pkg/a/old 'pkg/c/{x,y}'"), expect=1)
    project.run(task("a", EDIT_A))
    text = project.supervise("report", older.json["run"]).out
    commands = [step["command"] for step in older["a"]["next_steps"] if step["command"]]
    assert len(commands) == 4 and all(command in text for command in commands)
    project.supervise(*shlex.split(next(it for it in commands if "--drop" in it))[1:])
    assert project.changed() == ["pkg/a/a.txt", "pkg/a/old"]


def test_the_json_says_what_keeps_work_off_the_branch(sandbox):
    project = Project(sandbox, "copy")
    project.write({"pkg/a/a.txt": "mine\n"})
    outcome = project.run(task("a", EDIT_A), expect=1)
    assert (outcome["a"]["state"], outcome["a"]["label"]) == ("landed", "not delivered")
    assert outcome["a"]["detail"] in project.supervise("show", "a").out
    assert outcome.json["remarks"][0]["text"].startswith("main was not moved: ")
    project.git("checkout", "pkg/a/a.txt")
    [step] = outcome["a"]["next_steps"]
    project.supervise(*shlex.split(step["command"])[1:])
    [now] = project.supervise("status", "--json").json["tasks"]
    assert (now["label"], now["next_steps"]) == ("landed", [])


def test_the_short_names_of_a_maps_items_differ():
    chance = random.Random(1)

    def word(most):
        return "".join(chance.choices("ab/-.", k=chance.randint(0, most)))

    for _ in range(2000):
        start, end = word(30), word(30)
        names = {f"m/{start}{word(3)}{end}x" for _ in range(chance.randint(1, 5))}
        short = Map("m", [TaskRecord(name, 0, "", ScopeRecord()) for name in sorted(names)]).short_names()
        assert len(set(short.values())) == len(names) and all(short.values())


def test_a_log_is_read_in_whole_lines_from_any_place(tmp_path):
    (log := tmp_path / "log").write_bytes(b"one\r\n\x1b[31mtwo\x1b[0m\n\nfour\rfive")
    assert lines_from(log, 0, 100) == ["one", "two", "", "four", "five"]
    assert lines_from(log, 5, 100) == lines_from(log, 1, 100) == ["two", "", "four", "five"]
    assert lines_from(log, 6, 100) == ["", "four", "five"]
