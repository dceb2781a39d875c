"""Commits are signed if the user's are. A signer that fails costs no work."""

import os

import pytest

from tests.harness import wait_until
from tests.run.project import EDIT_A, signal, task


def sign_with_ssh(project):
    """The signer hangs once $OUT/locked exists, as when a key waits for its passphrase."""
    signer = project.outside / "signer"
    signer.write_text(
        '#!/bin/sh\nif [ -e "$OUT/locked" ]; then echo $$ > "$OUT/pid"; exec sleep 600; fi\n'
        'exec ssh-keygen "$@"\n'
    )
    signer.chmod(0o755)
    project.sh(
        """
        ssh-keygen -q -t ed25519 -N '' -f "$OUT/key"
        echo "test@example.invalid $(cat "$OUT/key.pub")" > "$OUT/signers"
        git config gpg.format ssh; git config gpg.ssh.program "$OUT/signer"
        git config gpg.ssh.allowedSignersFile "$OUT/signers"
        git config user.signingKey "$OUT/key"; git config commit.gpgSign true
        git config log.showSignature true
        """
    )


def signatures(project):
    return project.git("log", "--no-show-signature", "--format=%G?", f"{project.base}..").split()


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


@pytest.mark.slow
def test_every_landed_commit_is_signed(project):
    project.configure({"lock": ""}, discard="lock", regenerate="cp pkg/a/a.txt lock")
    sign_with_ssh(project)
    project.run(task("a", EDIT_A, "git commit -qam 'needs no key'"))
    assert signatures(project) == ["G", "G"]


@pytest.mark.slow
def test_a_missing_key_shows_before_any_child_starts(any_project):
    sign_with_ssh(any_project)
    (any_project.outside / "key").unlink()
    outcome = any_project.run(task("a", signal("ran")), expect=2)
    assert "cannot sign" in outcome.text and "commit.gpgSign" in outcome.text
    assert not (any_project.outside / "ran").exists()


@pytest.mark.slow
def test_a_signer_that_starts_to_hang_costs_no_work(any_project):
    project = any_project
    sign_with_ssh(project)
    project.env["SUPERVISE_SIGN_TIMEOUT"] = "2"
    outcome = project.run(task("a", EDIT_A, 'echo ran >> "$OUT/ran"', signal("locked")), expect=2)
    assert "did not finish within 2 s" in outcome.text and "SUPERVISE_SIGN_TIMEOUT" in outcome.text
    assert project.changed() == []
    wait_until(lambda: is_gone(int(project.noted("pid"))))

    (project.outside / "locked").unlink()
    del project.env["SUPERVISE_SIGN_TIMEOUT"]
    assert project.run(flags=["--resume"]).states == {"a": "landed"}
    assert (project.noted("ran"), signatures(project)) == ("ran\n", ["G"])


@pytest.mark.slow
def test_a_timeout_that_is_no_number_is_refused(any_project):
    sign_with_ssh(any_project)
    any_project.env["SUPERVISE_SIGN_TIMEOUT"] = "soon"
    assert "SUPERVISE_SIGN_TIMEOUT" in any_project.run(task("a", EDIT_A), expect=2).text
