import pytest

from tests.run.project import EDIT_A, EDIT_B, EDIT_C, Project, await_signal, signal, task

REGISTRY = "old {\r\n}"


def entry(name):
    return rf"printf '\r\n{name} {{\r\n}}' >> registry; echo {name} >> NEWS"


def after_check(name):
    return await_signal(f"checked-{name}")


#: Raises a flag for each task whose line it sees.
CHECK = 'for name in $(cat NEWS); do touch "$OUT/checked-$name"; done'


def test_insertions_land_whole_in_task_order_also_on_a_moved_branch(any_project):
    project = any_project
    project.configure({"registry": REGISTRY}, merge=["registry", "NEWS"], reserved=["registry"], check=CHECK)
    process = project.launch(
        task("a", after_check("c"), entry("a"), 'cp "$SUPERVISE_PROMPT_FILE" "$OUT/prompt"'),
        task("b", after_check("a"), signal("waiting"), await_signal("moved"), entry("b"), paths=["registry"]),
        task("c", entry("c"), paths=["registry"]),
    )
    project.wait_for("waiting")
    project.commit({"registry": REGISTRY + "\r\nuser {\r\n}"})
    project.raise_flag("moved")
    outcome = project.outcome(process)

    assert outcome.states == dict.fromkeys("abc", "landed")
    assert project.landed_tasks() == ["c", "a", "b"]
    blocks = [f"{name} {{\r\n}}" for name in ("old", "user", "a", "b", "c")]
    assert (project.repo / "registry").read_bytes() == "\r\n".join(blocks).encode()
    assert (project.repo / "NEWS").read_text() == "a\nb\nc\n"
    assert "- registry\n- NEWS" in project.noted("prompt")


def test_a_conflict_runs_again_with_its_diff_and_markers_never_land(any_project):
    project = any_project
    project.configure({"count": "0\n", "NEWS": ""}, merge=["count", "NEWS"], check=signal("checked"))
    bump = "echo $(($(cat count) + 1)) > count"
    outcome = project.run(
        task("a", bump, EDIT_A, retries=0),
        task(
            "b",
            bump,
            bump,
            EDIT_B,
            await_signal("checked"),
            'cp "$SUPERVISE_PROMPT_FILE" "$OUT/b.txt"',
            retries=0,
        ),
        task("c", "echo '<<<<<<< HEAD' >> NEWS", EDIT_C, retries=0),
        expect=1,
    )

    assert outcome.states == {"a": "landed", "b": "landed", "c": "failed"}
    assert outcome["c"]["reason"] == "left conflict markers in NEWS"
    assert (project.repo / "count").read_text() == "3\n"
    assert project.changed() == ["count", "pkg/a/a.txt", "pkg/b/b.txt"]
    prompt = project.noted("b.txt")
    assert "conflicts with later changes to count" in prompt
    assert "    -0\n    +2\n" in prompt


@pytest.mark.slow
def test_a_wave_lands_its_edit_once_and_not_that_of_a_failed_child(sandbox):
    project = Project(sandbox, "shared")
    project.configure({"NEWS": ""}, merge=["NEWS"])
    project.run(task("a", EDIT_A, "echo a >> NEWS"), task("b", EDIT_B, "echo b >> NEWS"))
    assert sorted(project.at("HEAD", "NEWS").split()) == ["a", "b"]

    good = task("a", EDIT_A, "echo good >> NEWS", retries=1)
    outcome = project.run(good, task("b", "echo bad >> NEWS", "false", retries=0), expect=1)
    assert outcome.states == {"a": "landed", "b": "failed"}
    assert sorted(project.at("HEAD", "NEWS").split()) == ["a", "b", "good"]


def test_who_audit_and_plan_know_merge_paths(sandbox):
    project = Project(sandbox, "copy")
    project.commit({f"pkg/{name}/go.mod": f"module {name}\n" for name in "abc"})
    for name in "abc":
        project.commit({f"pkg/{name}/new.go": "package x\n", "NEWS": name})
    plan = project.supervise("plan", "--json").json
    assert plan["merge_candidates"] == [{"path": "NEWS", "commits": 3, "owners": 3}]

    project.configure(merge=["NEWS", "pkg/b/b.txt"], reserved=["NEWS"])
    assert "under merge: any task may change it" in project.supervise("who", "NEWS").text
    project.write({"NEWS": "more", "pkg/b/b.txt": "more", "pkg/c/c.txt": "more"})
    audit = project.supervise("audit", "--owner", "a", "--json", expect=1).json
    assert [violation["path"] for violation in audit["violations"]] == ["pkg/c/c.txt"]
