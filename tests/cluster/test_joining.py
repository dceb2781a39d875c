"""What is refused before any work starts, and what `doctor --workers` finds."""

import shutil

from tests.cluster.machines import certify
from tests.harness import PROJECT
from tests.run.project import EDIT_A, signal, task

STARTS = task("a", signal("begun"), EDIT_A)


def refusal(project, **keys):
    said = project.run(STARTS, expect=2, **keys).text
    assert not (project.outside / "begun").exists()
    return said


def test_another_version_on_a_worker_is_a_clear_error(project, cluster, tmp_path):
    for package in ("boundary", "supervisor"):
        shutil.copytree(PROJECT / package, tmp_path / "other" / package)
    with (tmp_path / "other/supervisor/errors.py").open("a") as file:
        file.write("# changed\n")
    shutil.copytree(tmp_path / "other", tmp_path / "older", ignore=shutil.ignore_patterns("cluster"))
    (tmp_path / "older/supervisor/cluster.py").touch()  # or an editable install would supply the package
    for name in ("other", "older"):
        cluster.add(name, PYTHONPATH=str(tmp_path / name))
    cluster.start()
    assert "install this very version there" in refusal(project)
    said = project.supervise("doctor", "--workers", cluster.address, "--quick", expect=2).out
    assert "has another version of supervise" in said and "one has 1 slot" in said
    assert "has no supervise that can serve a cluster" in said


def test_doctor_tries_setup_and_the_checks_on_each_worker(project):
    project.configure(check='test "$WORKER" = one || { echo no compiler; false; }')
    project.write({"tasks.yaml": f"workers: {project.address}\ntasks: [{{id: a, owner: a, run: 'true'}}]"})
    rows = project.supervise("doctor", "--workers", "--json", expect=2).json["findings"]
    _, one, two = ((row["level"], row["text"]) for row in rows if row["topic"] == "workers")
    assert one[0] == "ok" and "one has 1 slot; 1 check passed" in one[1]
    assert two == ("error", "on the worker two, the check exited with status 1: no compiler")


def test_a_worker_that_cannot_keep_a_repository_gets_no_work(project, cluster):
    worker = cluster.add("bare", host="10.9.0.1", PATH="/nowhere")
    worker.namespace.prefix[0] = shutil.which("nsenter")
    cluster.start()
    outcome = project.run(STARTS)
    assert "on the worker bare: git is not on PATH, so it gets no work" in outcome.text


def test_tls_needs_the_clusters_own_certificate(project, tmp_path):
    project.box.env |= certify(tmp_path / "foreign")
    assert "cannot reach the Dask scheduler" in refusal(project, cluster={"patience": "2s"})
    project.box.env = {name: value for name, value in project.env.items() if not name.startswith("DASK")}
    assert "DASK_DISTRIBUTED__COMM__TLS__CA_FILE" in refusal(project)


def test_without_tls_every_worker_must_be_on_loopback(plain_project, plain_cluster):
    impatient = {"cluster": {"patience": "1s"}}
    assert "cannot reach the Dask scheduler at tcp://127.0.0.1:8786" in refusal(plain_project, **impatient)
    plain_cluster.start()
    assert "start one with `dask worker" in refusal(plain_project, **impatient)
    plain_cluster.add("exposed", host="10.9.0.1")
    plain_cluster.start()
    assert "lies beyond loopback, where TLS is required" in refusal(plain_project)


def test_files_that_pass_a_filter_are_refused(project):
    project.git("config", "filter.secret.smudge", "cat")
    project.commit({".gitattributes": "*.md filter=secret"})
    assert "files that pass the filter 'secret': README.md" in refusal(project)
