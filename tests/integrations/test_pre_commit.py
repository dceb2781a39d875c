import json
import subprocess


def test_the_hook_refuses_a_commit_out_of_scope(box, release, installing):
    hook = {"id": "supervise-audit", "args": ["--owner", "api"]}
    source = {"repo": str(release), "rev": box.git("rev-parse", "HEAD", cwd=release), "hooks": [hook]}
    box.commit({".pre-commit-config.yaml": json.dumps({"repos": [source]})})
    subprocess.run(["pre-commit", "install", "--install-hooks"], cwd=box.repo, env=installing, check=True)
    assert list(box.folder.glob("home/.cache/pre-commit/*/py_env*/bin/supervise"))

    def commit(*flags):
        argv = ["git", "commit", "-m", "work", *flags]
        done = subprocess.run(argv, cwd=box.repo, env=box.env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    box.sh("echo more >> api/a; git add api; rm core/a")
    status, said = commit()
    assert status == 0 and "Passed" in said, said
    status, said = commit("-a")  # nothing but a deletion
    assert status == 1 and "deleted   core/a  (owned by core)" in said, said
    assert box.git("ls-tree", "HEAD", "core/a")
