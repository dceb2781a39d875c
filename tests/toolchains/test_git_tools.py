"""Real programs that lean on git: its newer hooks, a comparison with the target branch, and a filter."""

from tests.toolchains.samples import node


def test_hooks_in_gits_config_do_not_run(checkout, isolation):
    checkout.use("git")
    checkout.configure(check="true")
    events = ("pre-commit", "post-commit", "post-merge", "post-checkout", "post-index-change")
    for event in (*events, "reference-transaction"):
        checkout.git("config", "--add", "hook.note.event", event)
    checkout.git("config", "hook.note.command", 'echo >> "$OUT/ran"; true')
    checkout.sh('git commit -q --allow-empty -m "by hand"; rm "$OUT/ran"')
    checkout.lands(isolation, "all", "touch done")
    assert not (checkout.outside / "ran").exists()


def test_turbo_tests_what_the_work_affects(checkout, isolation):
    tasks = {"build": {"dependsOn": ["^build"], "outputs": ["dist/**"]}, "test": {"dependsOn": ["build"]}}
    sample = node(checkout, "bun", {"turbo.json": {"tasks": tasks}})
    checkout.configure(check="turbo run test --affected")
    outcome = checkout.run(isolation, edit=("all", sample.edit), breaks=("all", sample.break_app))
    assert outcome.states == {"edit": "landed", "breaks": "check_failed"}, outcome.text
    assert "lib.parse is not a function" in outcome.text


def test_git_crypt_files_are_plain_in_a_workspace_and_land_encrypted(checkout, isolation):
    first = "a line long enough for git-crypt to show in a diff\n"
    checkout.sh("git-crypt init")
    checkout.write({".gitattributes": "*.secret filter=git-crypt diff=git-crypt\n", "a.secret": first})
    checkout.configure(check="grep long a.secret && grep -x two a.secret")
    script = """
        test -z "$(git status --porcelain)"
        echo two | tee -a a.secret > b.secret
        git diff | grep -x +two
        """
    checkout.lands(isolation, "all", script)
    assert (checkout.read("a.secret"), checkout.read("b.secret")) == (f"{first}two\n", "two\n")
    checkout.sh("for f in a b; do git cat-file blob HEAD:$f.secret | head -c 9 | grep -aq GITCRYPT; done")
