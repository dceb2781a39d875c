"""mise and direnv trust in a workspace what the user had them trust in the checkout, and nothing else."""

import pytest

TOOLS = {
    "mise": ("mise.toml", '[env]\nWORD = "trusted"\n', "mise trust", "mise trust --untrust", "mise exec --"),
    "direnv": (".envrc", "export WORD=trusted\n", "direnv allow", "direnv deny", "direnv exec ."),
}


def words_seen(checkout, isolation, run, before=""):
    """What the variable holds at the root and in `other`, as a child sees it."""
    script = f'for d in . other; do (cd $d; {run} printenv WORD || echo refused); done > "$OUT/words"'
    outcome = checkout.run(isolation, task=("all", f"{before}\n{script}; date +%N > done"))
    assert outcome.states == {"task": "landed"}, outcome.text
    return (checkout.outside / "words").read_text().split()


@pytest.mark.parametrize("tool", TOOLS)
def test_trust_carries_over_until_it_is_withdrawn(checkout, tool, isolation):
    file, content, trust, withdraw, run = TOOLS[tool]
    checkout.write({file: content, f"other/{file}": content})
    checkout.configure()
    checkout.sh(trust)
    assert words_seen(checkout, isolation, run) == ["trusted", "refused"]
    checkout.sh(withdraw)
    assert words_seen(checkout, isolation, run) == ["refused", "refused"]


def test_a_mise_task_can_be_the_check(checkout, isolation):
    script = '#!/bin/sh\n#MISE description="Tests"\ntest "$WORD" = trusted\n'
    checkout.write({"mise.toml": TOOLS["mise"][1], "mise-tasks/test": script})
    checkout.sh("chmod +x mise-tasks/test; mise trust; mise run test")
    checkout.configure(check="mise run test")
    checkout.lands(isolation, "all", "touch done")


def test_direnv_keeps_the_users_extensions_and_distrusts_an_edited_file(checkout, isolation):
    settings = checkout.home / ".config/direnv"
    checkout.write({settings / "direnvrc": "greet() { export WORD=trusted; }\n", ".envrc": "greet\n"})
    checkout.write({settings / "direnv.toml": '[global]\nstrict_env = true\nwarn_timeout = "1m"\n'})
    checkout.configure(check="direnv exec . printenv WORD")
    checkout.sh("direnv allow")
    outcome = checkout.run(isolation, fine=("all", "touch done"), edits=("all", "echo true >> .envrc"))
    assert outcome.states == {"fine": "landed", "edits": "check_failed"}, outcome.text
