import json

import pytest

from supervisor.errors import SuperviseError
from supervisor.hook.install import EVENTS, SETTINGS, install


def test_it_keeps_what_is_there_and_adds_itself_once(sandbox):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo é"}]}
    settings = {"model": "x", "hooks": {"PreToolUse": [theirs]}, "env": {}}
    sandbox.write({SETTINGS: json.dumps(settings, indent="\t")})
    (sandbox.repo / SETTINGS).chmod(0o600)
    assert "Added the hook" in sandbox.supervise("hook", "claude", "--install").out
    text = sandbox.read(SETTINGS)
    assert text.startswith('{\n\t"model": "x",\n\t"hooks"')
    hooks = json.loads(text)["hooks"]
    assert hooks["PreToolUse"][0] == theirs
    assert [hooks[event][-1]["hooks"][0]["command"] for event in EVENTS] == ["supervise hook claude"] * 3
    assert (sandbox.repo / SETTINGS).stat().st_mode & 0o777 == 0o600
    assert install(sandbox.repo) == []
    assert sandbox.read(SETTINGS) == text


@pytest.mark.parametrize(
    "content",
    [b"{,}", b"[]", b"\xff", b'{"hooks": []}', b'{"hooks": {"SessionEnd": [1]}}', b'{"a": 1, "a": 2}'],
)
def test_a_file_that_it_cannot_parse_is_left_alone(tmp_path, content):
    (tmp_path / ".claude").mkdir()
    (tmp_path / SETTINGS).write_bytes(content)
    with pytest.raises(SuperviseError, match="cannot read"):
        install(tmp_path)
    assert (tmp_path / SETTINGS).read_bytes() == content
