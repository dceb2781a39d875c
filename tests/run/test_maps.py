"""One child per file."""

import os

import pytest

from supervisor.config.spec import ScaledTime
from supervisor.config.tasks import MapLimits
from tests.gateway.provider import CLIENT, TOKENS, Provider
from tests.run.project import task

ODD = [
    "a b",
    "$(touch pwned)",
    'it\'s "x"',
    "new\nSupervise-Exclusive: true",
    os.fsdecode(b"caf\xe9"),
    "[*]{item}",
]


def mapped(run, **keys):
    return {"id": "notes", "map": "scans/*.pdf", "output": "text/{stem}.md", "run": run, **keys}


def test_each_item_stands_alone_and_a_rerun_does_only_the_rest(project):
    project.configure({".gitignore": "ignored.pdf\n", "scans/tracked.pdf": "1", "scans/other.txt": ""})
    names = ("ignored", "untracked", "empty", "silent", "strays")
    project.write({f"scans/{name}.pdf": name for name in names})
    script = """echo {stem} >> "$OUT/ran"; mkdir -p text; [ -e "$OUT/mended" ] || case {stem} in
        empty) touch {output}; exit 0;; silent) exit 0;; strays) echo x > text/tracked.md;; esac
        cp "$SUPERVISE_ITEM" {output}; exit 3"""
    reduce = task(
        "a", 'cat text/* "$SUPERVISE_FAILED_FILE" > pkg/a/all', 'cp "$SUPERVISE_PROMPT_FILE" "$OUT/told"'
    )
    outcome = project.run(
        mapped(script), reduce | {"after": "notes"}, task("b", "true", needs="notes"), expect=1
    )
    assert {name.split("/")[-1]: state for name, state in outcome.states.items()} == {
        **dict.fromkeys(("tracked.pdf", "ignored.pdf", "untracked.pdf", "a"), "landed"),
        "empty.pdf": "failed",
        "silent.pdf": "failed",
        "strays.pdf": "rejected",
        "b": "skipped",
    }
    assert (
        project.read("pkg/a/all") == "ignored1untrackedscans/empty.pdf\nscans/silent.pdf\nscans/strays.pdf\n"
    )
    assert "scans/silent.pdf (its output is missing)" in project.noted("told")

    project.raise_flag("mended")
    (project.outside / "ran").unlink()
    project.run(mapped(script))
    assert sorted(project.noted("ran").split()) == ["empty", "silent", "strays"]
    redone = project.run(
        mapped("echo again > {output}"), flags=["--fresh", "--only", "notes/scans/tracked.pdf"]
    )
    assert redone.states == {"notes/scans/tracked.pdf": "landed"}


def test_item_names_stay_text(any_project):
    any_project.configure({f"scans/{name}.pdf": "x" for name in ODD})
    outcome = any_project.run(mapped('cat "{item}" {item} > {output}', prompt="Read {item}."))
    assert set(outcome.states) == {f"notes/scans/{name}.pdf" for name in ODD}
    assert [any_project.read(f"text/{name}.md") for name in ODD] == ["xx"] * len(ODD)
    assert "Supervise-Exclusive" not in any_project.git("log", "--format=%(trailers:keyonly)")
    any_project.supervise("audit", "--base", any_project.base)


def test_a_name_stays_text_under_sh_c_and_is_refused_in_other_code(any_project):
    any_project.configure({f"scans/{name}.pdf": "x" for name in ODD[:3]})
    unsafe = {
        "run": {"run": 'touch "$OUT/ran"; eval cat {item}'},
        "command": {"command": ["python3", "-c", "open('{output}', 'w')"]},
        "gates": {"run": "true", "gates": ["echo test -s {stem} | sh"]},
    }
    scans = {"map": "scans/*.pdf", "output": "t/{stem}"}
    maps = ({"id": key, **scans, **keys} for key, keys in unsafe.items())
    text = any_project.run(*maps, expect=2).text
    for said in ("{item} is in what eval", '"$SUPERVISE_ITEM"', '"$SUPERVISE_OUTPUT"', '"$SUPERVISE_STEM"'):
        assert said in text
    assert "$(touch pwned)" in text and not (any_project.outside / "ran").exists()

    command = ["sh", "-c", "cat {item} > {output}"]
    gate = """timeout 60 sh -c 'cmp "{item}" "{output}"'"""
    any_project.run({"id": "m", **scans, "command": command, "gates": [gate]})
    assert any_project.changed() == sorted(f"t/{name}" for name in ODD[:3])


def test_outputs_that_would_be_one_file_on_another_disk_are_refused(any_project):
    any_project.write({"scans/a/Notes.pdf": "", "scans/b/notes.pdf": ""})
    text = any_project.run(mapped("true", map="scans/*/*.pdf"), expect=2).text
    assert "scans/a/Notes.pdf and scans/b/notes.pdf (to text/Notes.md)" in text


def test_items_can_be_edited_in_place(any_project):
    script = "echo more >> {item}; [ {stem} != b ]"
    outcome = any_project.run({"id": "all", "map": "pkg/**/*.txt", "run": script}, expect=1)
    assert outcome.states["all/pkg/b/b.txt"] == "failed"
    assert any_project.changed() == ["pkg/a/a.txt", "pkg/c/c.txt"]


def test_bad_maps_are_refused_together(any_project):
    any_project.write({"scans/a.pdf": "", "scans/a.png": ""})
    maps = {
        "no file matches": {"map": "nothing/*"},
        "git ignores": {"output": ".cache/{stem}"},
        "share an output": {"map": "scans"},
        "outside the working tree": {"output": "../{name}"},
        "cannot hold {stme}": {"output": "{stme}"},
        "may not change": {"output": "ownership.yaml"},
        "not committed": {"output": "{item}"},
    }
    tasks = (mapped('touch "$OUT/ran"', id=f"m{number}", **keys) for number, keys in enumerate(maps.values()))
    text = any_project.run(*tasks, expect=2).text
    assert [said for said in maps if said not in text] == []
    assert not (any_project.outside / "ran").exists()


def test_limits_scale_between_their_bounds():
    limits = MapLimits(ScaledTime(per_item=40, min=120, max=7200))
    assert [limits.timeout_for(items) for items in (1, 21, 1000)] == [120, 840, 7200]


@pytest.mark.slow
def test_the_timeout_and_the_budget_are_the_whole_maps(any_project):
    any_project.configure({f"scans/{number}.pdf": "x" for number in range(3)})
    slow = mapped("sleep 60", timeout={"per_item": "0.1s", "min": "0.5s"})
    greedy = mapped(f"{CLIENT} 2; echo x > {{output}}", id="g", output="{name}")
    with Provider() as provider:
        any_project.env |= provider.variables
        outcome = any_project.run(
            slow, greedy | {"budget": {"tokens": {"per_item": TOKENS}}}, jobs=1, expect=1
        )
    assert list(outcome.states.values()) == ["failed", "skipped", "skipped", "landed", "failed", "skipped"]
    assert outcome["notes/scans/2.pdf"]["reason"] == "the map timed out after 0.5s"
    assert outcome["g/scans/2.pdf"]["reason"] == "the map spent its budget of 450 tokens"
