"""What goes to a worker, and what comes back."""

import os

import pytest

from supervisor.cluster.freight import Freight
from supervisor.git.repository import Repository
from tests.harness import wait_until
from tests.run.fixed_port import run_with_a_fixed_port
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, signal, task

WHERE = "${WORKER:-here}"


@pytest.mark.parametrize("isolation", ["auto", "copy"])
def test_shell_tasks_and_checks_run_on_workers_and_are_judged_here(project, cluster, isolation):
    project.isolation = isolation
    project.configure(
        setup=f'mkdir -p node_modules && echo {WHERE} > node_modules/by && echo "set up for $OUT"',
        check=f'test -s node_modules/by && echo {WHERE} >> "$OUT/checks" && ! grep -rq broken pkg',
    )
    odd = "mv pkg/a/a.txt 'pkg/a/é \n.txt'; ln -s nowhere pkg/a/link; install node_modules/by pkg/a"
    outcome = project.run(
        task("a", signal("a"), await_signal("b"), odd, "echo all done"),
        task("b", signal("b"), await_signal("a"), EDIT_B, "echo stray >> README.md"),
        task("c", "echo broken > pkg/c/c.txt"),
        {"id": "agent", "paths": "notes", "command": ["sh", "-c", f"echo {WHERE} > notes"]},
        expect=1,
    )
    assert outcome.states == {"a": "landed", "b": "rejected", "c": "check_failed", "agent": "landed"}
    assert {outcome["a"]["worker"], outcome["b"]["worker"]} == {"one", "two"}
    assert outcome["agent"]["worker"] is None and project.read("notes") == "here\n"
    assert project.read("pkg/a/by") == f"{outcome['a']['worker']}\n" and outcome["a"]["summary"] == "all done"
    assert (
        os.access(project.repo / "pkg/a/by", os.X_OK)
        and os.readlink(project.repo / "pkg/a/link") == "nowhere"
    )
    assert project.read("pkg/a/é \n.txt") == "a\n"
    assert outcome.strays("b") == ["README.md"] and "stray" in project.at(outcome["b"]["saved"], "README.md")
    assert set(project.noted("checks").split()) == {"one", "two"}
    assert f"set up for {project.outside}" in project.supervise("show", "a").out
    assert not cluster.commands() and not project.survivors()
    project.git("fsck", "--strict")


def test_only_named_files_and_variables_travel(project, cluster):
    project.write({".env": "secret", ".cache/named": "named 1", ".cache/other": "other", "draft": "draft"})
    project.env |= {"NAMED": "named value", "UNNAMED": "unnamed value"}
    look = task(
        "a", 'cat .env draft .cache/* > "$OUT/files" || :', 'env > "$OUT/env"', "date +%N > pkg/a/a.txt"
    )
    project.run(look, cluster={"files": ".cache/named", "variables": ["OUT", "NAMED"]})
    assert project.noted("files") == "named 1" and "NAMED=named value" in project.noted("env")
    assert "unnamed" not in project.noted("env") and "URL=http://127.0.0.1:9\n" in project.noted("env")
    assert not project.git("cat-file", "-t", project.git("hash-object", ".cache/named"), check=False)

    project.write({".cache/named": "named 2"})
    project.run(look, cluster={"files": ".cache/named"})
    assert project.noted("files") == "named 2"
    assert "names gone, which matches no" in project.run(look, cluster={"files": "gone"}).text
    assert project.noted("files") == ""


def test_a_named_link_brings_no_file_of_the_checkout_that_is_not_named(project):
    project.write({".env": "secret", ".cache/real/file": "file ", "../outside/far": "far"})
    project.sh('cd .cache; ln -s ../.env env; ln -s real folder; ln -s "$OUT/far" far')
    look = task("a", 'cat .cache/env .cache/folder/file .cache/far > "$OUT/files" || :', EDIT_A)
    project.run(look, cluster={"files": ".cache"})
    assert project.noted("files") == "file far"


def test_a_damaged_repository_on_a_worker_is_made_anew(project, cluster):
    worker = cluster.workers[project.run(task("a", EDIT_A))["a"]["worker"]]
    digest = Freight(Repository.find(project.repo), project.base, []).name
    (objects,) = worker.home.glob(f".local/state/supervise-worker/{digest}-*/repository.git/objects")
    for file in objects.glob("??/*"):
        if not project.base.endswith(file.name):
            file.unlink()
    outcome = project.run(task("b", EDIT_B))
    assert cluster.workers[outcome["b"]["worker"]] is worker and not outcome.json["notes"]


def test_no_task_answers_for_one_broken_worker(project):
    project.configure(setup='test "$WORKER" = two')
    assert "`setup` failed on the worker one" in project.run(task("a", EDIT_A)).text
    project.configure()
    assert project.run(task("a", EDIT_A, 'test "$WORKER" = two', retries=1))["a"]["attempts"] == 2


def test_checks_on_one_machine_never_test_each_others_trees(plain_project, plain_cluster):
    plain_cluster.add("wide", slots=3, host="127.0.0.1")
    plain_cluster.start()
    run_with_a_fixed_port(plain_project)


def test_a_map_brings_its_items_though_git_ignores_them(project):
    project.write({f".cache/{name}.txt": name for name in "wxyz"})
    items = {"id": "loud", "map": ".cache/*.txt", "output": "pkg/a/{stem}.up"}
    items["run"] = "test {stem} != z && tr a-z A-Z < {item} > {output}"
    after = task("b", 'cat "$SUPERVISE_FAILED_FILE" pkg/a/*.up > pkg/b/all', after="loud")
    outcome = project.run(items, after, expect=1)
    assert project.read("pkg/b/all") == ".cache/z.txt\nWXY"
    assert all(each["worker"] for each in outcome.json["tasks"])


def test_a_worker_is_sent_only_what_it_lacks_and_sees_the_history(project, cluster):
    project.commit({"pkg/b/large": os.urandom(3 << 20)})
    project.git("tag", "-a", "-m", "first", "v1")
    project.configure()

    def received():
        lines = (project.outside / "dev").read_text().split("uplink:")
        return [int(line.split()[0]) for line in lines[1:]]

    count = 'cat /proc/net/dev >> "$OUT/dev"'
    first = task("a", count, "git describe > pkg/a/a.txt", "head -c 2500000 /dev/urandom > pkg/a/large")
    described = project.git("describe")
    worker = project.run(first)["a"]["worker"]
    assert (
        project.read("pkg/a/a.txt") == f"{described}\n"
        and (project.repo / "pkg/a/large").stat().st_size == 2_500_000
    )
    for _ in range(2):
        assert project.run(task("a", count, EDIT_A))["a"]["worker"] == worker
    counts = received()
    assert counts[0] > 3 << 20 and counts[2] - counts[1] < 100_000


def test_logs_stream_and_stop_ends_the_tree_and_saves_the_work(project, cluster):
    process = project.launch(
        task("a", EDIT_A, "echo first line", "setsid sleep 600 &", signal("begun"), "sleep 600")
    )
    project.wait_for("begun")
    wait_until(lambda: "first line" in project.supervise("show", "a").out)
    assert cluster.commands()
    project.supervise("stop", "a")
    outcome = project.outcome(process, expect=1)
    assert outcome.states == {"a": "cancelled"} and not cluster.commands()
    assert project.at(outcome["a"]["saved"], "pkg/a/a.txt") == "a\nedit"


def test_a_flood_of_output_is_capped_and_a_timeout_holds(project, cluster):
    flood = task("a", EDIT_A, "yes | head -c 20000000", "echo the end >&2")
    outcome = project.run(flood, task("b", "sleep 600", timeout="1s"), expect=1)
    assert outcome["b"]["reason"] == "timed out after 1s" and not cluster.commands()
    log = next(project.repo.glob(".git/supervise/logs/*/a*")).read_bytes()
    assert b"bytes of output left out" in log and b"the end" in log and len(log) < 5 << 20


def test_gates_earlier_work_and_questions_reach_a_worker(project):
    gate = f'echo {WHERE} >> "$OUT/gates"; test "$(grep -c edit pkg/a/a.txt)" = 2'
    asks = """grep -q Yes "$SUPERVISE_PROMPT_FILE" || supervise ask 'May I?'"""
    outcome = project.run(
        task("a", EDIT_A, gates=gate, retries=1, again="continue"), task("b", asks, EDIT_B), expect=None
    )
    assert outcome["a"]["state"] == "landed" and "here" not in project.noted("gates")
    assert outcome["b"]["question"] == "May I?"
    project.supervise("send", "b", "Yes")
    waited = project.supervise("wait", "--json").json["tasks"]
    assert [(it["state"], bool(it["worker"])) for it in waited if it["id"] == "b"] == [("landed", True)]


def test_a_check_that_fails_on_one_worker_alone_blames_nobody(project):
    project.configure(checks={"x": {"run": 'test "$WORKER" = two', "owner": "a"}})
    outcome = project.run(task("a", EDIT_A))
    assert "failed and then passed" in outcome.text


def test_a_task_that_names_an_agent_or_has_a_budget_stays_here(project):
    outcome = project.run(
        task("a", EDIT_A, "true || claude -p x"), task("b", EDIT_B, budget={"usd": 1}), task("c", EDIT_C)
    )
    assert [bool(each["worker"]) for each in outcome.json["tasks"]] == [False, False, True]


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none"])
def test_a_clone_with_little_history_and_a_submodule(project, kind):
    project.sh(
        "git init -q ../inner; cd ../inner; for n in 1 2; do echo $n > f; git add f; git commit -qm $n; done"
    )
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "../inner", "inner")
    project.configure(check="grep -q 2 inner/f && git log --oneline")
    project.git("config", "uploadpack.allowFilter", "true")
    origin = project.repo.rename(project.folder / "origin")
    recursing = "-c", "protocol.file.allow=always", "clone", "--recurse-submodules"
    project.git(*recursing, kind, f"file://{origin}", "repo", cwd=project.folder)
    for _ in range(2):
        project.run(task("a", "cat inner/f >> pkg/a/a.txt"))
    assert project.read("pkg/a/a.txt") == "a\n2\n2\n"


def test_two_supervisors_share_the_slots(project, cluster, tmp_path):
    def holding(name):
        hold = 'flock -n "$OUT/slot-$WORKER" sh -c \'echo >> "$OUT/held"; sleep 0.5\''
        return task(name, hold, f"echo edit >> pkg/{name}/{name}.txt")

    project.git("clone", "-q", ".", "../second")
    project.set_tasks(*map(holding, "abc"))
    both = [project.start("run", project.file, cwd=project.folder / name) for name in ("repo", "second")]
    assert [project.finish(process).status for process in both] == [0, 0] and project.noted(
        "held"
    ) == "\n" * 6


def test_approved_work_is_checked_on_the_cluster_while_that_is_there(project, cluster):
    project.configure(check=f'echo {WHERE} >> "$OUT/checks"')
    project.run(task("a", EDIT_A, review=True), task("b", EDIT_B, review=True), cluster={"patience": "3s"})
    project.supervise("review", "approve", "a")
    assert "here" not in project.noted("checks")
    project.box.env = {name: value for name, value in project.env.items() if not name.startswith("DASK")}
    assert "the checks run on this machine" in project.supervise("review", "approve", "b").text
    assert project.landed_tasks() == ["a", "b"] and project.noted("checks").endswith("here\n")
