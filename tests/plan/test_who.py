OWNERSHIP = """
owners:
  app: {paths: app, except: app/generated}
  plugin: {paths: app/plugin}
reserved: .github
discard: '**/*.lock'
"""


def test_each_path_gets_its_owner_and_the_reason(sandbox):
    sandbox.write({"ownership.yaml": OWNERSHIP, "app/main.c": ""})
    paths = ["plugin/new.c", "generated/a", "../.github/ci.yml", "x.lock", sandbox.repo / "ownership.yaml"]
    assert sandbox.supervise("who", *paths, cwd=sandbox.repo / "app").out.splitlines() == [
        "app/plugin/new.c  owned by plugin",
        "    matches 'app/plugin', a longer prefix than 'app' of app",
        "app/generated/a  has no owner",
        "    app leaves it out with except 'app/generated'",
        "    only a task that lists it under paths, or an exclusive one, may change it",
        ".github/ci.yml  reserved for the supervisor",
        "    matches '.github' under reserved: only an exclusive task may change it",
        "app/x.lock  discarded",
        "    matches '**/*.lock' under discard: an agent's change is dropped",
        "ownership.yaml  the supervisor's",
        "    its own configuration; no task may change it",
    ]


def test_without_a_file_the_proposal_answers(sandbox):
    sandbox.write({"api/go.mod": "module api"})
    out = sandbox.supervise("who", "api/main.go").out
    assert "owned by api" in out
    assert "no ownership.yaml" in out


def test_bad_input_is_refused(sandbox):
    assert "outside the repository" in sandbox.supervise("who", "../x", expect=2).err
    sandbox.write({"ownership.yaml": "owners:\n  a: {path: a}"})
    assert "ownership.yaml:2: unknown key 'path'" in sandbox.supervise("who", "a", expect=2).err
