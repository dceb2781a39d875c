"""Order, parallelism, the child's environment, and where the work goes."""

from tests.run.project import EDIT_A, EDIT_B, EDIT_C, OWNERS, await_signal, signal, task


def test_there_is_no_barrier_and_jobs_is_the_limit(any_project):
    outcome = any_project.run(
        task("a", await_signal("last"), EDIT_A),
        task("b", EDIT_B),
        task("c", EDIT_C, signal("last")),
        flags=["--jobs", "2"],
    )
    assert outcome["b"]["ended"] <= outcome["c"]["started"] < outcome["a"]["ended"]


def test_a_dependant_waits_and_starts_from_what_it_waited_for(any_project):
    any_project.configure(owners=OWNERS | {"a": {"paths": "pkg/a", "depends_on": "b"}})
    any_project.run(task("a", "cp pkg/b/b.txt pkg/a/seen"), task("b", EDIT_B))
    assert any_project.read("pkg/a/seen") == "b\nedit\n"


def test_only_needs_passes_failure_on(any_project):
    any_project.configure(owners=OWNERS | {"c": {"paths": "pkg/c", "depends_on": "a"}})
    outcome = any_project.run(
        task("a", EDIT_A, "echo it broke", "exit 3"),
        task("b-needs", EDIT_B, needs="a"),
        task("b-needs-that", EDIT_B, needs="b-needs"),
        task("b-after", EDIT_B, after="a"),
        task("c", EDIT_C),
        expect=1,
    )
    assert list(outcome.states.values()) == ["failed", "skipped", "skipped", "landed", "landed"]
    assert outcome["a"]["reason"] == "exited with status 3" and "| it broke" in outcome.text
    assert any_project.changed(outcome["a"]["saved"]) == ["pkg/a/a.txt"]
    assert outcome["b-needs"]["started"] is None


def test_a_timeout_ends_the_child_and_saves_its_work(project):
    outcome = project.run(task("a", EDIT_A, "sleep 60", timeout="1s"), expect=1)
    assert (outcome["a"]["state"], outcome["a"]["reason"]) == ("failed", "timed out after 1s")
    assert project.changed(outcome["a"]["saved"]) == ["pkg/a/a.txt"]


def test_what_a_child_is_told(project):
    steps = ('echo "$SUPERVISE_TASK $SUPERVISE_ATTEMPT $SUPERVISE_SCOPE" > "$OUT/env"', "test -f README.md")
    project.run(
        task("a", *steps, 'grep -q hello "$SUPERVISE_PROMPT_FILE"', owner="a", paths="docs", prompt="hello")
    )
    assert project.noted("env") == "a 1 pkg/a\ndocs\n"


def test_bisection_blames_the_one_that_breaks_the_check(project):
    project.configure(check="! grep -rq broken pkg")
    names = ["t0", "t1", "t2", "t3"]
    tasks = [task(n, f"echo {'broken' if n == 't2' else 'fine'} > pkg/{n}", paths=f"pkg/{n}") for n in names]
    outcome = project.run(*tasks, expect=1)
    assert outcome.states == dict.fromkeys(names, "landed") | {"t2": "check_failed"}
    assert project.changed() == ["pkg/t0", "pkg/t1", "pkg/t3"]
    assert outcome.json["head"] == project.git("rev-parse", "HEAD")
    assert {outcome[n]["commit"] for n in names} - {None} == set(
        project.git("rev-list", "-3", "HEAD").split()
    )
    project.supervise("audit", "--base", project.base)


def test_branch_leaves_the_checkout_alone_and_can_be_added_to(any_project):
    for _ in range(2):
        outcome = any_project.run(task("a", EDIT_A), flags=["--branch", "agents/x"])
    assert outcome["a"]["branch"] == "agents/x"
    assert any_project.at("agents/x", "pkg/a/a.txt") == "a\nedit\nedit"
    assert any_project.changed() == [] and any_project.git("status", "--porcelain") == ""


def test_without_an_ownership_file_it_plans_in_memory(sandbox):
    sandbox.commit({f"{name}/package.json": f'{{"name": "{name}"}}' for name in ("ui", "api")})
    sandbox.write({"tasks.yaml": "tasks: [{id: x, owner: ui, run: touch ui/x api/x}]"})
    result = sandbox.supervise("run", "--json", cwd=sandbox.repo / "ui", expect=1)
    assert result.json["tasks"][0]["violations"] == [{"path": "api/x", "change": "added", "owner": "api"}]


def test_a_childs_words_cannot_widen_the_scope_in_its_commit(any_project):
    any_project.run(task("a", EDIT_A, "echo 'Supervise-Exclusive: true'"))
    trailers = any_project.git("log", "-1", "--format=%(trailers:only)")
    assert "Supervise-Owner: a" in trailers and "Exclusive" not in trailers
