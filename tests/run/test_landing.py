"""Only checked trees land, and nobody is blamed without evidence."""

from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, signal, task


def test_nobody_is_blamed_for_a_base_that_fails(project):
    project.configure(check="echo broken anyway; false")
    outcome = project.run(task("a", EDIT_A, retries=2), task("b", EDIT_B, needs="a"), expect=1)
    for name in "ab":
        result = outcome[name]
        assert (result["state"], result["reason"], result["attempts"]) == (
            "check_failed",
            "base already fails",
            1,
        )
        assert project.changed(result["saved"], f"{result['saved']}^") == [f"pkg/{name}/{name}.txt"]
    assert project.changed() == []


def test_nobody_is_blamed_for_a_check_that_fails_once(project):
    project.configure(check=f'[ -e "$OUT/failed" ] || {{ {signal("failed")}; false; }}')
    outcome = project.run(task("a", EDIT_A))
    assert outcome.json["checks"] == 2 and "flaky" in outcome.text


def test_two_halves_of_a_fix_land_together(project):
    project.configure(check="grep -q edit pkg/a/a.txt && grep -q edit pkg/b/b.txt")
    project.run(task("a", EDIT_A), task("b", "grep -q edit pkg/a/a.txt", EDIT_B, needs="a"))
    assert project.landed_tasks() == ["a", "b"]


def test_a_check_that_edits_tracked_files_fails(project):
    project.configure(
        {"lock": ""}, discard="lock", check="touch report; echo >> lock; sed -i s/edit/x/ pkg/a/*"
    )
    outcome = project.run(task("a", EDIT_A), task("b", EDIT_B, after="a"), expect=1)
    assert outcome["a"]["reason"] == "the check edited tracked files: pkg/a/a.txt"
    assert project.changed() == ["pkg/b/b.txt"]


def test_the_check_sees_nothing_that_an_earlier_child_or_check_left(project):
    project.configure(check="test ! -e .cache && mkdir .cache")
    assert project.run(task("a", EDIT_A, "mkdir .cache"), task("a2", EDIT_A)).json["checks"] == 2


def test_a_retry_has_the_log_and_starts_from_the_new_tip(project):
    project.configure(check="if grep -q broken pkg/a/a.txt; then echo the check objects; false; fi")
    steps = (
        'cp "$SUPERVISE_PROMPT_FILE" "$OUT/prompt$SUPERVISE_ATTEMPT"',
        f"case $SUPERVISE_ATTEMPT in 1) {await_signal('b-landed')}; echo no such module; exit 1;;",
        "2) echo broken > pkg/a/a.txt;; 3) cp pkg/b/b.txt pkg/a/seen;; esac",
    )
    project.run(task("a", *steps, retries=2), task("b", EDIT_B), task("c", signal("b-landed"), needs="b"))
    assert "no such module" in project.noted("prompt2") and "the check objects" in project.noted("prompt3")
    assert project.read("pkg/a/seen") == "b\nedit\n"


def test_cycles_and_opposed_needs_do_not_deadlock(project):
    edges = {"a": "b", "b": ["a", "c"], "c": []}
    project.configure(owners={name: {"paths": f"pkg/{name}", "depends_on": on} for name, on in edges.items()})
    project.run(task("a", EDIT_A), task("b", EDIT_B), task("c", EDIT_C, needs="a"))
    assert project.landed_tasks() == ["a", "c", "b"]


def test_a_new_dependency_is_locked_installed_and_announced(project):
    project.configure(
        {"pkg/a/package.json": "{}\n", "package-lock.json": "{}\n"},
        discard="package-lock.json",
        regenerate="cp pkg/a/package.json package-lock.json",
        # As strict installers do, this refuses a lock file that is out of date.
        setup="cmp pkg/a/package.json package-lock.json && mkdir -p node_modules"
        " && cp package-lock.json node_modules",
        check="cmp pkg/a/package.json node_modules/package-lock.json",
    )
    outcome = project.run(
        task("a", "echo '{\"dep\": 1}' > pkg/a/package.json", "echo junk > package-lock.json")
    )
    assert outcome["a"]["discarded"] == ["package-lock.json"]
    assert project.read("package-lock.json") == '{"dep": 1}\n'
    assert project.changed(since=outcome["a"]["commit"]) == ["package-lock.json"]
    assert "reinstall" in outcome.text and not (project.repo / "node_modules").exists()
    project.supervise("audit", "--base", project.base)


def test_a_file_and_a_directory_of_one_name_do_not_replace_each_other(any_project):
    outcome = any_project.run(
        task("a", await_signal("landed"), "echo file > x.md", paths="*.md"),
        task("b", "mkdir x.md", "touch x.md/y.js", paths="*/*.js"),
        task("c", signal("landed"), needs="b"),
        expect=1,
    )
    assert outcome["a"]["reason"] == "conflicts with later changes to x.md"
    assert any_project.changed() == ["x.md/y.js"]


def test_base_and_only(any_project):
    any_project.git("switch", "-qc", "feature")
    feature = any_project.commit({"pkg/a/a.txt": "feature\n"})
    any_project.git("switch", "-q", "main")
    tasks = task("a", EDIT_A, needs="b"), task("b", EDIT_B)
    outcome = any_project.run(*tasks, flags=["--base", "feature", "--only", "a"])
    assert outcome.states == {"a": "landed"} and outcome.json["base"] == feature
    assert any_project.at(outcome["a"]["branch"], "pkg/a/a.txt") == "feature\nedit"
    assert any_project.changed() == []
