"""Warnings of doubtful scopes, from `--dry-run`, `run` and `add`."""

from tests.run.project import EDIT_A, task


def test_dry_run_warns_of_doubtful_scopes_and_lists_new_paths(any_project):
    any_project.sh("ln -s ../b/b.txt pkg/a/link")
    any_project.commit()
    any_project.git("update-index", "--add", "--cacheinfo", f"160000,{any_project.base},lib")
    any_project.git("commit", "-m", "add a submodule")
    any_project.sh("mkdir lib; ln -s pkg uncommitted")
    scopes = {"typo": "pgk/a", "near": "b.txt", "link": "pkg/a/link", "cache": ".cache", "inner": "lib/src"}
    sound = task("fresh", "true", paths=["pkg/c", "docs/new.md", "uncommitted/more"])
    any_project.set_tasks(*(task(name, "true", paths=path) for name, path in scopes.items()), sound)
    flags, here = ("run", any_project.file, "--dry-run"), any_project.repo / "pkg/b"

    report = any_project.supervise(*flags, "--json", cwd=here).json
    said = dict(warning.split(": ", 1) for warning in report["warnings"] if "rounds" not in warning)
    assert list(said) == list(scopes)
    assert "did you mean 'pkg/a'?" in said["typo"] and "did you mean 'pkg/b/b.txt'?" in said["near"]
    assert "link to pkg/b/b.txt (owned by b)" in said["link"]
    assert "ignored by git" in said["cache"] and "submodule lib" in said["inner"]
    assert {each["id"]: each["new"] for each in report["tasks"]}["fresh"] == sound["paths"][1:]

    shown = any_project.supervise(*flags)
    assert said["typo"] in shown.err and "no file matches yet: docs/new.md" in shown.out


def test_many_faults_stay_short(any_project):
    any_project.sh("mkdir in; for i in $(seq 40); do ln -s ../README.md in/$i; done")
    any_project.commit()
    typos = (task(f"t{n}", "true", paths=f"pgk/a/{n}") for n in range(30))
    any_project.set_tasks({"id": "each", "map": "in/*", "run": "true"}, *typos)
    shown = any_project.supervise("run", any_project.file, "--dry-run", "--json")
    assert len(shown.err.splitlines()) == 11 and "and 21 more" in shown.err
    assert len(shown.json["warnings"]) == 31 and "39 more items" in shown.json["warnings"][-1]


def test_real_work_is_told_of_mistakes_only(any_project):
    any_project.set_tasks(task("a", EDIT_A, owner="a", paths=["readme.md"], protect=["**/*.snap"]))
    shown = any_project.supervise("run", any_project.file)
    assert "did you mean 'README.md'?" in shown.out + shown.err and "snap" not in shown.out + shown.err
    shown = any_project.supervise("add", "--scope", "./pgk/b", "--run", "true")
    any_project.supervise("wait")
    assert "did you mean 'pkg/b'?" in shown.out + shown.err


def test_a_map_may_not_write_beyond_a_link_or_into_a_submodule(any_project):
    any_project.sh("ln -s pkg/b out; mkdir lib")
    any_project.git("update-index", "--add", "--cacheinfo", f"160000,{any_project.base},lib")
    for folder in ("out", "lib"):
        any_project.set_tasks({"id": "each", "map": "pkg/a/*", "output": folder + "/{name}", "run": "true"})
        shown = any_project.supervise("run", any_project.file, "--dry-run", expect=2)
        assert f"could never land: {folder}/a.txt (in {folder})" in shown.err
