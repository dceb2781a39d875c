"""A map in `--dry-run`, `run`, `status`, `report` and `show`."""

import pytest

ODD = "a\x1b]0;t\x07 $(id).txt"


@pytest.mark.slow
def test_every_view_sums_a_map_up(any_project):
    project = any_project
    for name in (ODD, "bad1.txt", "bad2.txt", "good.txt", "old.txt"):
        (project.repo / "in").mkdir(exist_ok=True)
        (project.repo / "in" / name).write_text("text\n")
    (project.repo / "out").mkdir()
    (project.repo / "out/old.md").write_text("done\n")
    command = "mkdir -p out; case {item} in *good*) cp {item} {output};; esac"
    notes = {"id": "notes", "map": "in/*.txt", "output": "out/{stem}.md", "run": command, "pool": "slow"}
    index = {"id": "index", "paths": "index", "after": "notes", "run": "true"}
    project.set_tasks(notes | {"timeout": {"per_item": "30s"}}, index, pools={"slow": {"size": 2}})

    dry = project.supervise("run", project.file, "--dry-run").out
    assert "notes  4 items to do, 1 already done" in dry and "the whole map may take 2m" in dry
    assert dry.count("waits for notes: listed in 'after'") == 1 and "items take turns: pool slow" in dry
    fresh = project.supervise("run", project.file, "--dry-run", "--fresh", "--json").json
    assert [task["state"] for task in fresh["tasks"]] == ["pending"] * 6

    views = [project.supervise("run", project.file, expect=1).out]
    views += (project.supervise(*words).out for words in (["status"], ["report"], ["show", "notes"]))
    for view in views:
        assert view.count("notes  5 items: 1 already done, 1 landed, 3 failed") == 1
        assert "3 failed: its output is missing" in view and "supervise show notes/in/bad1.txt" in view
        assert "good.txt" not in view and "\x1b" not in view + dry and r"a\x1b]0;t\x07 $(id).txt" in view
    assert "\n  slow " in views[1] and "\n  slow " in views[2]
