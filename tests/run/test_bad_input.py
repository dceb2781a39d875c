"""Mistakes are all listed at once, with a hint, before any child starts."""

import pytest

from boundary.ownership_file import parse_ownership
from boundary.problems import BadValue, InvalidInput
from supervisor.config.inline import inline_tasks
from supervisor.config.surroundings import Surroundings
from supervisor.config.task_file import read_tasks
from supervisor.config.units import Duration, format_duration
from tests.run.project import EDIT_A, signal, task

AROUND = Surroundings(
    parse_ownership(b"owners: {api: {paths: api}, core: {paths: core}}\nreserved: package.json"),
    ["claude"],
    lambda agent: None,
    lambda path: path in ("", "docs"),
)


def test_mistakes_in_both_files_are_listed_together(any_project):
    any_project.write(
        {
            "ownership.yaml": """\
                owners:
                  a: {paths: [pkg/a]}
                  b: {paths: [pkg/a]}
                chekc: make
                """,
            "tasks.yaml": """\
                tasks:
                  - {id: fine, owner: a, run: touch $OUT/ran}
                  - id: one
                    owner: aa
                    run: x
                    run: y
                  - {id: two, paths: ['!x'], command: [no-such-program], promt: hi}
                """,
        }
    )
    result = any_project.supervise("run", expect=2)
    places = [line.split(": ")[1] for line in result.err.splitlines() if line.startswith("error")]
    assert (
        places
        == ["ownership.yaml:3", "ownership.yaml:4", "tasks.yaml:4", "tasks.yaml:6"] + ["tasks.yaml:7"] * 3
    )
    assert result.err.count("hint:") == len(places)
    assert "no-such-program" in result.err and "did you mean 'prompt'" in result.err
    assert result.out == "" and not (any_project.outside / "ran").exists()


def test_a_missing_task_file_gets_a_hint_that_fits(any_project):
    any_project.write({"tasks.yml": "tasks: []"})
    assert "there is a tasks.yml" in any_project.supervise("run", expect=2).err
    assert "--only ID" in any_project.supervise("run", "retries", expect=2).err


def test_a_task_without_an_id_is_not_called_by_an_empty_name():
    problems = []
    read_tasks(b"tasks: [{run: x}]", "tasks.yaml", AROUND, problems)
    assert [problem.message for problem in problems] == ["this task has no id", "this task has no scope"]


def test_outside_a_repository(sandbox):
    assert "not inside a git repository" in sandbox.supervise("run", cwd=sandbox.outside, expect=2).err


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--jobs", "0"], "--jobs"),
        (["--isolation", "overlya"], "did you mean 'overlay'"),
        (["--only", "b"], "unknown task 'b'"),
        (["--branch", "a..b"], "cannot name a branch"),
        (["--branch", "main"], "is checked out"),
        (["--branch", "main/x"], "cannot have both"),
        (["--resume", "--fresh"], "exclude each other"),
    ],
)
def test_bad_flags(any_project, flags, said):
    assert said in any_project.run(task("a", signal("ran"), EDIT_A), flags=flags, expect=2).text
    assert not (any_project.outside / "ran").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no tasks are listed"),
        ("tasks: [{owner: api, run: x}]", "has no id"),
        ("tasks: [{id: a/b, owner: api, run: x}]", "cannot be an id"),
        ("tasks: [{id: a, owner: api, run: x}, {id: a, owner: api, run: x}]", "duplicate task id"),
        ("tasks: [{id: a, run: x}]", "has no scope"),
        ("tasks: [{id: a, owner: api, exclusive: true, run: x}]", "whole repository"),
        ("tasks: [{id: a, owner: api}]", "nothing to run"),
        ("tasks: [{id: a, owner: api, agent: claude}]", "has no prompt"),
        ("tasks: [{id: a, owner: api, agent: claud, prompt: p}]", "unknown agent"),
        ("tasks: [{id: a, owner: api, agent: claude, run: x}]", "exclude each other"),
        ("tasks: [{id: a, owner: api, run: x, needs: b}]", "unknown task 'b'"),
        (
            "tasks: [{id: a, owner: api, run: x, needs: b}, {id: b, owner: core, run: x, after: a}]",
            "a -> b -> a",
        ),
        ("tasks: [{id: a, owner: api, run: x, timeout: soon}]", "not a length of time"),
        ("tasks: [{id: a, owner: api, run: x, timeout: 0}]", "cannot be 0"),
        ("tasks: [{id: a, owner: api, run: x, retries: -1}]", "cannot be '-1'"),
        ("tasks: [{id: a, owner: api, run: x, timeout: {per_item: 1s}}]", "only a map's"),
        ("tasks: [{id: a, owner: api, run: x, output: y}]", "goes with 'map'"),
        ("tasks: [{id: a, owner: api, run: x, pool: y}]", "unknown pool"),
        ("pools: {p: {size: 2, max_size: 1}}\ntasks: [{id: a, owner: api, run: x}]", "below 'size'"),
        ("agents: {x: {}}\ntasks: [{id: a, owner: api, run: x}]", "exactly one of"),
        ("agents: {x: {preset: clod}}\ntasks: [{id: a, owner: api, run: x}]", "unknown preset"),
    ],
)
def test_each_mistake_is_named_once(text, said):
    problems = []
    read_tasks(text.encode(), "tasks.yaml", AROUND, problems)
    assert len(problems) == 1 and said in problems[0].message and problems[0].hint


@pytest.mark.parametrize(
    ("text", "said"),
    [("jobs:\xa02\ntasks: []", "tasks.yaml:1: .*U.00A0"), ("```yaml\ntasks: []\n```", "Markdown fence")],
)
def test_what_pasting_leaves_is_named(text, said):
    with pytest.raises(InvalidInput, match=said):
        read_tasks(text.encode(), "tasks.yaml", AROUND, [])


def test_a_reserved_path_in_a_scope_is_a_warning():
    workload = read_tasks(b"tasks: [{id: a, paths: package.json, run: x}]", "tasks.yaml", AROUND, [])
    assert "reserved" in workload.warnings[0]


def test_inline_tasks():
    problems = []
    tasks = inline_tasks(
        ["api,docs:Fix: this", "api:More", "./new:Make it"], "claude", AROUND, problems
    ).tasks
    assert problems == []
    assert [(t.id, t.prompt) for t in tasks] == [("api", "Fix: this"), ("api-2", "More"), ("new", "Make it")]
    assert (tasks[0].scope.owners, [p.text for p in tasks[0].scope.paths]) == (("api",), ["docs"])
    inline_tasks(["apy:x", ":x", "api"], None, AROUND, problems)
    assert len(problems) == 4 and "did you mean 'api'" in problems[1].hint


def test_durations():
    assert [Duration.parse(text) for text in ("90", "1.5s", "1h30m", "250ms")] == [90, 1.5, 5400, 0.25]
    assert [format_duration(s) for s in (0.24, 3, 59.7, 61, 5400)] == ["0.2s", "3s", "1m", "1m01s", "1h30m"]
    with pytest.raises(BadValue):
        Duration.parse("5 minutes")
