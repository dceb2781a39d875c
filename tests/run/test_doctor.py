"""`doctor` tries a real workspace, so it cannot say yes when every task would fail."""

import pytest

from tests.run.project import EDIT_A, await_signal, signal, task


def doctor(project, *flags, expect=0):
    found = project.supervise(
        "doctor", "--json", "--isolation", project.isolation, *flags, expect=expect
    ).json
    return [row for row in found["findings"] if row["topic"] == "workspace"]


def test_it_runs_each_command_apart_from_the_checkout(project):
    project.configure(
        {"lock": ""},
        discard="lock",
        setup="mkdir -p node_modules",
        regenerate="echo new > lock",
        check="test -d node_modules && grep -q new lock",
    )
    rows = doctor(project)
    assert [row["level"] for row in rows] == ["ok"] * 3 and f"passes under {project.isolation}" in rows[-1][
        "text"
    ]
    assert not project.git("status", "--porcelain", "--ignored")


@pytest.mark.slow
@pytest.mark.parametrize("key", ["setup", "regenerate", "check"])
def test_a_command_that_works_only_in_the_checkout_is_an_error(project, key):
    project.configure(**{key: "cat uncommitted"})
    project.write({"uncommitted": ""})
    row = doctor(project, expect=2)[-1]
    assert row["level"] == "error" and key in row["text"] and "No such file" in row["text"]
    assert "doctor.log" in row["hint"]
    assert "not tried" in doctor(project, "--quick")[0]["text"]


@pytest.mark.slow
def test_beside_a_run_it_says_that_it_tried_nothing(any_project):
    process = any_project.launch(task("a", signal("started"), await_signal("go"), EDIT_A))
    any_project.wait_for("started")
    (row,) = doctor(any_project)
    any_project.raise_flag("go")
    any_project.outcome(process)
    assert row["level"] == "warning" and "no workspace was tried" in row["text"]
