"""Presses Tab in real shells."""

import shutil
from contextlib import closing

import pytest

from tests.cli.terminal import Terminal

SHELLS = {
    "bash": (["--norc"], 'eval "$(supervise completion bash)"'),
    "zsh": (["-f"], 'autoload compinit; compinit -u; eval "$(supervise completion zsh)"'),
    "fish": (["--no-config"], "supervise completion fish | source"),
}
LINES = {
    "sche\t own\t": '"title": "ownership.yaml"',
    "--vers\t": "supervise 0.",
    "-C . run --resu\t --fre\t": "--resume and --fresh exclude each other",
    "run --task a:b some-fi\t": "not both",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(sandbox, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    flags, load = SHELLS[shell]
    sandbox.write({"some-file.yaml": ""})
    with closing(Terminal([shell, *flags, "-i"], sandbox)) as terminal:
        for keys, answer in {load: "", **{f"supervise {keys}": text for keys, text in LINES.items()}}.items():
            terminal.screen = ""
            terminal.type(f"{keys}; printf 'THE %s\\n' END\n")
            terminal.wait_for("THE END")
            assert answer in terminal.screen and "Traceback" not in terminal.screen
        assert "le.yaml" in terminal.screen  # the last line completed a file's name
