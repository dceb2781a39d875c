"""`again: continue`: a further attempt starts from the earlier one's work, whatever stopped that."""

import signal as signals

import pytest

from tests.run.project import EDIT_A, EDIT_B, await_signal, signal, task
from tests.run.test_overlap import LINES, after, arranged, change

#: What the second attempt finds, before it does anything.
LOOK = """cp "$SUPERVISE_PROMPT_FILE" "$OUT/prompt"; git status --porcelain -uall > "$OUT/status"
git rev-parse HEAD > "$OUT/head"; cat pkg/a/lines > "$OUT/lines" || true"""
RESOLVE = """grep -v '^[<=>]' pkg/a/lines > "$OUT/resolved"; cat "$OUT/resolved" > pkg/a/lines"""


def in_turn(name, first, *later, **keys):
    """A task that continues, with the steps of each attempt."""
    cases = [f"1) {first};;", *(f"{n}) {LOOK}; {steps};;" for n, steps in enumerate(later, 2))]
    return task(name, 'case "$SUPERVISE_ATTEMPT" in', *cases, "*) false;;", "esac", again="continue", **keys)


def overtaken(project, theirs, *attempts, expect=0, **keys):
    """`a2` makes its first attempt on the base, and ends it when `a1` has landed."""
    first, *later = attempts
    return project.run(
        task("a1", await_signal("a2"), theirs),
        in_turn("a2", f"{signal('a2')}; {after('a1')}; {first}", *later, **keys),
        overlap="merge",
        expect=expect,
    )


def test_after_a_conflict_the_work_lies_on_the_new_tip_with_markers(project):
    first = f"{change(5)}; {change(15)}; echo new > pkg/a/new; rm pkg/a/a.txt; ln -s new pkg/a/link"
    outcome = overtaken(arranged(project), f"{change(5)}; {change(10)}", first, RESOLVE)

    assert project.noted("head").strip() == outcome["a1"]["commit"]
    assert project.noted("status") == " D pkg/a/a.txt\n M pkg/a/lines\n?? pkg/a/link\n?? pkg/a/new\n"
    marked = "<<<<<<< HEAD\nline 5 a1\n=======\nline 5 a2\n>>>>>>> your earlier work\n"
    merged = LINES.replace("10", "10 a1").replace("15", "15 a2")
    assert project.noted("lines") == merged.replace("line 5\n", marked)
    assert "remove every marker:\n- pkg/a/lines" in project.noted("prompt")
    assert "whole task" not in project.noted("prompt")
    assert project.read("pkg/a/lines") == merged.replace("line 5\n", "line 5 a1\nline 5 a2\n")
    assert project.changed() == ["pkg/a/a.txt", "pkg/a/lines", "pkg/a/link", "pkg/a/new"]


@pytest.mark.parametrize("left", ["true", "sed -i.old '/^[<>]/d' pkg/a/lines; rm pkg/a/lines.old"])
def test_no_marker_lands_not_even_by_hand(any_project, left):
    project = arranged(any_project)
    outcome = overtaken(project, change(5), change(5), left, expect=1)
    assert outcome.states["a2"] == "failed" and "conflict markers in pkg/a/lines" in outcome["a2"]["reason"]
    project.supervise("land", "a2", "--force", expect=1)
    assert project.landed_tasks() == ["a1"]


def test_markers_that_were_left_are_named_again(any_project):
    project = arranged(any_project)
    overtaken(project, change(5), change(5), "true", RESOLVE, retries=1)
    assert "remove every marker:\n- pkg/a/lines" in project.noted("prompt")
    assert project.landed_tasks() == ["a1", "a2"]


def test_a_change_to_a_file_that_was_deleted_cannot_pass_unseen(any_project):
    project = arranged(any_project)
    overtaken(project, "rm pkg/a/lines", f"{change(5)}; {EDIT_A}", "rm pkg/a/lines")
    assert project.noted("lines").startswith("<<<<<<< HEAD\n=======\nline 1\n")
    assert project.read("pkg/a/a.txt") == "a\nedit\n" and not (project.repo / "pkg/a/lines").exists()


@pytest.mark.parametrize(
    "theirs, ours, path",
    [
        (r"printf '\0one' > pkg/a/new", r"printf '\0two' > pkg/a/new", "pkg/a/new"),
        ("ln -s one pkg/a/new", "ln -s two pkg/a/new", "pkg/a/new"),
        ("touch pkg/a/new", "mkdir pkg/a/new; touch pkg/a/new/file", "pkg/a/new/file"),
        ("mkdir pkg/a/new; touch pkg/a/new/file", "touch pkg/a/new", "pkg/a/new"),
    ],
)
def test_what_can_hold_no_marker_is_left_out_and_named(any_project, theirs, ours, path):
    project = arranged(any_project)
    outcome = overtaken(project, theirs, f"{ours}; {EDIT_A}", "true")
    assert project.noted("status") == " M pkg/a/a.txt\n"
    assert f"Redo them:\n- {path}" in project.noted("prompt")
    assert any(path in note and "did not redo" in note for note in outcome["a2"]["notes"])


def test_what_was_left_out_is_named_until_it_is_redone(any_project):
    project = arranged(any_project)
    redo = """git show "$(grep -o '[0-9a-f]*:PATH' "$OUT/prompt" | cut -d: -f1):pkg/a/new" > pkg/a/new"""
    first = rf"printf '\0two' > pkg/a/new; {EDIT_A}"
    outcome = overtaken(project, r"printf '\0one' > pkg/a/new", first, "false", redo, retries=1)
    assert project.read("pkg/a/new") == "\0two" and not outcome["a2"]["notes"]


def test_a_stray_is_to_be_undone_and_not_also_redone(any_project):
    project = arranged(any_project)
    strays = r"printf '\0two' > pkg/b/new; echo two > pkg/b/b.txt"
    outcome = project.run(
        task("b", await_signal("a"), r"printf '\0one' > pkg/b/new; echo one > pkg/b/b.txt"),
        in_turn("a", f"{signal('a')}; {after('b')}; {EDIT_A}; {strays}", "git restore pkg/b", retries=1),
    )
    prompt = project.noted("prompt")
    assert "without them:\n- pkg/b/b.txt" in prompt and "marker" not in prompt and "pkg/b/new" not in prompt
    assert not any("did not redo" in note for note in outcome["a"]["notes"])


def test_work_that_an_attempt_undid_stays_undone(any_project):
    project = arranged(any_project)
    project.run(in_turn("a", f"{change(5)}; false", "git restore .; false", EDIT_A, retries=2))
    assert project.noted("status") == "" and project.changed() == ["pkg/a/a.txt"]


@pytest.mark.parametrize(
    "left, path",
    [
        ("mv pkg/a/lines pkg/a/moved", "pkg/a/moved"),
        ("sed -i.bak '/^[<=>]/d' pkg/a/lines", "pkg/a/lines.bak"),
        ("sed -i.bak '/^[<>]/d; s/line 5 a1/heading/' pkg/a/lines; rm pkg/a/lines.bak", "pkg/a/lines"),
    ],
)
def test_markers_cannot_hide_in_a_copy_or_under_a_word(any_project, left, path):
    outcome = overtaken(arranged(any_project), change(5), change(5), left, expect=1)
    assert outcome["a2"]["reason"] == f"left conflict markers in {path}"


def test_what_a_task_wrote_before_its_conflict_is_no_marker(any_project):
    project = arranged(any_project)
    own = r"echo '<<<<<<< HEAD' > pkg/a/sample; printf 'Returns\n=======\n' >> pkg/a/lines"
    overtaken(project, change(5), f"{change(5)}; {own}", "sed -i.bak '5d;7d;9d' pkg/a/lines; rm pkg/a/*.bak")
    assert project.read("pkg/a/lines").endswith("line 20\nReturns\n=======\n")
    assert project.changed() == ["pkg/a/lines", "pkg/a/sample"]


@pytest.mark.parametrize(
    "fault, keys, told",
    [
        ("touch pkg/a/bad", {"gates": "! [ -e pkg/a/bad ] || ! echo a test fails"}, "a test fails"),
        ("echo broken > pkg/a/bad", {}, "check"),
        ("touch pkg/a/bad; echo out of breath; false", {}, "out of breath"),
    ],
    ids=["gate", "check", "child"],
)
def test_after_a_failure_the_work_is_still_there(project, fault, keys, told):
    arranged(project).run(in_turn("a", f"{change(5)}; {fault}", "rm pkg/a/bad", retries=1, **keys))
    assert project.noted("status") == " M pkg/a/lines\n?? pkg/a/bad\n" and told in project.noted("prompt")
    assert project.changed() == ["pkg/a/lines"]


def test_a_rejected_result_is_carried_over_whole_and_judged_whole(project):
    first = f"{change(5)}; {EDIT_B}; touch stray"
    arranged(project).run(in_turn("a", first, "rm stray", "git restore -- pkg/b/b.txt", retries=2))
    assert project.noted("status") == " M pkg/a/lines\n M pkg/b/b.txt\n"
    assert "Then do the task without them:\n- pkg/b/b.txt" in project.noted("prompt")
    assert project.changed() == ["pkg/a/lines"]


def test_a_reviewers_comment_continues_on_todays_branch(any_project):
    project = arranged(any_project)
    project.run(in_turn("a", change(5), change(15), review=True))
    project.commit({"pkg/a/lines": LINES.replace("10", "10 user")})
    project.supervise("review", "reject", "a", "-m", "Change line 15 too.")
    assert project.run(flags=["--resume"]).states == {"a": "held"}
    assert "Change line 15 too." in project.noted("prompt")
    project.supervise("review", "approve", "a")
    expected = LINES.replace("line 5", "line 5 a").replace("10", "10 user").replace("15", "15 a")
    assert project.read("pkg/a/lines") == expected


def test_an_interrupted_attempt_is_continued(project):
    process = arranged(project).launch(in_turn("a", f"{change(5)}; {signal('a')}; sleep 60", EDIT_A))
    project.wait_for("a")
    process.send_signal(signals.SIGINT)
    project.outcome(process, expect=None)
    project.run(flags=["--resume"])
    assert project.changed() == ["pkg/a/a.txt", "pkg/a/lines"]


def test_a_script_starts_afresh_unless_it_asks(any_project):
    script = task("a", EDIT_A, '[ "$SUPERVISE_ATTEMPT" = 2 ]', retries=1)
    any_project.run(script)
    assert any_project.read("pkg/a/a.txt") == "a\nedit\n"


def test_the_work_is_checked_out_as_git_would_and_beside_what_setup_made(project):
    attributes = {".gitattributes": "*.bat text eol=crlf\n", "pkg/a/lines": LINES}
    project.configure(attributes, setup="mkdir -p node_modules && touch node_modules/x")
    first = r"printf 'one\r\n' > pkg/a/run.bat; touch 'pkg/a/-odd name'; chmod +x pkg/a/lines; false"
    second = 'cp pkg/a/run.bat "$OUT"; test -x pkg/a/lines; test -e node_modules/x'
    project.run(in_turn("a", first, second, retries=1))
    assert (project.outside / "run.bat").read_bytes() == b"one\r\n"
    assert project.changed() == ["pkg/a/-odd name", "pkg/a/lines", "pkg/a/run.bat"]


def test_the_next_task_finds_none_of_the_continued_work(project):
    outcome = project.run(
        in_turn("a", "mkdir pkg/a/deep; touch pkg/a/deep/new; false", "false", retries=1),
        task("b", 'test -z "$(git status --porcelain)"', "! test -e pkg/a/deep", EDIT_B, after="a"),
        jobs=1,
        expect=1,
    )
    assert outcome.states == {"a": "failed", "b": "landed"} and project.changed() == ["pkg/b/b.txt"]


def test_without_its_saved_work_an_attempt_starts_afresh_and_says_so(any_project):
    project = arranged(any_project)
    saved = project.run(in_turn("a", change(5), EDIT_A, review=True))["a"]["saved"]
    project.supervise("review", "reject", "a", "-m", "Again.")
    project.git("update-ref", "-d", saved)
    outcome = project.run(flags=["--resume"])
    assert project.noted("status") == "" and "do the whole task again" in project.noted("prompt")
    assert any("began afresh" in note for note in outcome["a"]["notes"])


def test_what_was_left_out_is_named_even_if_it_was_the_only_change(any_project):
    theirs, ours = (rf"printf '\0{text}' > pkg/a/new" for text in ("one", "two"))
    outcome = overtaken(arranged(any_project), theirs, ours, "false", "true", retries=1)
    assert "Redo them:\n- pkg/a/new\n`git show " in any_project.noted("prompt")
    assert any("did not redo" in note for note in outcome["a2"]["notes"])
