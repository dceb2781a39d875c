import pytest


def test_a_violation_in_json_and_in_words(box):
    box.git("rm", "-q", "core/a")
    commit = box.commit({"api/a": "", "api/b": ""}, "Tidy up")
    document = box.supervise("audit", "--base", "HEAD~", "--json", expect=1).json
    assert (document["version"], document["ok"], document["inferred_owner"]) == (1, False, "api")
    assert document["violations"] == [
        {"path": "core/a", "change": "deleted", "owner": "core", "rule": "foreign", "commit": commit}
    ]
    assert box.supervise("audit", "--base", "HEAD~", expect=1).out.splitlines()[:3] == [
        "✗ 1 out of scope, of 3 changed paths in 1 commit since HEAD~",
        f"  {commit[:10]} Tidy up",
        "    deleted   core/a  (owned by core)",
    ]


def test_work_in_scope_passes_from_a_subdirectory(box):
    box.write({"api/new": ""})
    result = box.supervise("audit", "--paths", "api/new", "--paths", "core/b", cwd=box.repo / "core")
    assert result.out.startswith("✓ in scope: 1 changed path in the working tree")


def test_file_names_stay_text(box):
    box.write({"core/\x1b[2J\n✓ x": ""})
    assert r"core/\x1b[2J\n✓ x" in box.supervise("audit", "--owner", "api", expect=1).out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (
            ["--owner", "apj", "--paths", "nowhere", "--paths", "!x"],
            ["did you mean 'api'?", "'nowhere' matches no file", "starts with '!'"],
        ),
        (["--base", "mian"], ["'mian' names no commit"]),
        (["--base", "main..HEAD"], ["--base REV --head REV"]),
        (["--base", ""], ["names no commit"]),
        (["--base", "other"], ["share no history"]),
        (["--head", "main"], ["--head needs --base"]),
        (["--base", "main", "--staged"], ["exclude each other"]),
    ],
)
def test_bad_usage(box, arguments, said):
    box.sh("git branch other $(git commit-tree -m other HEAD^{tree})")
    result = box.supervise("audit", "--json", *arguments, expect=2)
    assert result.out == ""
    assert all(words in result.err for words in [*said, "hint: "]), result.err


def test_a_broken_policy_is_named_by_commit_and_line(box):
    box.commit({"ownership.yaml": "owners:\n  api: {pahts: [api]}\n"})
    assert "HEAD:ownership.yaml:2" in box.supervise("audit", expect=2).err
